"""The compact search's kernels beside their slow, obvious twins, and the losses beside their definitions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import passengers, prepare, prepare_regression

from gpdt import Dataset, Tree, make_toolbox
from gpdt.optimize import cuts, moves, steps
from gpdt.optimize.cuts import Criterion
from gpdt.optimize.fit import Fit
from gpdt.optimize.lines import turn
from gpdt.optimize.merging import _merge_borders
from gpdt.optimize.splits import SplitStatistics, _best_set, screen
from gpdt.optimize.sums import replace_weak_sums
from gpdt.optimize.units import enter_search, leave_search
from gpdt.problem.constraints import Constraints
from gpdt.problem.losses import ExpectedCost, LogLoss, SphericalLogLoss, regression_loss, regression_losses
from gpdt.problem.losses.base import TargetUnits
from gpdt.problem.losses.squared_error import SquaredError
from gpdt.problem.problem import Penalties, Problem
from gpdt.problem.question import Question
from gpdt.problem.rows import BINS

seeds = st.integers(0, 10_000)


def problem_of(seed, loss=None):
    X, y = passengers(200, seed)
    training = (
        prepare(X, y)
        if loss is None
        else prepare_regression(X.drop(columns="fare"), X["fare"] + X["age"].fillna(0))
    )
    rng = np.random.default_rng(seed)
    return Problem.of(training.data, loss or LogLoss(), Constraints(6, 4, 2, 5.0), rng, training.encoder), rng


def earned(weights, gradients, goes_right, by_variance):
    if not by_variance:
        return max(gradients[goes_right].sum(), gradients[~goes_right].sum())
    sides = (gradients[side].sum() ** 2 / weights[side].sum() for side in (goes_right, ~goes_right))
    return sum(sides) - gradients.sum() ** 2 / weights.sum()


def random_stats(rng, n_rows):
    weights = rng.uniform(0.5, 2, n_rows)
    return np.array([weights, weights * rng.normal(size=n_rows), np.ones(n_rows)], np.float32)


@given(seeds)
def test_a_fit_is_that_of_routing_each_row(seed):
    problem, rng = problem_of(seed)
    fit, data = enter_search(moves.grow(problem, rng), problem), problem.data
    tree, X, y, weights = (
        leave_search(fit),
        *(array[problem.rows.origins] for array in (data.X, data.y, data.weights)),
    )
    assert tree.n_leaves > 1 and not fit.violations
    assert np.array_equal(fit.nodes[fit.leaves], tree.apply(X))
    # A threshold midway between a node's rows can lie on another row, which float32 may then send either way.
    everyone = np.arange(len(X))
    is_clear = np.min([np.abs(tree.scores(node, X, everyone)) for node in tree.splits], axis=0) > 1e-6
    for node in range(tree.n_nodes):
        assert (fit.nodes[fit.destinations[node]] == tree._descend(X, everyone, node))[is_clear].all()
    counts = tree.count(data)[fit.nodes]
    assert fit.values == pytest.approx((counts + 0.125) / (counts.sum(axis=1, keepdims=True) + 0.25))
    assert fit.losses.sum() == pytest.approx(-weights @ np.log(fit.values[fit.leaves, y]), rel=1e-5)
    left, right = (np.log(fit.values[fit.destinations[child], y]) for child in (1, tree.right[0]))
    assert fit.gains_on_the_right(0, fit.rows_at(0)) == pytest.approx(weights * (right - left), abs=1e-5)


@given(seeds)
def test_the_cost_of_merging_two_leaves_is_exact_under_squared_error(seed):
    problem, rng = problem_of(seed, SquaredError())
    fit = enter_search(moves.grow(problem, rng), problem)
    twins = np.flatnonzero(fit.tree.is_leaf[fit.structure.siblings[fit.nodes]])
    exact = [steps.drop_leaves(fit, fit.nodes[leaf]).cost - fit.cost for leaf in twins]
    assert fit.dropping_costs()[twins] == pytest.approx(exact, rel=1e-3, abs=1e-2)


@given(seeds, st.booleans(), st.integers(1, 6))
def test_zoom_finds_the_best_threshold_and_side_for_missing_values(seed, by_variance, least):
    rng = np.random.default_rng(seed)
    scores, stats = rng.integers(-4, 5, 40) / 4, random_stats(rng, 40)
    is_missing = rng.random(40) < 0.2
    options = [
        np.where(is_missing, side, scores > at) for at in np.arange(-9, 10, 2) / 8 for side in (False, True)
    ]
    best = max(earned(*stats[:2], each, by_variance) for each in options if least <= each.sum() <= 40 - least)
    given_scores = np.where(is_missing, 1e20, scores).astype(np.float32)
    cut = cuts.zoom(given_scores, stats, Criterion(by_variance, float(least), float(least)), 0.0, 0.0, 2)
    goes_right = np.where(is_missing, cut.missing_right, cut.sign * (scores - cut.threshold) > 0)
    assert cut.score == pytest.approx(best, rel=1e-3)
    assert earned(*stats[:2], goes_right, by_variance) == pytest.approx(best, rel=1e-3)


@given(seeds, st.booleans())
def test_each_variables_cut_is_the_best_of_its_bins_or_of_all_sets(seed, by_variance):
    problem, rng = problem_of(seed)
    bins, stats = problem.rows.bins, random_stats(rng, len(problem.data))
    statistics = SplitStatistics(np.arange(len(bins)), stats, Criterion(by_variance, 1e-6, 1e-6), 0)
    for variable, (score, *_) in enumerate(screen(statistics, problem)):
        codes = bins[:, variable]
        if problem.variables.is_category[variable]:
            options = [np.isin(codes, each) for size in (1, 2) for each in combinations(set(codes), size)]
            question = _best_set(statistics, variable, problem).question
            goes_right = (
                Tree.leaf(0, 1).with_question(0, question).apply(problem.data.X)[problem.rows.origins] == 2
            )
            assert earned(*stats[:2], goes_right, by_variance) == pytest.approx(score, rel=1e-3, abs=1e-3)
        else:
            options = [
                np.where(codes == BINS, side, codes >= at) for at in range(BINS) for side in (False, True)
            ]
        best = max(earned(*stats[:2], each, by_variance) for each in options if 0 < each.sum() < len(each))
        assert score == pytest.approx(best, rel=1e-3, abs=1e-3)


@given(seeds)
def test_a_numbers_bin_is_that_of_a_binary_search(seed):
    rows = problem_of(seed)[0].rows
    assert np.array_equal(rows.bins[:, 1], np.searchsorted(rows.edges[1], rows.columns[1]))


def test_thinning_keeps_sums_fair_and_copes_with_no_stake_at_all():
    stats = random_stats(np.random.default_rng(0), 3000)
    statistics = SplitStatistics(np.arange(3000), stats, Criterion(False, 0.0, 0.0), 0)
    samples = [statistics.sample(300, offset) for offset in np.linspace(0, 1, 400, endpoint=False)]
    assert max(len(each.rows) for each in samples) <= 300
    assert np.mean([each.stats[:2].sum(axis=1) for each in samples], axis=0) == pytest.approx(
        stats[:2].sum(axis=1), abs=15
    )
    assert not len(statistics._replace(stats=np.zeros((3, 9), np.float32)).sample(300, 0.5).rows)


@given(seeds, st.floats(0.3, 1.2))
def test_turning_finds_a_planted_line(seed, angle):
    values = np.random.default_rng(seed).normal(size=(2, 1000)).astype(np.float32)
    truth = np.cos(angle) * values[0] - np.sin(angle) * values[1] > 0.2
    stats, line = np.array([np.ones(1000), 2.0 * truth - 1, np.ones(1000)], np.float32), np.array([1.0, 0, 0])
    for _ in range(2):  # at any angle, and then near it
        score = turn(values, stats, Criterion(False, 0.0, 0.0), line, 1)
    goes_right = line[:2] @ values + line[2] > 0
    assert np.mean(goes_right == truth) > 0.97 and score == pytest.approx(stats[1] @ goes_right, abs=2)


@given(seeds)
def test_a_rotation_asks_a_split_before_its_parent_and_changes_no_answer(seed):
    problem, rng = problem_of(seed)
    tree = enter_search(moves.grow(problem, rng), problem).tree
    tree = replace(tree, probabilities=rng.random(tree.probabilities.shape))
    X = problem.rows.columns.T
    for parent in tree.splits:
        for node in {tree.left[parent], tree.right[parent]} & set(tree.splits):
            rotated = steps.rotate_above(tree, node, parent)
            assert rotated.question(parent) == tree.question(node)
            assert np.array_equal(rotated.outputs(X), tree.outputs(X))


def test_a_move_mends_a_tree_that_asks_in_the_wrong_order():
    rng = np.random.default_rng(0)
    X = rng.random((8000, 2))
    y = np.where(X[:, 0] > 0.5, 2, X[:, 1] > 0.5)
    problem = Problem.of(Dataset(X, y), LogLoss(), Constraints(3, 4, 1, 5.0), rng)
    second, first = (Question(((feature, 1.0),), 0.3) for feature in (1, 0))
    fit = Fit(steps.LEAF.with_question(0, second).with_question(1, first), problem)
    rotated = steps.prune(steps.rotate(fit, 1, rng))
    assert rotated.tree.features[rotated.tree.splits, 0].tolist() == [0, 1] and rotated.cost < fit.cost / 20
    moved = [moves.move(leave_search(fit), problem, rng) for _ in range(5)]
    assert max(tree.accuracy(problem.data) for tree in moved) > 0.99


@pytest.mark.parametrize(("weight", "rotates"), [(1.0, False), (8.0, True)])
def test_only_many_rows_get_rotations(weight, rotates, monkeypatch):
    rng, calls = np.random.default_rng(0), []
    X = rng.random((1000, 2))
    data = Dataset(X, np.where(X[:, 0] > 0.5, 2, X[:, 1] > 0.5), np.full(1000, weight))
    problem = Problem.of(data, LogLoss(), Constraints(3, 4, 1, 5.0), rng)
    monkeypatch.setattr(steps, "rotate", lambda fit, *_: calls.append(fit) or fit)
    tree = moves.grow(problem, rng)
    for _ in range(10):
        moves.move(tree, problem, rng)
    assert bool(calls) == rotates


def test_merging_borders_never_joins_a_last_leaf_of_its_class_with_its_sibling():
    X = np.linspace(0, 1, 400)[:, None]
    data = Dataset(X, np.digitize(X[:, 0], [0.25, 0.95]), np.ones(400))
    problem = Problem.of(data, LogLoss(), Constraints(8, 4, 1, 5.0), np.random.default_rng(0))
    tree = steps.LEAF
    for node, threshold in [(0, 0.5), (2, 0.7), (4, 0.95), (1, 0.25)]:
        tree = tree.with_question(node, Question(((0, 1.0),), -threshold))
    fit = enter_search(tree, replace(problem, penalties=Penalties(noise=1000.0)))
    assert fit.values.argmax(axis=1).tolist() == [0, 1, 1, 1, 2]
    assert _merge_borders(fit).values.argmax(axis=1).tolist() == [0, 1, 1, 2]


def test_merging_borders_never_swamps_a_last_leaf_of_its_class():
    X = np.linspace(0, 1, 400)[:, None]
    data = Dataset(X, ((X[:, 0] > 0.4) & (X[:, 0] <= 0.45)).astype(int), np.ones(400))
    problem = Problem.of(data, LogLoss(), Constraints(8, 4, 1, 5.0), np.random.default_rng(0))
    tree = steps.LEAF.with_question(0, Question(((0, 1.0),), -0.45))
    tree = tree.with_question(1, Question(((0, 1.0),), -0.4))
    fit = enter_search(tree, replace(problem, penalties=Penalties(noise=1000.0)))
    assert _merge_borders(fit).values.argmax(axis=1).tolist() == [0, 1, 0]


@pytest.mark.parametrize(("least_size", "n_terms"), [(5.0, 1), (20.0, 2)])
def test_a_weak_sum_stays_where_a_plain_split_would_leave_a_leaf_too_small(least_size, n_terms):
    X = (rng := np.random.default_rng(0)).random((1000, 3))
    y = X[:, 0] > 0.55
    X[:, 2] = np.where(y, np.arange(1000) < 20, X[:, 0] > 0.5)  # few such rows lie past 0.55
    problem = Problem.of(Dataset(X, y), LogLoss(), Constraints(8, 4, 2, least_size), rng)
    tree = steps.LEAF.with_question(0, Question(((0, 1.0), (1, 0.001)), -0.5))
    tree = tree.with_question(2, Question(((2, 1.0),), -0.5))
    fit = enter_search(tree, replace(problem, real_share=0.5, penalties=Penalties(noise=1000.0)))
    replaced = replace_weak_sums(fit, rng)
    assert not replaced.violations and len(replaced.tree.terms(0)) == n_terms


def test_of_two_trees_with_the_same_leaves_the_one_with_shorter_rules_is_fitter():
    X = np.arange(400.0)[:, None]
    problem = make_toolbox(X, X[:, 0] // 100, kind="compact", teacher=None, random_state=0).problem
    low, middle, high = (
        Question(((0, 1.0),), -float(np.quantile(problem.rows.columns[0], share)))
        for share in (0.25, 0.5, 0.75)
    )
    balanced = Fit(steps.LEAF.with_question(0, middle).with_question(2, high).with_question(1, low), problem)
    chain = Fit(steps.LEAF.with_question(0, high).with_question(1, middle).with_question(2, low), problem)
    assert chain.cost == pytest.approx(balanced.cost) and chain.tree.depth > balanced.tree.depth
    assert moves.fitness(leave_search(balanced), problem) > moves.fitness(leave_search(chain), problem) + 1e-5


def test_a_large_tables_first_trees_also_start_with_splits_that_greed_passes_over():
    rng = np.random.default_rng(0)
    X = rng.random((6400, 3)).round()
    y = X[:, 0] != X[:, 1]
    X[:, 2] = y ^ (rng.random(len(y)) < 0.3)  # the best single split, and a dead end
    X = np.column_stack([X, rng.random(len(y)).round()])
    problem = Problem.of(Dataset(X, y), LogLoss(), Constraints(4, 2, 1, 5.0), rng)
    greedy = steps.grow_subtree(Fit(steps.LEAF, problem), 0, 4, rng, share=1, sums=False)
    assert leave_search(greedy).accuracy(problem.data) < 0.8
    assert np.mean([moves.grow(problem, rng).accuracy(problem.data) == 1 for _ in range(20)]) > 0.5


def test_the_search_sees_more_rows_where_effects_are_weak():
    def count_rows(slope):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(30_000, 2))
        y = slope * X[:, 0] + rng.normal(size=len(X))
        toolbox = make_toolbox(X, y, kind="compact", teacher=None, max_leaves=4, random_state=0)
        return len(toolbox.problem.rows.weights)

    assert count_rows(2.0) <= 16_384 and count_rows(0.1) == 30_000


def test_gradient_refinement_moves_a_line_to_the_border():
    rng = np.random.default_rng(0)
    data = Dataset(X := rng.random((4000, 2)), X[:, 0] + X[:, 1] > 1)
    problem = Problem.of(data, LogLoss(), Constraints(2, 1, 2), rng)
    askew = enter_search(Tree.split([(0, 1.0), (1, 0.7)], -0.9, steps.LEAF, steps.LEAF), problem)
    moved = leave_search(steps.refine(askew, rng))
    assert leave_search(askew).accuracy(data) < 0.93 and moved.accuracy(data) > 0.99


def test_monotonic_bounds_hold_no_rate_at_zero_where_no_row_goes():
    rng = np.random.default_rng(0)
    data = Dataset(rng.random((50, 1)), rng.poisson(2, 50), n_classes=0)
    problem = Problem.of(data, regression_loss("poisson"), Constraints(4, 3, 1, monotonic=np.ones(1)), rng)
    empty = Tree.split([(0, 1.0)], 2.0, steps.LEAF, steps.LEAF)
    assert enter_search(Tree.split([(0, 1.0)], 1.0, empty, steps.LEAF), problem).values.min() > 0


CLASS_LOSSES = [
    LogLoss(),
    SphericalLogLoss(),
    ExpectedCost(np.array([[0, 1, 4], [2, 0, 1], [9, 1, 0.0]]), np.ones(3)),
]


@pytest.mark.parametrize(
    "loss",
    [*map(regression_loss, [*regression_losses(), lambda y, guess: np.hypot(1, y - guess)]), *CLASS_LOSSES],
    ids=lambda loss: type(loss).__name__,
)
@given(seed=seeds)
def test_a_losss_best_value_is_its_best_and_its_table_is_its_losses(loss, seed):
    rng = np.random.default_rng(seed)

    has_classes = loss in CLASS_LOSSES

    def draw(count):
        return rng.dirichlet([1, 2, 3], count) if has_classes else rng.exponential(1, (count, 1))

    targets, weights, groups = (
        draw(300).T.astype(np.float32, "C"),
        np.full(300, 1e3, np.float32),
        np.arange(300) % 2,
    )
    loss = loss.in_standard_units(TargetUnits(), targets)
    best = loss.exact_value(targets[:, 1::2], weights[1::2])
    values = np.vstack([best, loss.best_values(targets, weights, groups.astype(np.uint16), 2)[1], draw(30)])
    table = loss.table(targets, values)
    assert table == pytest.approx(
        np.array([loss.losses(targets, each[:, None]) for each in values]), abs=1e-4, rel=1e-6
    )
    assert table[0, 1::2].sum() <= table[:, 1::2].sum(axis=1).min() + 1e-3
    assert table[1, 1::2].sum() <= table[0, 1::2].sum() * (1 + 1e-6 if loss.is_of_means else 1.002) + 1e-3
