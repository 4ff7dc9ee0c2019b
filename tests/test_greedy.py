import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from gpdt import C45Classifier, Dataset, PrunedTreeClassifier
from gpdt.greedy.cuts import best_cuts
from gpdt.greedy.grower import grow_c45, grow_full

PRUNINGS = ["stability", "rep", "mep", "cvp", "pep", "ebp"]
seeds = st.integers(0, 10**6)


def random_data(seed, n_rows=40):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (n_rows, 3)) / 5
    return Dataset(X, rng.integers(0, 3, n_rows), rng.choice([0.5, 1, 3], n_rows), 3)


def naive_gains(data, feature, least):
    gains = []
    for value in np.unique(data.X[:, feature])[:-1]:
        sides = [data.take(mask) for mask in (data.X[:, feature] <= value, data.X[:, feature] > value)]
        if min(side.weights.sum() for side in sides) >= least:
            after = sum(side.weights.sum() * entropy(side.class_totals(), base=2) for side in sides)
            gains.append(entropy(data.class_totals(), base=2) - after / data.weights.sum())
    return gains


@given(seeds, st.sampled_from([0.0, 2.0, 15.0, 100.0]))
def test_the_sweep_finds_the_gain_that_trying_every_cut_does(seed, least):
    data = random_data(seed)
    orders = np.argsort(data.X.T, axis=1)
    cuts = best_cuts(data.X, data.y, data.weights, orders, data.class_totals(), least)
    for feature in range(3):
        gains = naive_gains(data, feature, least)
        assert cuts.n_candidates[feature] == len(gains)
        assert cuts.gains[feature] == pytest.approx(max(gains, default=-np.inf))


@given(seeds)
def test_a_leaf_of_the_full_tree_has_one_class_or_rows_that_are_all_alike(seed):
    data = random_data(seed)
    tree = grow_full(data)
    assert np.array_equal(tree.counts, tree.count(data))
    for leaf in np.flatnonzero(tree.is_leaf):
        rows = data.take(tree.apply(data.X) == leaf)
        assert len(set(rows.y)) == 1 or len(np.unique(rows.X, axis=0)) == 1


def test_the_full_tree_splits_where_no_single_cut_gains():
    xor = Dataset([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert grow_full(xor).accuracy(xor) == 1


@pytest.mark.parametrize("values", [[*range(100), 1e12], 1 + np.arange(20) * np.finfo(float).eps])
def test_values_that_float32_merges_are_told_apart(values):
    X, y = np.array(values)[:, None], np.arange(len(values)) % 2
    assert PrunedTreeClassifier(pruning=None).fit(X, y).score(X, y) == 1


def test_a_tree_deeper_than_the_recursion_limit_is_grown_and_pruned():
    n_rows = sys.getrecursionlimit() + 100
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) % 2
    assert PrunedTreeClassifier(pruning=None).fit(X, y).get_depth() == n_rows - 1
    for pruning in ["stability", "pep", "ebp"]:  # heavy rows make every split worth keeping
        model = PrunedTreeClassifier(pruning=pruning, prune_lambda=0).fit(X, y, sample_weight=50)
        assert model.get_depth() == n_rows - 1


def test_c45_wants_two_rows_a_side():
    X = np.arange(6.0)[:, None] > 4
    assert grow_c45(Dataset(X, [0, 0, 0, 0, 0, 1])).n_leaves == 1
    assert grow_c45(Dataset(X, [0, 0, 0, 0, 0, 1], [1, 1, 1, 1, 1, 2])).n_leaves == 2


def test_c45_charges_a_feature_for_its_candidate_cuts():
    # The best cut parts 3:1 from 1:3 and gains 0.19 bits. Naming one of five cuts costs log2(5) / 8 = 0.29.
    y = [0, 1, 0, 0, 1, 1, 0, 1]
    assert grow_c45(Dataset(np.arange(8)[:, None], y)).n_leaves == 1
    assert grow_c45(Dataset(np.arange(8)[:, None] > 3, y)).n_leaves == 2


@pytest.mark.parametrize(
    ("name", "n_leaves", "n_correct"), [("iris", 5, 147), ("pima", 20, 646), ("vehicle", 98, 820)]
)
def test_c45_grows_the_tree_that_weka_does(load, name, n_leaves, n_correct):
    """The figures are those of Weka 3.6.14's J48 on its training rows."""
    X, y = load(name)
    model = C45Classifier().fit(X, y)
    assert (model.get_n_leaves(), (model.predict(X) == y).sum()) == (n_leaves, n_correct)


@pytest.mark.parametrize("pruning", PRUNINGS)
def test_each_pruning_shrinks_the_tree_and_keeps_the_signal(pruning):
    rng = np.random.default_rng(0)
    X = rng.random((1600, 3))
    y = (X[:, 0] > 0.5) ^ (rng.random(1600) < 0.1)
    full = PrunedTreeClassifier(pruning=None).fit(X[:600], y[:600])
    model = PrunedTreeClassifier(pruning=pruning, random_state=0).fit(X[:600], y[:600])
    assert model.get_n_leaves() < full.get_n_leaves()
    assert model.score(X[600:], y[600:]) >= full.score(X[600:], y[600:])
    assert model.tree_.counts[0].sum() == 600


@pytest.mark.parametrize("pruning", PRUNINGS)
def test_a_few_distinct_rows_are_all_learnt(pruning):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (25, 1)), np.tile([0, 0, 0, 1], 25)
    assert PrunedTreeClassifier(pruning=pruning, random_state=0).fit(X, y).score(X, y) == 1


def test_the_lambda_that_was_used_is_kept(load):
    X, y = load("iris")
    chosen = PrunedTreeClassifier(random_state=0).fit(X, y)
    assert PrunedTreeClassifier(prune_lambda=chosen.prune_lambda_).fit(X, y).tree_ == chosen.tree_
    assert PrunedTreeClassifier(pruning="pep").fit(X, y).prune_lambda_ is None


def test_an_unknown_pruning_is_named(load):
    with pytest.raises(ValueError, match="pruning must be one of .*'rep'.*not 'ccp'"):
        PrunedTreeClassifier(pruning="ccp").fit(*load("iris"))
