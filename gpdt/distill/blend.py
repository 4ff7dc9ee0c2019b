"""The default teacher: forests, kernel ridge models and a linear one, stacked."""

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax
from sklearn import config_context, ensemble

from gpdt.distill.ridge import kernel_ridge, linear_ridge
from gpdt.problem.dataset import Dataset

N_TREES = 40  # in each of the two forests
TREE_ROWS, TREE_CELLS = 3000, 100_000  # the rows of one tree, and those times the classes
KERNEL_ROWS = 500
KERNEL_RATES = (0.15, 1.5)  # a nearly linear kernel and a local one
LINEAR_FEATURES = 400  # the most telling ones
STACKED_CELLS = 30_000  # rows times outputs


class Space:
    """Where rows have distances: features standardised, tails pulled in, the telling ones stretched."""

    def __init__(self, data: Dataset, importances: np.ndarray) -> None:
        self.features = np.sort(np.argsort(-importances, kind="stable")[:LINEAR_FEATURES])
        X = data.X[:, self.features]
        self.means = np.average(X, axis=0, weights=data.weights)
        deviations = np.sqrt(np.average((X - self.means) ** 2, axis=0, weights=data.weights))
        self.deviations = np.where(deviations > 0, deviations, 1)
        self.stretches = np.sqrt(importances[self.features] / (importances[self.features].sum() or 1))
        self.is_binary = ((X == 0) | (X == 1)).all(axis=0)

    def standardised(self, X: np.ndarray) -> np.ndarray:
        return 2 * np.arcsinh(((X[:, self.features] - self.means) / (2 * self.deviations)).astype(np.float32))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.standardised(X) * self.stretches.astype(np.float32)


class Blend:
    """Its members count by how well they predict rows that they were not fitted to.

    `targets` and predictions are (rows, outputs). `held_out` are such predictions for the rows `judged`.
    """

    def __init__(self, data: Dataset, targets: np.ndarray, rng: np.random.Generator) -> None:
        self.n_classes, self.prior = data.n_classes, np.average(targets, axis=0, weights=data.weights)
        self.forests = _forests(data, targets, rng)
        self.space = Space(data, np.sum([forest.feature_importances_ for forest in self.forests], axis=0))
        order, centred = rng.permutation(len(data)), targets - self.prior
        self.judged, chosen = (
            order[: max(STACKED_CELLS // targets.shape[1], KERNEL_ROWS)],
            order[:KERNEL_ROWS],
        )
        self.centres = self.space(data.X[chosen])
        self.duals, left_out = zip(
            *(
                kernel_ridge(kernel, centred[chosen], data.weights[chosen])
                for kernel in self._kernels(data.X[chosen])
            ),
            strict=True,
        )
        # A rare category's indicator would be huge in standard units, and escape the ridge.
        self.scales = np.where(self.space.is_binary, 2 * self.space.deviations, 1)
        design = self.space.standardised(data.X) * self.scales
        self.design_means = np.average(design, axis=0, weights=data.weights)
        self.coefficients, linear = linear_ridge(design - self.design_means, centred, data.weights)
        ridges = self._ridges(data.X[self.judged])
        for predictions, own in zip(ridges, [*left_out, linear[self.judged]], strict=True):
            predictions[: len(own)] = own
        scores = self._scores(self._votes(data.X, out_of_bag=True)[self.judged], ridges)
        stack = _stack_classes if self.n_classes else _stack_numbers
        self.shares, self.offsets = stack(scores, targets[self.judged], data.weights[self.judged])
        self.held_out = self._stacked(scores)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self._stacked(self._scores(self._votes(X), self._ridges(X)))

    def _kernels(self, X: np.ndarray) -> list[np.ndarray]:
        distances = (places := self.space(X)) @ (-2 * self.centres.T)
        distances += (places**2).sum(axis=1)[:, None]
        distances += (self.centres**2).sum(axis=1)
        distances.clip(0, 50, out=distances)
        return [np.exp(-rate * distances) for rate in KERNEL_RATES]

    def _ridges(self, X: np.ndarray) -> list[np.ndarray]:
        linear = (self.space.standardised(X) * self.scales - self.design_means) @ self.coefficients
        kernels = zip(self._kernels(X), self.duals, strict=True)
        return [*(kernel @ duals.astype(np.float32) for kernel, duals in kernels), linear]

    def _votes(self, X: np.ndarray, out_of_bag: bool = False) -> np.ndarray:
        """With `out_of_bag`, X is the training rows, and no tree votes on a row that it has seen."""
        rows, counts = np.ascontiguousarray(X, np.float32), np.full((len(X), 1), 1e-3)
        outputs = self.forests[0].classes_ if self.n_classes else [0]
        total, votes = np.zeros((len(X), len(outputs))), counts * self.prior
        for forest in self.forests:
            bags = forest.estimators_samples_ if out_of_bag else [[]] * N_TREES
            for tree, bag in zip(forest.estimators_, bags, strict=True):
                vote = tree.tree_.value[:, 0].take(tree.tree_.apply(rows), axis=0)
                vote[bag] = 0
                total += vote
                counts += 1
                counts[bag] -= 1
        votes[:, outputs] += total
        return votes / counts

    def _scores(self, votes: np.ndarray, ridges: list[np.ndarray]) -> np.ndarray:
        """What each member adds to the prior, for each row and output: for classes, in about log odds."""
        if not self.n_classes:
            return np.array([votes - self.prior, *ridges])
        return np.array([np.log((votes + 0.02) / (self.prior + 0.02)), *(4 * ridge for ridge in ridges)])

    def _stacked(self, scores: np.ndarray) -> np.ndarray:
        total = np.tensordot(self.shares, scores, 1) + self.offsets
        return softmax(total, axis=1) if self.n_classes else total


def _forests(data: Dataset, targets: np.ndarray, rng: np.random.Generator) -> list[ensemble.BaseEnsemble]:
    n_features, n_rows = data.X.shape[1], min(len(data), TREE_ROWS, TREE_CELLS // targets.shape[1])
    if data.n_classes:
        kinds, y = (ensemble.ExtraTreesClassifier, ensemble.RandomForestClassifier), data.y
        tried = min(n_features / 2, 2 * n_features**0.5), n_features**0.5
    else:
        kinds, y = (ensemble.ExtraTreesRegressor, ensemble.RandomForestRegressor), targets[:, 0]
        tried = min(n_features, 5 * n_features**0.5), min(n_features / 2, 2 * n_features**0.5)
    shared = {"n_estimators": N_TREES, "bootstrap": True, "max_samples": n_rows}
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return [
            kind(max_features=max(1, round(count)), random_state=rng.integers(2**31), **shared).fit(
                data.X, y, data.weights
            )
            for kind, count in zip(kinds, tried, strict=True)
        ]


def _stack_classes(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The members' shares and the classes' offsets of least log loss.

    The shares are drawn a little toward each other and toward 0, and the offsets toward the prior.
    """
    weights, n_members = (weights / weights.mean())[:, None], len(scores)
    prior = np.log((truth * weights).sum(axis=0) + 0.01)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        shares, offsets = np.split(parameters, [n_members])
        logs = log_softmax(np.tensordot(shares, scores, 1) + prior + offsets, axis=1)
        errors, pull = (np.exp(logs) - truth) * weights, np.append(1.1 * shares - shares.mean(), offsets / 2)
        gradient = np.append(np.tensordot(scores, errors, 2), errors.sum(axis=0))
        return parameters @ pull - np.sum(weights * truth * logs), gradient + 2 * pull

    start = np.append(np.full(n_members, 1 / n_members), 0 * prior)
    bounds = [(0, None)] * n_members + [(None, None)] * len(prior)
    found = minimize(loss, start, jac=True, bounds=bounds, tol=1e-5).x
    return found[:n_members], prior + found[n_members:]


def _stack_numbers(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The members' shares of least squared error, none of them negative, and the offset."""
    roots, members = np.sqrt(weights / weights.mean()), scores[..., 0]
    means, mean = np.average(members, axis=1, weights=weights), np.average(truth[:, 0], weights=weights)
    shares = nnls((members.T - means) * roots[:, None], (truth[:, 0] - mean) * roots)[0]
    return shares, mean - shares @ means
