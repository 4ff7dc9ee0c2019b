"""Random trees, and slow, obvious twins of the code that works on them."""

import itertools

import numpy as np

from gpdt import Dataset, Tree


def random_case(seed, depth=3, n_rows=40, terms=2):
    """Weighted rows, and an oblique tree whose labels are mostly, but not always, the majority's."""
    rng = np.random.default_rng(seed)
    n_classes = int(rng.integers(2, 4))
    X = rng.random((n_rows, 3)) * [1, 1, 3]

    def grow(depth):
        if depth == 0:
            return Tree.leaf(rng.integers(n_classes), n_classes)
        features, weights = rng.permutation(3)[:terms], rng.normal(size=terms)
        bias = -X[rng.choice(n_rows, 2, replace=False)].mean(axis=0)[features] @ weights
        below = [grow(depth - 1 if rng.random() < 0.8 else 0) for _ in "lr"]
        return Tree.split(list(zip(features, weights, strict=True)), bias, *below)

    tree = grow(depth)
    y = np.where(rng.random(n_rows) < 0.7, tree.predict(X), rng.integers(n_classes, size=n_rows))
    data = Dataset(X, y, rng.integers(1, 4, n_rows), n_classes)
    return tree.recounted(data), data


def score(tree, node, row):
    return sum(weight * row[feature] for feature, weight in tree.terms(node)) + tree.bias[node]


def path(tree, row):
    nodes = [0]
    while tree.left[node := nodes[-1]] >= 0:
        nodes.append(tree.right[node] if score(tree, node, row) > 0 else tree.left[node])
    return nodes


def prunings(tree, node=0):
    """Every way to prune, as the list of the nodes that become leaves."""
    yield [node]
    if tree.left[node] >= 0:
        for left, right in itertools.product(
            prunings(tree, tree.left[node]), prunings(tree, tree.right[node])
        ):
            yield left + right


def regularizer(tree, data, prune_lambda):
    deviations = np.sqrt(np.diag(np.cov(data.X.T, aweights=data.weights, ddof=0)))
    penalties, weights = [], []
    for row, label, weight in zip(data.X, data.y, data.weights, strict=True):
        *splits, leaf = path(tree, row)
        if tree.labels[leaf] == label:
            norms = [np.linalg.norm([w * deviations[f] for f, w in tree.terms(node)]) for node in splits]
            distances = [abs(score(tree, node, row)) / norm for node, norm in zip(splits, norms, strict=True)]
            penalties.append(np.exp(-((min(distances, default=np.inf) / prune_lambda) ** 2)))
            weights.append(weight)
    return np.average(penalties, weights=weights) if weights else 0.0


def tree_margin(tree, data, epsilon):
    """Eq. 8 and 9, pair of rows by pair of rows."""
    paths, is_correct, margins = [path(tree, row) for row in data.X], tree.predict(data.X) == data.y, []
    for node in tree.splits:
        features, weights = map(list, zip(*tree.terms(node), strict=True))
        reaches = np.array([node in nodes for nodes in paths])
        signed = np.array([score(tree, node, row) for row in data.X]) / np.linalg.norm(weights)
        values = []
        for a, b in itertools.permutations(range(data.n_classes), 2):
            left = np.flatnonzero(reaches & is_correct & (data.y == a) & (signed <= 0))
            right = np.flatnonzero(reaches & is_correct & (data.y == b) & (signed > 0))
            if len(left) and len(right):
                apart = lambda pair, X=data.X[:, features]: np.linalg.norm(X[pair[0]] - X[pair[1]])  # noqa: E731
                closest = abs(signed[list(min(itertools.product(left, right), key=apart))])
                of_pair = reaches & np.isin(data.y, [a, b])
                penalty = np.average((abs(signed) * ~is_correct)[of_pair], weights=data.weights[of_pair])
                supports = abs(signed[left]).min() + signed[right].min()
                values.append(closest.mean() / (closest.std() + epsilon) + supports - penalty)
        margins += [np.mean(values)] if values else []
    return np.mean(margins) if margins else 0.0
