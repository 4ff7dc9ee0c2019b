import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpdt import Dataset, Tree
from gpdt.margin import clearance, discriminants, maximize_margins, tree_margin
from gpdt.margin.objective import EPSILON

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
