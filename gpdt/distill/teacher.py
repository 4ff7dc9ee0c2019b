"""A teacher's labels for synthetic rows keep the search from overfitting the real ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from gpdt.distill.blend import Blend
from gpdt.distill.custom import fit_own_teacher
from gpdt.distill.distribution import Distribution
from gpdt.distill.examples import Examples
from gpdt.distill.screening import find_noise_columns
from gpdt.distill.smooth import Space
from gpdt.distill.synthetic import synthesize_rows
from gpdt.problem.dataset import Dataset
from gpdt.problem.losses import Loss
from gpdt.problem.rows import Units, draw_by_gradient
from gpdt.problem.target import Targets
from gpdt.problem.training import Training
from gpdt.problem.variables import Variables

FEWEST_ROWS = 30  # from which the default teacher can tell how far to trust itself
MOST_ROWS = 10_000  # that it learns from
MOST_INFLATION = 2.0  # with so many times the evidence of such a sample, a small model cannot overfit much
SYNTHETIC_PER_ROW, SYNTHETIC_CELLS = 100, 8_000_000
WILD = 1e4  # spreads from the median
LEAST_RATE = 1e-3  # of the mean one
BATCH = 4096


class Sample(NamedTuple):
    """The rows that the default teacher learns from."""

    rows: np.ndarray
    chances: np.ndarray  # that each had to be drawn
    inflation: float  # the table's evidence over the sample's
    teacher_share: float  # how far a teacher counts: 1 if the sample holds all the evidence


def fit_teacher(
    model: Any,
    training: Training,
    targets: Targets,
    loss: Loss,
    rng: np.random.Generator,
    most_inflation: float = MOST_INFLATION,
) -> Teacher | None:
    """The teacher for the estimator's `teacher`, unless there is none, or the rows have no use for one.

    The default one is of no use to a table with `most_inflation` times the evidence of its sample.
    """
    if model is None or not np.ptp(targets.rounded, axis=1).any():
        return None
    sample = Sample(np.arange(n_rows := len(training.data)), np.ones(n_rows), 1.0, 1.0)
    if isinstance(model, str) and n_rows > MOST_ROWS:
        sample = _draw_sample(training.data, targets, loss, rng, most_inflation)
    if isinstance(model, str) and (not sample.teacher_share or len(sample.rows) < FEWEST_ROWS):
        return None
    return Teacher(model, training, targets, loss, sample, rng)


def _draw_sample(
    data: Dataset, targets: Targets, loss: Loss, rng: np.random.Generator, most_inflation: float
) -> Sample:
    """Whole groups are drawn. Where events are rare, a large table's evidence fits in a sample."""
    groups = _number_groups(data)
    groups = rng.permutation(n_groups := groups.max() + 1)[groups]
    value = loss.best_value(targets.rounded, targets.rounded_weights.astype(np.float32))[:, None]
    gradients = loss.derivatives(targets.rounded, value)[0] * targets.rounded_weights
    totals = np.array([np.bincount(groups, each) for each in gradients])
    drawn, chances, inflation = draw_by_gradient(MOST_ROWS * n_groups / len(data), totals)
    rows = np.flatnonzero(np.isin(groups, drawn))
    share = max(most_inflation - inflation, 0) / (most_inflation - 1)
    return Sample(rows, chances[np.searchsorted(drawn, groups[rows])], inflation, share)


def _number_groups(data: Dataset) -> np.ndarray:
    return np.arange(len(data)) if data.groups is None else np.unique(data.groups, return_inverse=True)[1]


class Teacher:
    """`model` is "auto" or a scikit-learn estimator. Labels are (outputs, rows), in standard units."""

    def __init__(
        self,
        model: Any,
        training: Training,
        targets: Targets,
        loss: Loss,
        sample: Sample,
        rng: np.random.Generator,
    ) -> None:
        self.training, self.targets, self.loss, self.sample = training, targets.rounded, loss, sample
        centres, spreads = Units.fit(training.data.X)  # wild values would blind a forest
        self.lows, highs = ((centres + reach * spreads).clip(0, 1) for reach in (-WILD, WILD))
        self.spans = highs - self.lows
        self.data = data = training.data.with_features(self._tame(training.data.X))
        self.is_default = isinstance(model, str)
        self.noise_columns: list[np.ndarray] = []
        self._predict: Callable[[np.ndarray], np.ndarray]
        if not self.is_default:
            self._predict = fit_own_teacher(model, training, data.X, targets, self._untame, rng)
            self.space = Space(data.X, data.weights, np.ones(data.X.shape[1]))
            return
        data, targets = data.take(sample.rows), targets.take(sample.rows)
        values, frequencies = targets.rounded.T.astype(np.float64), data.weights / sample.chances
        examples = Examples(data.X, values, frequencies, targets.exposures, _number_groups(data), loss.proper)
        evidence = targets.rounded_weights / (sample.chances * sample.inflation)
        variables = Variables.of(data.X, training.encoder)
        self.noise_columns = find_noise_columns(examples, variables, evidence, not loss.is_of_means)
        if self.noise_columns:
            is_heeded = ~np.isin(np.arange(data.X.shape[1]), np.concatenate(self.noise_columns))
            examples = examples._replace(X=data.X * is_heeded)
        self._default = Blend(examples, rng) if loss.is_of_means else Distribution(examples, rng)
        self._predict, self.space = self._default, self._default.space

    @cached_property
    def real_losses(self) -> np.ndarray:
        """The loss on each real row: for the default teacher, when it is not fitted to that row."""
        if not self.is_default:
            return self.loss.proper.losses(self.targets, self._label(self.data.X))
        unseen = np.setdiff1d(np.arange(len(self.data)), self.sample.rows, assume_unique=True)
        predictions = np.empty(self.targets.shape[::-1])
        predictions[self.sample.rows] = self._default.predict_values(None, self.loss)
        for start in range(0, len(unseen), BATCH):
            rows = unseen[start : start + BATCH]
            predictions[rows] = self._default.predict_values(self.data.X[rows], self.loss)
        return self.loss.proper.losses(self.targets, self._make_valid(predictions.T))

    def label_synthetic_rows(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Up to so many rows in the units of `training.data`, and their labels."""
        chosen = self.data.sample_places(MOST_ROWS, rng)
        data = self.data.take(chosen)
        count = min(count, SYNTHETIC_PER_ROW * len(data), max(SYNTHETIC_CELLS // data.X.shape[1], 1000))
        X, sources = synthesize_rows(data, self.training.encoder, self.space(data.X), count, rng)
        for features in self.noise_columns:  # or a category would still tell which real rows are near
            X[:, features] = rng.permutation(X[:, features])
        X = self._make_consistent(self._untame(X))
        labels = self._label(self._tame(X))
        if not (self.loss.is_of_means or self.is_default):  # the labels need the real rows' scatter
            labels += (self.targets[:, chosen] - self._label(data.X))[:, sources]
        return X, labels

    def _label(self, tamed: np.ndarray) -> np.ndarray:
        labels = np.vstack(
            [self._predict(tamed[start : start + BATCH]) for start in range(0, len(tamed), BATCH)]
        ).T
        has_classes = self.data.outcome.has_classes
        if not np.isfinite(labels).all() or (has_classes and not labels.any(axis=0).all()):
            raise ValueError("The teacher predicted NaN or infinity, or a probability of 0 for every class.")
        return self._make_valid(labels)

    def _make_valid(self, labels: np.ndarray) -> np.ndarray:
        if self.data.outcome.has_classes:
            return labels / labels.sum(axis=0)
        least = self.targets.min()
        return labels.clip(LEAST_RATE if self.loss.link == "log" and not least else least, self.targets.max())

    def _make_consistent(self, X: np.ndarray) -> np.ndarray:
        """The rows, with whole numbers where the real ones are, and derived features that agree."""
        encoder, scale = self.training.encoder, self.training.scale
        real = scale.inverse(X)
        for column, places in zip(encoder.all_columns, encoder.places(), strict=True):
            if column.expression:
                new = column.encode(
                    column.expression.evaluate(partial(encoder.restore_missing, real), len(X))
                )
                real[:, places[: new.shape[1]]] = new
            elif column.is_whole:
                is_known = ~np.isnan(encoder.restore_missing(real, encoder.features[places[0]]))
                real[is_known, places[0]] = real[is_known, places[0]].round()
                for place in places[1:] if column.levels else ():
                    ranks = np.where(is_known, real[:, places[0]], np.nan)
                    real[:, place] = column.encode_feature(encoder.features[place], ranks)
        return scale.transform(real).clip(0, 1)

    def _tame(self, X: np.ndarray) -> np.ndarray:
        return ((X - self.lows) / self.spans).clip(0, 1)

    def _untame(self, X: np.ndarray) -> np.ndarray:
        return self.lows + X * self.spans
