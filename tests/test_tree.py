import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpdt import Dataset, Tree
from gpdt.operators import simplify

SEEDS = st.integers(0, 10**6)


@given(SEEDS, st.integers(1, 3), st.sampled_from([3, 700]))
def test_rows_reach_the_leaves_that_a_walk_by_hand_does(seed, terms, n_rows):
    tree, data = naive.random_case(seed, 5, n_rows, terms)
    expected = [naive.path(tree, row)[-1] for row in data.X]
    assert tree.apply(data.X).tolist() == tree.apply(np.ascontiguousarray(data.X)).tolist() == expected


@given(SEEDS)
def test_simplifying_keeps_every_prediction_and_nothing_dead(seed):
    tree, data = naive.random_case(seed, 5)
    simple = simplify(tree, data)
    assert np.array_equal(simple.predict(data.X), tree.predict(data.X))
    assert simple.counts.any(axis=1).all()
    for _, rows, _ in simple.partition(data.X):
        assert len(set(simple.predict(data.X[rows]))) > 1


@given(SEEDS)
def test_recounting_keeps_the_labels_and_gives_probabilities(seed):
    tree, data = naive.random_case(seed)
    other = tree.recounted(Dataset(data.X, (data.y + 1) % data.n_classes, n_classes=data.n_classes))
    assert np.array_equal(other.labels[other.is_leaf], tree.labels[tree.is_leaf])
    assert np.allclose(other.probabilities.sum(axis=1), 1) and other.probabilities.min() > 0


def test_too_few_columns_are_refused():
    tree = Tree.split([(2, 1.0)], 0, Tree.leaf(0, 2), Tree.leaf(1, 2))
    with pytest.raises(ValueError, match="reads feature 2"):
        tree.predict(np.zeros((4, 2)))


@pytest.mark.parametrize("y", [[0, -1], [0, 0.5], [0, 1, 1]])
def test_a_dataset_wants_one_class_number_for_each_row(y):
    with pytest.raises(ValueError, match="y "):
        Dataset([[0], [1]], y)
