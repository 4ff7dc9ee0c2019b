"""The compiled engine against its obvious twin: DEAP's `gp.compile`, and scikit-learn's metrics."""

import pickle
import random

import numpy as np
import pytest
from deap import gp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import gpdt
from gpdt.loop import seeds
from gpdt.operators import Constant, Root, constant

SEEDS = st.integers(0, 2**31)


def random_toolbox(seed, n_rows=60, **options):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, rng.choice([3, 1000]), (n_rows, rng.integers(1, 6)))
    weights = [None, rng.integers(1, 9, n_rows), 1 + rng.random(n_rows)][seed % 3]
    random.seed(seed)
    return gpdt.make_toolbox(X, np.arange(n_rows) % (2 + seed % 4), sample_weight=weights, **options)


def weathered(toolbox, mutations=25):
    individual = toolbox.individual()
    for _ in range(mutations):
        (individual,) = toolbox.mutate(individual)
    return individual


def compiled_by_deap(individual, toolbox):
    return gp.compile(individual, toolbox.pset)(*toolbox.data.X.T)


def depths(individual):
    """The most decisions, and the most arithmetic, on a path. Fails on an ill-typed tree."""
    waiting, deepest = [(Root, 0, 0)], np.zeros(2, int)
    for node in individual:
        wanted, decisions, arithmetic = waiting.pop()
        assert node.ret is wanted
        decisions += node.name in ("root", "branch")
        arithmetic += node.ret is Constant and node.arity > 0
        deepest = np.maximum(deepest, (decisions, arithmetic))
        waiting += [(argument, decisions, arithmetic) for argument in reversed(getattr(node, "args", []))]
    assert not waiting
    return deepest


@given(SEEDS, st.sampled_from([7, 64, 65, 1024, 1025, 9000]), st.integers(1, 4))
def test_compiled_evaluation_equals_gp_compile(seed, n_rows, terms):
    toolbox = random_toolbox(seed, n_rows, features_per_split=terms)
    individual, data = weathered(toolbox), toolbox.data
    expected = np.average(compiled_by_deap(individual, toolbox) == data.y, weights=data.weights)
    assert toolbox.evaluate(individual) == pytest.approx((expected,), rel=1e-12)
    assert np.array_equal(toolbox.predict(individual), compiled_by_deap(individual, toolbox))


@given(SEEDS, st.sampled_from([30, 2500]))
def test_a_packed_population_is_scored_as_gp_compile_scores_it(seed, n_rows):
    toolbox = random_toolbox(seed, n_rows, crossover_probability=0.3, margin_iterations=0)
    data = toolbox.data
    for individual in gpdt.evolve(toolbox, population_size=12, generations=8, random_state=seed).population:
        expected = np.average(compiled_by_deap(individual, toolbox) == data.y, weights=data.weights)
        assert individual.fitness.values == pytest.approx((expected,), rel=1e-12)


@pytest.mark.parametrize("offset", [-1e-15, 0, 1e-15])
def test_rows_on_a_line_go_where_gp_compile_sends_them(offset):
    grid = np.array([(a, b) for a in range(11) for b in range(11)])
    toolbox = gpdt.make_toolbox(grid, grid.sum(axis=1) > 10)
    leaves = gpdt.Tree.leaf(0, 2), gpdt.Tree.leaf(1, 2)
    for bias in np.arange(21) / -10 + offset:
        individual = toolbox.from_tree(gpdt.Tree.split([(0, 1.0), (1, 1.0)], bias, *leaves))
        assert toolbox.evaluate(individual)[0] == np.mean(
            compiled_by_deap(individual, toolbox) == toolbox.data.y
        )


@given(SEEDS, st.integers(1, 6), st.sampled_from([0, 1e-310, 1e-20, 1, 1e300]))
def test_rows_crowded_at_a_line_are_answered_exactly(seed, terms, scale):
    """The spread is about a step of the 16-bit sums, so a bound that is too tight shows."""
    rng = np.random.default_rng(seed)
    centre, weights = rng.random(terms), scale * rng.normal(size=terms)
    X = np.vstack([np.zeros(terms), np.ones(terms), centre + rng.normal(0, 3e-4, (2000, terms))])
    toolbox = gpdt.make_toolbox(X, X @ weights > centre @ weights, features_per_split=terms)
    leaves = [gpdt.Tree.leaf(label % len(toolbox.classes), len(toolbox.classes)) for label in (0, 1)]
    individual = toolbox.from_tree(gpdt.Tree.split(list(enumerate(weights)), -centre @ weights, *leaves))
    assert toolbox.evaluate(individual)[0] == np.mean(compiled_by_deap(individual, toolbox) == toolbox.data.y)


@given(SEEDS, st.sampled_from([40, 3000]), st.sampled_from(["balanced_accuracy", "macro_f1", "costs"]))
def test_other_fitnesses_equal_scikit_learns(seed, n_rows, name):
    costs = np.random.default_rng(seed).random((2 + seed % 4,) * 2)
    toolbox = random_toolbox(seed, n_rows, fitness=costs if name == "costs" else name)
    individual, data = weathered(toolbox), toolbox.data
    answers = data.y, compiled_by_deap(individual, toolbox)
    expected = {
        "balanced_accuracy": metrics.balanced_accuracy_score(*answers, sample_weight=data.weights),
        "macro_f1": metrics.f1_score(*answers, average="macro", sample_weight=data.weights),
        "costs": -np.average(costs[answers], weights=data.weights),
    }
    assert toolbox.evaluate(individual) == pytest.approx((expected[name],))


@given(SEEDS, st.integers(1, 5), st.integers(1, 3))
def test_operators_keep_trees_well_typed_and_within_depth(seed, max_depth, terms):
    toolbox = random_toolbox(seed, max_depth=max_depth, features_per_split=terms)
    first, second = toolbox.population(2)
    for _ in range(30):
        first, second = toolbox.mate(*toolbox.mutate_subtree(first), *toolbox.mutate_point(second))
        assert (depths(first) <= (max_depth, 2)).all() and (depths(second) <= (max_depth, 2)).all()


@given(SEEDS, st.integers(1, 4))
def test_compiled_generations_keep_trees_well_typed_and_within_depth(seed, max_depth):
    toolbox = random_toolbox(seed, max_depth=max_depth, crossover_probability=0.5, margin_iterations=0)
    for individual in gpdt.evolve(toolbox, population_size=21, generations=15, random_state=seed).population:
        assert (depths(individual) <= (max_depth, 2)).all()


def test_the_first_generation_is_ramped_half_and_half():
    population = random_toolbox(0, init_depth=3).population(900)
    shares = np.bincount([depths(individual)[0] for individual in population]) / 900
    n_full = sum(str(individual).count("split") == 7 for individual in population)
    assert shares[0] == 0 and len(shares) == 4 and shares[1:].min() > 0.2
    assert 120 < n_full < 190  # a half of the third that aims at depth 3
    assert {"add", "sub", "mul", "div"} <= {node.name for individual in population for node in individual}


@given(SEEDS)
def test_point_mutation_changes_at_most_one_node_and_leaves_the_parent(seed):
    toolbox = random_toolbox(seed)
    parent = weathered(toolbox)
    before = str(parent)
    (child,) = toolbox.mutate_point(toolbox.clone(parent))
    assert str(parent) == before
    assert (
        sum(
            a is not b and (a.arity or a.value) != (b.arity or b.value)
            for a, b in zip(parent, child, strict=True)
        )
        <= 1
    )


@pytest.mark.parametrize(
    ("operator", "a", "b", "folded"), [("div", 3, 0, 1), ("div", 1, 1e-320, 1e100), ("sub", 3, 1, 2)]
)
def test_constants_fold_to_finite_numbers(operator, a, b, folded):
    toolbox = random_toolbox(0)
    individual = toolbox.from_tree(gpdt.Tree.split([(0, 1.0)], 0.0, *[gpdt.Tree.leaf(0, 2)] * 2))
    individual[slice(6, 7)] = [toolbox.pset.mapping[operator], constant(a), constant(b)]
    assert toolbox.to_tree(individual).bias[0] == folded


@given(SEEDS)
def test_an_individual_survives_pickle_and_the_way_through_tree(seed):
    toolbox = random_toolbox(seed)
    individual = weathered(toolbox)
    individual.fitness.values = toolbox.evaluate(individual)
    copy = pickle.loads(pickle.dumps(individual))
    assert str(copy) == str(individual) and copy.fitness == individual.fitness
    assert toolbox.to_tree(toolbox.from_tree(toolbox.to_tree(copy))) == toolbox.to_tree(individual)


@given(st.integers(0, 2**63 - 1), st.integers(-2, 10**6), st.integers(0, 12), st.integers(0, 1000))
def test_compiled_seeds_equal_pythons(seed, slot, alias, call):
    assert seeds.call_seed(seed, slot, alias, call) == seeds.alias_seed(seeds.derive(seed, slot), alias, call)


@settings(max_examples=12)
@given(SEEDS, st.sampled_from([40, 2500]), st.integers(1, 3), st.sampled_from([2, 3, 25]))
def test_many_generations_in_one_kernel_equal_one_at_a_time(seed, n_rows, terms, size):
    """Ninety generations fill more than one store."""
    courses = []
    for is_wrapped in (False, True):
        toolbox = random_toolbox(seed, n_rows, features_per_split=terms, margin_iterations=0)
        if is_wrapped:
            toolbox.register("select", lambda trees, k, select=toolbox.select: select(trees, k))
        assert toolbox.stages().has_long_epochs != is_wrapped
        result = gpdt.evolve(toolbox, population_size=size, generations=90, random_state=seed)
        courses.append((str(result.best), list(result.logbook), list(map(str, result.population))))
    assert courses[0] == courses[1]
