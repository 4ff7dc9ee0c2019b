from functools import partial

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpdt
from gpdt import Dataset, Tree
from gpdt.margin import clearance, discriminants, maximize_margins, tree_margin
from gpdt.margin.objective import EPSILON
from gpdt.trees.tree import Question

SEEDS = st.integers(0, 10**6)
A, B, C = (Tree.leaf(label, 3) for label in range(3))


def test_equation_8_on_paper():
    """The line is x = 0.5. The closest pair lies 0.2 and 0.3 from it, and the support vectors 0.1 and 0.3."""
    rows = [[0.3, 0.0], [0.4, 1.0], [0.8, 0.0], [0.9, 0.9], [0.1, 0.5]]
    tree = Tree.split([(0, 4.0), (1, 0.0)], -2.0, A, B)
    penalty = 0.4 / 5  # Eq. 9: the last row is of class B, 0.4 into the wrong side
    expected = 0.25 / (0.05 + EPSILON) + 0.1 + 0.3 - penalty
    assert tree_margin(tree, Dataset(rows, [0, 0, 1, 1, 1], n_classes=3)) == pytest.approx(expected)


def test_discriminants_come_root_first_with_their_class_pairs():
    tree = Tree.split(
        [(0, 1.0), (2, -2.0)], 0.5, Tree.split([(1, 1.0)], 0, A, B), Tree.split([(1, 1.0)], 0, B, C)
    )
    root, left, right = discriminants(tree)
    assert (root.features, root.weights, root.bias) == ((0, 2), (1.0, -2.0), 0.5)
    assert [root.class_pairs, left.class_pairs, right.class_pairs] == [
        [(0, 1), (0, 2), (1, 2)],
        [(0, 1)],
        [(1, 2)],
    ]


@given(SEEDS, st.integers(1, 3))
def test_the_sweep_gives_the_margin_that_all_pairs_of_rows_give(seed, terms):
    tree, data = naive.random_case(seed, n_rows=60, terms=terms)
    assert tree_margin(tree, data) == pytest.approx(naive.tree_margin(tree, data, EPSILON))


@pytest.mark.parametrize("seed", range(3))
def test_the_strategy_finds_the_widest_line(seed):
    """Two classes fill the sides of the band |x + y - 1| < 0.2, whose half width is 0.1414."""
    rng = np.random.default_rng(seed)
    along = np.r_[0.2, 0.5, 0.8, rng.uniform(0.2, 0.8, 30)]
    out = np.r_[0.1, 0.1, 0.1, rng.uniform(0.1, 0.2, 30)]
    X = np.vstack([np.c_[along + side * out, 1 - along + side * out] for side in (-1, 1)])
    data = Dataset(X, np.repeat([0, 1], 33), n_classes=3)
    tilted = Tree.split([(0, 0.8), (1, 0.6)], -0.64, A, B)
    widened = maximize_margins(tilted, data, random_state=seed)
    assert tilted.accuracy(data) == widened.accuracy(data) == 1
    assert clearance(tilted, data) < 0.03
    assert clearance(widened, data) == pytest.approx(0.1 * 2**0.5, rel=0.02)


@given(SEEDS, st.integers(1, 3))
def test_the_guard_keeps_accuracy_and_the_leaves_their_labels(seed, terms):
    tree, data = naive.random_case(seed, terms=terms)
    widened = maximize_margins(tree, data, iterations=500, sigma=0.05, random_state=seed)
    assert widened.accuracy(data) >= tree.accuracy(data)
    assert np.array_equal(widened.labels[tree.is_leaf], tree.labels[tree.is_leaf])
    assert widened == maximize_margins(tree, data, iterations=500, sigma=0.05, random_state=seed)


def test_without_the_guard_accuracy_can_fall():
    cases = [naive.random_case(seed) for seed in range(10)]
    literal = [maximize_margins(*case, sigma=0.05, keep_accuracy=False, random_state=0) for case in cases]
    assert any(
        new.accuracy(data) < old.accuracy(data) for new, (old, data) in zip(literal, cases, strict=True)
    )


def compact_case(seed):
    """Rows with a number, its indicator of missing values and three categories, and a tree over them."""
    rng = np.random.default_rng(seed)
    number, is_missing, category = rng.random(300), rng.random(300) < 0.3, rng.integers(0, 3, 300)
    number[is_missing] = 0.5
    X = np.column_stack([number, is_missing, np.eye(3)[category], rng.random(300)])
    tree = gpdt.Tree.leaf(0, 4).with_question(0, Question(((0, 1.0),), -0.6, (1,), True))
    tree = tree.with_question(2, Question(((2, 1.0), (4, 1.0)), -0.5))
    tree = tree.with_question(3, Question(((0, 1.0), (5, 1.0)), -1.2, (1,), False))
    y = np.array([0, 0, 0, 0, 1, 2, 0])[tree.apply(X)]  # the fourth class has no rows
    data = gpdt.Dataset(X, np.where(rng.random(300) < 0.05, rng.integers(0, 3, 300), y), n_classes=4)
    return tree.recounted(data, relabel=True), data


@pytest.mark.parametrize("seed", range(3))
def test_the_es_keeps_sets_and_the_sides_of_missing_values(seed):
    tree, data = compact_case(seed)
    wider = gpdt.margin.maximize_margins(tree, data, iterations=900, random_state=seed)
    assert wider.question(2) == tree.question(2)
    assert wider.question(0)[2:] == tree.question(0)[2:] and wider.bias[0] != tree.bias[0]
    assert wider.accuracy(data) >= tree.accuracy(data)


@pytest.mark.parametrize(
    "measure",
    [gpdt.margin.tree_margin, gpdt.margin.clearance, partial(gpdt.pruning.regularizer, prune_lambda=0.2)],
)
def test_what_stands_in_for_a_missing_value_has_no_distance(measure):
    tree, data = compact_case(0)
    swapped = data.X.copy()
    swapped[data.X[:, 1] > 0, 0] = 0.6001
    other = gpdt.Dataset(swapped, data.y, n_classes=4)
    other.deviations = data.deviations
    assert 0 < measure(tree, data) == measure(tree, other) < np.inf


@pytest.mark.parametrize("name", ["stability", "rep", "mep", "cvp", "pep", "ebp"])
def test_pruners_keep_the_real_splits_of_a_compact_tree(name):
    tree, data = compact_case(0)
    overgrown = tree.with_question(1, Question(((5, 1.0),), -0.5)).recounted(data, relabel=True)
    last = {"stability": [0.01], "pep": [], "ebp": []}.get(name, [compact_case(1)[1]])
    prune = getattr(gpdt.pruning, f"prune_{name}")
    assert prune(overgrown, data, *last) == tree
    with pytest.raises(ValueError, match="need classes"):
        prune(tree, gpdt.Dataset(data.X, data.y, n_classes=0), *last)
