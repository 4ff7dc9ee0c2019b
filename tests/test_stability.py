import math

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpdt import Dataset, Tree
from gpdt.pruning import prune_stability, regularizer

SEEDS, LAMBDAS = st.integers(0, 10**6), st.sampled_from([0.01, 0.1, 0.3, 1.0])
STUMP = Tree.split([(0, 2.0)], 0, Tree.leaf(0, 2), Tree.leaf(1, 2))
# The deviation of x is 5, so the rows lie 1.4, 0.2, 0.2 and 1.4 from the line.
ROWS = [[-7], [-1], [1], [7]]


def test_the_regularizer_on_paper():
    near, far = math.exp(-((0.2 / 0.5) ** 2)), math.exp(-((1.4 / 0.5) ** 2))
    assert regularizer(STUMP, Dataset(ROWS, [0, 0, 1, 1]), 0.5) == pytest.approx((near + far) / 2)
    assert regularizer(STUMP, Dataset(ROWS, [0, 1, 1, 1]), 0.5) == pytest.approx((near + 2 * far) / 3)
    assert regularizer(Tree.leaf(0, 2), Dataset(ROWS, [0, 0, 1, 1]), 0.5) == 0


def test_the_stump_is_pruned_once_its_regularizer_passes_a_half():
    data = Dataset(ROWS, [0, 0, 1, 1])  # R(0.7) = 0.470 and R(0.8) = 0.493, but R(0.9) = 0.520
    assert [prune_stability(STUMP, data, each).n_leaves for each in (0, 0.8, 0.9)] == [2, 2, 1]


@given(SEEDS, LAMBDAS)
def test_the_regularizer_equals_its_definition(seed, prune_lambda):
    tree, data = naive.random_case(seed)
    assert regularizer(tree, data, prune_lambda) == pytest.approx(naive.regularizer(tree, data, prune_lambda))


@given(SEEDS, LAMBDAS)
def test_pruning_matches_enumeration(seed, prune_lambda):
    tree, data = naive.random_case(seed, n_rows=30)

    def standing(pruned):
        return round(
            1 - pruned.accuracy(data) + naive.regularizer(pruned, data, prune_lambda), 12
        ), pruned.n_leaves

    phi, n_leaves = min(standing(tree.collapsed(leaves)) for leaves in naive.prunings(tree))
    assert standing(prune_stability(tree, data, prune_lambda)) == (pytest.approx(phi, abs=1e-11), n_leaves)


@given(SEEDS)
def test_the_units_of_the_features_do_not_matter(seed):
    tree, data = naive.random_case(seed)
    stretched = Tree(
        tree.left,
        tree.right,
        tree.features,
        tree.weights / np.array([1, 1e6, 1e-6])[tree.features],
        tree.bias,
        tree.probabilities,
        tree.counts,
    )
    other = Dataset(data.X * [1, 1e6, 1e-6], data.y, data.weights, data.n_classes)
    assert regularizer(stretched, other, 0.3) == pytest.approx(regularizer(tree, data, 0.3))


def test_a_negative_lambda_is_named():
    with pytest.raises(ValueError, match="prune_lambda"):
        prune_stability(STUMP, Dataset(ROWS, [0, 0, 1, 1]), -1)
