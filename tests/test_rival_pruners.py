import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from gpdt import Dataset, Tree, evolve, make_toolbox
from gpdt.pruning import prune_cvp, prune_ebp, prune_mep, prune_pep, prune_rep
from gpdt.pruning.error_based import upper_errors
from gpdt.pruning.rivals import _expected_errors, with_majorities

seeds = st.integers(0, 10**6)
LEAF = Tree.leaf(0, 2)


def cut(threshold, left=LEAF, right=LEAF, feature=0):
    return Tree.split([(feature, 1.0)], -threshold, left, right)


def cells(*counts):
    """At x = 0, 1, 2... so many rows of class 0 and of class 1."""
    places, labels = np.nonzero(counts)
    return Dataset(places[:, None], labels, np.array(counts)[places, labels], 2)


def thresholds(tree):
    return sorted(-tree.bias[tree.splits])


FOUR_CELLS = cut(1.5, cut(0.5), cut(2.5))


def test_rep_on_paper():
    data = cells((5, 0), (0, 2), (2, 0), (0, 5))
    # On the left the split makes 1 error and a leaf 1, so it goes. On the right it is 0 against 2.
    assert thresholds(prune_rep(FOUR_CELLS, data, cells((3, 0), (1, 1), (2, 0), (0, 3)))) == [1.5, 2.5]


def test_mep_on_paper():
    tree, data = cut(2.5, cut(0.5, LEAF, cut(1.5))), cells((4, 0), (0, 2), (4, 0), (0, 6))
    # The priors are even. At m = 4 the 8:2 node expects 10 * 4/14 = 2.86 errors, and its three leaves
    # 1 + 2/3 + 1 = 2.67, so it stays. At m = 8 it is 10 * 6/18 = 3.33 against 4/3 + 4/5 + 4/3 = 3.47.
    assert _expected_errors(tree.count(data), 4)[[1, 2, 4, 5]] == pytest.approx([20 / 7, 1, 2 / 3, 1])
    assert thresholds(prune_mep(tree, data, cells((1, 0), (0, 1), (1, 0), (0, 1)))) == [0.5, 1.5, 2.5]
    assert thresholds(prune_mep(tree, data, cells((1, 0), (1, 0), (1, 0), (0, 1)))) == [2.5]
    # At priors of 3/4 and 1/4, and m = 8, a leaf of 0:2 errs least as the other class: 2 * (2 + 8/4) / 10.
    assert _expected_errors(np.array([[6, 2], [0, 2]]), 8)[1] == pytest.approx(0.8)


def test_cvp_on_paper():
    # The gains are 0.31 bits at the root (10:2 and 2:8), 0.65 on the left and 0.72 on the right.
    data = cells((10, 0), (0, 2), (2, 0), (0, 8))
    # A critical value between 0.65 and 0.72 drops the left split. The root stays for the split below it.
    assert thresholds(prune_cvp(FOUR_CELLS, data, cells((1, 0), (1, 0), (1, 0), (0, 1)))) == [1.5, 2.5]
    # No value drops the right split alone, as REP would.
    held_out = cells((1, 0), (0, 2), (0, 1), (0, 1))
    assert thresholds(prune_cvp(FOUR_CELLS, data, held_out)) == [0.5, 1.5, 2.5]
    assert thresholds(prune_rep(FOUR_CELLS, data, held_out)) == [0.5, 1.5]
    assert thresholds(prune_cvp(FOUR_CELLS, data, cells((1, 0), (1, 0), (1, 0), (1, 0)))) == []


def test_pep_on_paper():
    # Each side has E = 1 and n = 10, so its bar is 1 + sqrt(9/10) = 1.95. As leaves they have 1.5 and 2.5.
    assert thresholds(prune_pep(FOUR_CELLS, cells((9, 0), (0, 1), (2, 0), (0, 8)))) == [1.5, 2.5]


def test_the_upper_limits_are_those_of_quinlans_book():
    sizes, errors = np.array([6, 9, 1, 16]), np.array([0, 0, 0, 1])
    assert upper_errors(sizes, errors) / sizes == pytest.approx([0.206, 0.143, 0.750, 0.157], abs=0.003)


@given(st.integers(5, 5000), st.floats(0, 0.5))
def test_the_upper_limit_is_close_to_the_exact_binomial_one(size, share):
    errors = int(size * share)
    assert upper_errors(size, errors) == pytest.approx(
        size * beta.ppf(0.75, errors + 1, size - errors), abs=0.2
    )


def test_ebp_on_paper():
    # Leaves of 6, 1 and 9 rows expect 1.24 + 0.75 + 1.28 = 3.27 errors, and one leaf of 15:1 expects 2.48.
    tree = cut(0.5, LEAF, cut(1.5))
    assert thresholds(prune_ebp(tree, cells((6, 0), (0, 1), (9, 0)))) == []
    # With 5 rows in the middle they expect 1.24 + 1.21 + 1.28 = 3.73, and one leaf of 15:5 expects 6.97.
    assert thresholds(prune_ebp(tree, cells((6, 0), (0, 5), (9, 0)))) == [0.5, 1.5]


def test_ebp_raises_a_branch_on_paper():
    # The three leaves expect 1.00 + 1.27 + 1.29 = 3.56 errors. The raised branch has two of 10 rows: 2.59.
    assert thresholds(prune_ebp(cut(0.5, LEAF, cut(1.5)), cells((2, 0), (8, 0), (0, 10)))) == [1.5]


def random_case(seed):
    """An oblique tree with dead branches, and two sets of noisy rows."""
    tree, rows = naive.random_case(seed, depth=4, n_rows=160)
    return tree, rows.take(np.arange(100)), rows.take(np.arange(100, 160))


@given(seeds)
def test_rep_matches_enumeration(seed):
    tree, data, held_out = random_case(seed)
    tree = with_majorities(tree, data)
    correct = tree.count(held_out)[np.arange(tree.n_nodes), tree.labels]
    best = max(naive.prunings(tree), key=lambda leaves: (correct[leaves].sum(), -len(leaves)))
    assert prune_rep(tree, data, held_out) == tree.collapsed(best)


def naive_ebp(tree, node, data):
    def estimate(tree):
        counts = tree.count(data)[tree.is_leaf]
        return upper_errors(counts.sum(axis=1), counts.sum(axis=1) - counts.max(axis=1)).sum()

    leaf = Tree.leaf(0, data.n_classes)
    if tree.is_leaf[node]:
        return leaf
    goes_right = tree.scores(node, data.X, np.arange(len(data))) > 0
    left = naive_ebp(tree, tree.left[node], data.take(~goes_right))
    right = naive_ebp(tree, tree.right[node], data.take(goes_right))
    whole = Tree.split(tree.terms(node), tree.bias[node], left, right)
    branch = right if np.average(goes_right, weights=data.weights) >= 0.5 else left
    if estimate(leaf) <= min(estimate(whole), estimate(branch)) + 0.1:
        return leaf
    return naive_ebp(branch, 0, data) if estimate(branch) <= estimate(whole) + 0.1 else whole


@given(seeds)
def test_ebp_matches_its_recursive_definition(seed):
    tree, data, _ = random_case(seed)
    pruned, twin = prune_ebp(tree, data), naive_ebp(with_majorities(tree, data), 0, data)
    assert np.array_equal(pruned.bias, twin.bias)
    assert np.array_equal(pruned.counts, twin.count(data))


@given(seeds)
def test_every_pruner_takes_an_oblique_tree_with_dead_branches(seed):
    tree, data, held_out = random_case(seed)
    pruned = [prune(tree, data, held_out) for prune in (prune_rep, prune_mep, prune_cvp)]
    for result in [*pruned, prune_pep(tree, data), prune_ebp(tree, data)]:
        assert result.n_leaves <= len(set(tree.apply(data.X)))
        assert np.array_equal(result.counts, result.count(data))
        assert np.array_equal(result.labels, result.counts.argmax(axis=1))


@pytest.mark.parametrize("prune", [prune_rep, prune_mep, prune_cvp, prune_pep, prune_ebp])
def test_every_pruner_serves_as_the_hook(load, prune):
    X, y = load("pima")
    toolbox = make_toolbox(X[:500], y[:500])
    held_out = Dataset(toolbox.encode(X[500:]), np.searchsorted(toolbox.classes, y[500:]))
    extra = {} if prune in (prune_pep, prune_ebp) else {"pruning_data": held_out}
    toolbox.register("post_evolution", prune, **extra)
    result = evolve(toolbox, population_size=200, generations=20, random_state=0)
    assert 1 < result.tree.n_leaves < toolbox.to_tree(result.best).n_leaves
    assert result.tree.accuracy(held_out) > 0.7
