"""A teacher's labels for synthetic rows keep the search from overfitting the real ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpdt.distill.blend import Blend, Space
from gpdt.distill.custom import fitted_teacher
from gpdt.distill.synthetic import synthesize_rows
from gpdt.problem.dataset import Dataset
from gpdt.problem.losses import Loss
from gpdt.problem.rows import Units
from gpdt.problem.target import TargetUnits
from gpdt.problem.training import Training

FEWEST_ROWS = 30  # from which the default teacher can tell how far to trust itself
ENOUGH_ROWS = 10_000  # past which a small tree cannot overfit much
SYNTHETIC_PER_ROW, SYNTHETIC_CELLS = 100, 8_000_000
WILD = 1e4  # spreads from the median
BATCH = 4096


class Teacher:
    """`model` is "auto" or a scikit-learn estimator. Labels are (outputs, rows), in standard units."""

    def __init__(self, model: Any, training: Training, loss: Loss, rng: np.random.Generator) -> None:
        self.training, self.loss, data = training, loss, training.data
        centres, spreads = Units.fit(data.X)  # wild values would blind a forest
        self.lows, highs = ((centres + reach * spreads).clip(0, 1) for reach in (-WILD, WILD))
        self.spans = highs - self.lows
        self.data = Dataset(self._tamed(data.X), data.y, data.weights, data.n_classes)
        self.units = TargetUnits.fit(data, loss.link)
        self.targets = self.units.targets(data)
        self.blend = (
            Blend(self.data, self.targets.T.astype(np.float64), rng) if isinstance(model, str) else None
        )
        self._predict: Callable[[np.ndarray], np.ndarray] = self.blend or fitted_teacher(
            model, training, self.data, self._untamed, self.units, rng
        )

    def real_losses(self) -> tuple[np.ndarray, np.ndarray]:
        """Some real rows, and the loss on each: for the default teacher, when not fitted to that row."""
        if not self.blend:
            return np.arange(len(self.data)), self.loss.proper.losses(self.targets, self._labels(self.data.X))
        rows = self.blend.judged
        return rows, self.loss.proper.losses(self.targets[:, rows], self._valid(self.blend.held_out.T))

    def label_synthetic_rows(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Up to so many rows in the units of `training.data`, and their labels."""
        data = self.data.sample(ENOUGH_ROWS, rng)
        count = min(count, SYNTHETIC_PER_ROW * len(data), max(SYNTHETIC_CELLS // data.X.shape[1], 1000))
        space = self.blend.space if self.blend else Space(data, np.ones(data.X.shape[1]))
        X, sources = synthesize_rows(data, self.training.encoder, space(data.X), count, rng)
        X = self._consistent(self._untamed(X))
        labels = self._labels(self._tamed(X))
        if not self.loss.is_of_means:  # so the labels need the real rows' scatter about the mean
            fitted = self._labels(data.X)
            if self.blend:
                fitted[:, self.blend.judged] = self.blend.held_out.T
            labels += (self.units.targets(data) - fitted)[:, sources]
        return X, labels

    def _labels(self, tamed: np.ndarray) -> np.ndarray:
        labels = np.vstack(
            [self._predict(tamed[start : start + BATCH]) for start in range(0, len(tamed), BATCH)]
        ).T
        if not np.isfinite(labels).all() or (self.data.n_classes and not labels.any(axis=0).all()):
            raise ValueError("The teacher predicted NaN or infinity, or a probability of 0 for every class.")
        return self._valid(labels)

    def _valid(self, labels: np.ndarray) -> np.ndarray:
        if self.data.n_classes:
            return labels / labels.sum(axis=0)
        return labels.clip(
            max(self.targets.min(), 0.01 if self.loss.link == "log" else -np.inf), self.targets.max()
        )

    def _consistent(self, X: np.ndarray) -> np.ndarray:
        """The rows, with whole numbers where the real ones are, and derived features that agree."""
        encoder, scale = self.training.encoder, self.training.scale
        real = scale.inverse(X)
        for column, places in zip(encoder.all_columns, encoder.places(), strict=True):
            if column.expression:
                new = column.encode(column.expression.evaluate(partial(encoder.unimputed, real), len(X)))
                real[:, places[: new.shape[1]]] = new
            elif column.is_whole:
                is_known = ~np.isnan(encoder.unimputed(real, encoder.features[places[0]]))
                real[is_known, places[0]] = real[is_known, places[0]].round()
        return scale.transform(real).clip(0, 1)

    def _tamed(self, X: np.ndarray) -> np.ndarray:
        return ((X - self.lows) / self.spans).clip(0, 1)

    def _untamed(self, X: np.ndarray) -> np.ndarray:
        return self.lows + X * self.spans
