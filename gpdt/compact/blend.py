"""The teacher that gpdt brings: forests and kernel ridge models, blended."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics.pairwise import euclidean_distances

from gpdt.problem.dataset import Dataset

N_TREES = 50  # in each of the two forests
FOREST_CELLS = 200_000  # rows times classes in one tree, which bounds its memory
KERNEL_ROWS = 700
KERNEL_RATES = (0.15, 1.5)  # a nearly linear kernel and a local one
RIDGES = 10.0 ** np.arange(-2.5, 1.1, 0.5)


class Space:
    """Where rows have distances: features standardised, tails pulled in, the telling ones stretched."""

    def __init__(self, data: Dataset, importances: np.ndarray) -> None:
        self.means, deviations = np.average(data.X, axis=0, weights=data.weights), data.deviations()
        self.deviations = np.where(deviations > 0, deviations, 1)
        self.stretches = np.sqrt(importances / (importances.sum() or 1))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh((X - self.means) / (2 * self.deviations)) * (2 * self.stretches)


class Blend:
    """Its members count by how well they predict rows that they were not fitted to."""

    def __init__(self, data: Dataset, rng: np.random.Generator) -> None:
        n_features, n_rows = data.X.shape[1], min(len(data), FOREST_CELLS // data.n_classes)
        shared = {"bootstrap": True, "max_samples": n_rows}
        n_tried = max(1, round(min(n_features / 2, 2 * n_features**0.5)))
        self.forests = [
            ExtraTreesClassifier(N_TREES, max_features=n_tried, random_state=rng.integers(2**31), **shared),
            RandomForestClassifier(N_TREES, random_state=rng.integers(2**31), **shared),
        ]
        for forest in self.forests:
            forest.fit(data.X, data.y, data.weights)
        self.space = Space(data, np.sum([forest.feature_importances_ for forest in self.forests], axis=0))
        chosen = np.sort(rng.permutation(len(data))[:KERNEL_ROWS])
        rows, self.prior = data.take(chosen), data.class_totals() / data.weights.sum()
        self.centres = self.space(rows.X)
        targets, distances = (
            np.eye(data.n_classes)[rows.y] - self.prior,
            euclidean_distances(self.centres, squared=True),
        )
        self.duals, left_out = zip(
            *(_kernel_ridge(np.exp(-rate * distances), targets, rows.weights) for rate in KERNEL_RATES),
            strict=True,
        )
        self.shares = _pool(self._scores(self._votes(data.X, out_of_bag=True)[chosen], list(left_out)), rows)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """The probability of each class."""
        places, centres = self.space(X).astype(np.float32), self.centres.astype(np.float32)
        distances = (places**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * places @ centres.T
        kernels = (np.exp(-rate * distances.clip(0, 50)) for rate in KERNEL_RATES)
        ridges = [kernel @ duals for kernel, duals in zip(kernels, self.duals, strict=True)]
        return softmax(np.tensordot(self.shares, self._scores(self._votes(X), ridges), 1), axis=1)

    def _votes(self, X: np.ndarray, out_of_bag: bool = False) -> np.ndarray:
        """With `out_of_bag`, X is the training rows, and no tree votes on a row that it has seen."""
        rows, classes = np.ascontiguousarray(X, np.float32), self.forests[0].classes_
        total, votes = np.zeros((len(X), len(classes))), np.tile(1e-3 * self.prior, (len(X), 1))
        for forest in self.forests:
            bags = forest.estimators_samples_ if out_of_bag else [[]] * N_TREES
            for tree, bag in zip(forest.estimators_, bags, strict=True):
                vote = tree.predict_proba(rows, check_input=False)
                vote[bag] = 0
                total += vote
        votes[:, classes] += total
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
