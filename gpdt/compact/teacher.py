"""The teacher: a model too large to read, whose answers on made-up rows keep the search from overfitting."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from gpdt.compact.lessons import Taught
from gpdt.compact.made_up import make_up_rows
from gpdt.data.dataset import Dataset
from gpdt.data.encoding import Encoder

Answers = Callable[[np.ndarray], np.ndarray]  # from rows to the probability of each class

N_TREES = 100
FOREST_CELLS = 200_000  # rows times classes in one tree, which bounds its memory
KERNEL_ROWS = 700
KERNEL_RATES = (0.15, 1.5)  # a nearly linear kernel and a local one
RIDGES = 10.0 ** np.arange(-2.5, 1.1, 0.5)
BATCH = 2048
ENOUGH_ROWS = 20_000  # past which a small tree cannot overfit much
MADE_UP_ROWS, MADE_UP_CELLS = 14_000, 25_000_000
SHARPNESS = 2
REAL = 2


class Space:
    """Where distances mean something: features standardised, their tails pulled in, the telling ones stretched."""

    def __init__(self, data: Dataset, importances: np.ndarray) -> None:
        self.means, deviations = np.average(data.X, axis=0, weights=data.weights), data.deviations()
        self.deviations = np.where(deviations > 0, deviations, 1)
        self.stretches = np.sqrt(importances / (importances.sum() or 1))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh((X - self.means) / (2 * self.deviations)) * (2 * self.stretches)


class Blend:
    """Extra trees and two kernel ridge models, pooled by how well each predicts rows that it was not fitted to."""

    def __init__(self, data: Dataset, rng: np.random.Generator) -> None:
        n_features = data.X.shape[1]
        self.n_classes = data.n_classes
        self.forest = ExtraTreesClassifier(
            N_TREES,
            max_features=max(1, min(round(n_features / 2), round(2 * n_features**0.5))),
            bootstrap=True,
            max_samples=min(len(data), FOREST_CELLS // data.n_classes),
            random_state=int(rng.integers(2**31)),
        ).fit(data.X, data.y, data.weights)
        self.space = Space(data, self.forest.feature_importances_)
        chosen = np.sort(rng.permutation(len(data))[:KERNEL_ROWS])
        self.centres, rows = self.space(data.X[chosen]), data.take(chosen)
        self.prior = data.class_totals() / data.weights.sum()
        targets, distances = (
            np.eye(data.n_classes)[rows.y] - self.prior,
            euclidean_distances(self.centres, squared=True),
        )
        ridges = [_kernel_ridge(np.exp(-rate * distances), targets, rows.weights) for rate in KERNEL_RATES]
        self.duals = [duals for duals, _ in ridges]
        held_out = self._scores(
            self._votes(data.X, out_of_bag=True)[chosen], [left_out for _, left_out in ridges]
        )
        self.shares = _pool(held_out, rows)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        distances = euclidean_distances(
            self.space(X).astype(np.float32), self.centres.astype(np.float32), squared=True
        )
        ridges = [
            np.exp(-rate * distances) @ duals for rate, duals in zip(KERNEL_RATES, self.duals, strict=True)
        ]
        return softmax(np.tensordot(self.shares, self._scores(self._votes(X), ridges), 1), axis=1)

    def _votes(self, X: np.ndarray, out_of_bag: bool = False) -> np.ndarray:
        rows, votes = np.ascontiguousarray(X, np.float32), np.zeros((len(X), self.n_classes))
        bags = self.forest.estimators_samples_ if out_of_bag else [[]] * N_TREES
        total = np.zeros((len(X), len(self.forest.classes_)))
        for tree, bag in zip(self.forest.estimators_, bags, strict=True):
            vote = tree.predict_proba(rows, check_input=False)
            vote[bag] = 0
            total += vote
        votes[:, self.forest.classes_] = total
        votes += 1e-3 * self.prior
        return votes / votes.sum(axis=1, keepdims=True)

    def _scores(self, votes: np.ndarray, ridges: list[np.ndarray]) -> np.ndarray:
        """Each member's say on each row and class, on about the scale of a log probability."""
        return np.array([np.log(votes + 0.02), *(4 * (ridge + self.prior) for ridge in ridges)])


def _kernel_ridge(
    kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The dual weights at the ridge of least leave-one-out error, and the leave-one-out predictions."""
    roots = np.sqrt(weights / weights.mean())[:, None]
    spectrum, basis = np.linalg.eigh(kernel * roots * roots.T)
    rotated, squares, fits = basis.T @ (targets * roots), basis**2, []
    for ridge in RIDGES:
        duals = basis @ (rotated / (spectrum + ridge)[:, None])
        fits.append((duals, duals / (squares @ (1 / (spectrum + ridge)))[:, None]))
    duals, residuals = min(fits, key=lambda fit: np.sum(fit[1] ** 2))
    return duals * roots, targets - residuals / roots


def _pool(scores: np.ndarray, rows: Dataset) -> np.ndarray:
    """The members' shares of least log loss, drawn a little toward each other and toward 0."""
    truth, weights = np.eye(rows.n_classes)[rows.y], (rows.weights / rows.weights.mean())[:, None]

    def loss(shares: np.ndarray) -> tuple[float, np.ndarray]:
        logs, pull = log_softmax(np.tensordot(shares, scores, 1), axis=1), 1.1 * shares - shares.mean()
        gradient = np.tensordot(scores, (np.exp(logs) - truth) * weights, 2)
        return shares @ pull - np.sum(weights * truth * logs), gradient + 2 * pull

    start = np.full(len(scores), 1 / len(scores))
    return minimize(loss, start, jac=True, bounds=[(0, None)] * len(scores)).x


def fit_teacher(teacher: Any, data: Dataset, rng: np.random.Generator) -> tuple[Answers, Space]:
    """The teacher's answers, and the space in which rows are neighbours."""
    if isinstance(teacher, str):
        blend = Blend(data, rng)
        return blend, blend.space
    model = clone(teacher)
    unseeded = [
        name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
    if (data.weights == 1).all():
        model.fit(data.X, data.y)
    elif has_fit_parameter(model, "sample_weight"):
        model.fit(data.X, data.y, sample_weight=data.weights)
    else:
        total = min(data.weights.sum(), 10 * len(data))
        rows = np.repeat(
            np.arange(len(data)),
            np.maximum(1, np.round(data.weights * total / data.weights.sum())).astype(int),
        )
        model.fit(data.X[rows], data.y[rows])

    def answers(X: np.ndarray) -> np.ndarray:
        if not hasattr(model, "predict_proba"):
            return np.eye(data.n_classes)[np.asarray(model.predict(X), int)]
        probabilities = np.zeros((len(X), data.n_classes))
        probabilities[:, np.unique(data.y)] = model.predict_proba(X)
        return probabilities

    return answers, Space(data, np.ones(data.X.shape[1]))


def teach(teacher: Any, data: Dataset, encoder: Encoder, rng: np.random.Generator) -> Taught | None:
    """Made-up rows with the teacher's answers, or None where there is no teacher or no need of one."""
    if teacher is None or np.ptp(data.y) == 0 or (isinstance(teacher, str) and len(data) > ENOUGH_ROWS):
        return None
    count = min(
        MADE_UP_ROWS + 2 * len(data), 150 * len(data), 2 * ENOUGH_ROWS, MADE_UP_CELLS // data.X.shape[1]
    )
    with threadpool_limits(1):  # BLAS sums in another order on more threads
        answers, space = fit_teacher(teacher, data, rng)
        sources = data.sample(ENOUGH_ROWS, rng)
        X = make_up_rows(sources, encoder, space(sources.X), count, rng)
        probabilities = np.vstack([answers(X[start : start + BATCH]) for start in range(0, count, BATCH)])
    probabilities **= SHARPNESS
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return Taught(X, probabilities, count / (count + REAL * len(data)))
