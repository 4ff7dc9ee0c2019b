"""DEAP's own operators, generators, algorithms and records, on gpdt's grammar."""

import multiprocessing
import operator
import random
import warnings
from functools import partial

import numpy as np
import pytest
from deap import algorithms, gp, tools
from test_toolbox import course, wrap

import gpdt
from gpdt.operators import Feature, Individual

SETTINGS = {"crossover_probability": 0.5, "max_depth": 4, "margin_iterations": 0}


@pytest.fixture(params=["closed", "open"])
def new_toolbox(load, request):
    def new_toolbox():
        toolbox = gpdt.make_toolbox(*load("iris"), **SETTINGS)
        if request.param == "open":
            toolbox.pset.addPrimitive(np.hypot, [Feature, Feature], Feature)
        return toolbox

    return new_toolbox


@pytest.fixture
def toolbox(load):
    return gpdt.make_toolbox(*load("iris"), **SETTINGS)


def generating(generate):
    def register(t):
        t.register("individual", tools.initIterate, Individual, partial(generate, t.pset, 0, 4))
        t.register("population", tools.initRepeat, list, t.individual)
        t.register("expr", generate, min_=0, max_=2)

    return register


def limit(t):
    for alias in ("mate", "mutate"):
        t.decorate(alias, gp.staticLimit(operator.attrgetter("height"), 3))


OPERATORS = {
    "genFull": generating(gp.genFull),
    "genGrow": generating(gp.genGrow),
    "genHalfAndHalf": generating(gp.genHalfAndHalf),
    "cxOnePoint": lambda t: t.register("mate", gp.cxOnePoint),
    "cxOnePointLeafBiased": lambda t: t.register("mate", gp.cxOnePointLeafBiased, termpb=0.1),
    "mutUniform": lambda t: t.register("mutate", gp.mutUniform, expr=t.expr, pset=t.pset),
    "mutUniform of genFull": lambda t: t.register(
        "mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=t.pset
    ),
    "mutNodeReplacement": lambda t: t.register("mutate_point", gp.mutNodeReplacement, pset=t.pset),
    "mutEphemeral": lambda t: t.register("mutate", gp.mutEphemeral, mode="one"),
    "mutInsert": lambda t: t.register("mutate_point", gp.mutInsert, pset=t.pset),
    "mutShrink": lambda t: t.register("mutate_point", gp.mutShrink),
    "staticLimit": limit,
    "selTournament": lambda t: t.register("select", tools.selTournament, tournsize=4),
    "selRoulette": lambda t: t.register("select", tools.selRoulette),
    "selStochasticUniversalSampling": lambda t: t.register("select", tools.selStochasticUniversalSampling),
    "selDoubleTournament": lambda t: t.register(
        "select", tools.selDoubleTournament, fitness_size=7, parsimony_size=1.4, fitness_first=True
    ),
    "selRandom and selBest": lambda t: [
        t.register("select", tools.selRandom),
        t.register("survive", tools.selBest),
    ],
    "DeltaPenalty": lambda t: t.decorate("evaluate", tools.DeltaPenalty(lambda tree: len(tree) < 30, 0.0)),
    "ClosestValidPenalty": lambda t: t.decorate(
        "evaluate", tools.ClosestValidPenalty(lambda tree: len(tree) < 30, lambda tree: t.individual(), 0.0)
    ),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_changes_the_run_repeatably_and_improves_it(new_toolbox, name):
    OPERATORS[name](toolbox := new_toolbox())
    state, data = random.getstate(), toolbox.data
    assert course(toolbox) == course(toolbox) != course(new_toolbox())
    assert random.getstate() == state
    result = gpdt.evolve(toolbox, population_size=60, generations=10, random_state=0)
    assert result.logbook[-1]["mean"] > result.logbook[0]["mean"] + 0.05
    for individual in result.population[::4]:
        assert toolbox.to_tree(individual).depth <= 4
        compiled = gp.compile(individual, toolbox.pset)(*data.X.T)
        assert (compiled == toolbox.predict(individual)).all()
        if "Penalty" not in name:
            assert individual.fitness.values[0] == pytest.approx(
                np.average(compiled == data.y, 0, data.weights)
            )


@pytest.mark.parametrize("alias", ["mutate", "mate", "evaluate"])
def test_generated_trees_breed_alike_packed_and_as_individuals(new_toolbox, alias):
    """They have the terminals that only DEAP's generators draw: whole splits, and lone leaves."""
    plain, wrapped = new_toolbox(), new_toolbox()
    for each in (plain, wrapped):
        each.register("individual", tools.initIterate, Individual, partial(gp.genGrow, each.pset, 0, 2))
        each.register("select", tools.selRandom)
    wrap(wrapped, alias)
    assert course(plain) == course(wrapped)


def test_static_limit_holds(toolbox):
    toolbox.register("individual", tools.initIterate, Individual, partial(gp.genFull, toolbox.pset, 2, 2))
    limit(toolbox)
    population = gpdt.evolve(toolbox, population_size=60, generations=15, random_state=0).population
    assert max(tree.height for tree in population) == 3


@pytest.mark.parametrize(
    "survive",
    [tools.selNSGA2, tools.selSPEA2, tools.selNSGA3WithMemory(tools.uniform_reference_points(2, 8))],
)
def test_selection_by_several_objectives(toolbox, survive):
    gpdt.trade_off_size(toolbox)
    toolbox.register("survive", survive)
    toolbox.register("select", tools.selTournamentDCD)
    front = tools.ParetoFront()
    result = gpdt.evolve(toolbox, population_size=24, generations=8, halloffame=front, random_state=0)
    assert len(result.population) == 24 and result.logbook[-1]["mean"] > result.logbook[0]["mean"] + 0.1
    assert front[0].fitness == result.best.fitness


@pytest.mark.parametrize(
    "select",
    [tools.selLexicase, partial(tools.selEpsilonLexicase, epsilon=0.1), tools.selAutomaticEpsilonLexicase],
)
@pytest.mark.parametrize(("sign", "rows"), [(1, slice(None)), (-1, slice(None, None, 5))])
def test_under_lexicase_selection_the_best_tree_is_that_of_the_best_mean(toolbox, select, sign, rows):
    y, hall, means = (
        toolbox.data.y[rows],
        tools.HallOfFame(1),
        tools.Statistics(lambda t: np.mean(t.fitness.values)),
    )
    toolbox.fitness_weights = (sign,) * len(y)
    toolbox.register("evaluate", lambda tree: tuple(1.0 * ((toolbox.predict(tree)[rows] == y) == (sign > 0))))
    toolbox.register("select", select)
    means.register("top", max if sign > 0 else min)
    means.register("average", np.mean)
    result = gpdt.evolve(
        toolbox, population_size=12, generations=4, stats=means, halloffame=hall, random_state=0
    )
    best, top, mean, average = result.logbook.select("best", "top", "mean", "average")
    assert best == pytest.approx(top) and mean == pytest.approx(average)
    assert best == sorted(best, reverse=sign < 0)
    assert np.mean(result.best.fitness.values) == np.mean(hall[0].fitness.values) == pytest.approx(best[-1])
    assert result.to_model().front_ == []


@pytest.mark.parametrize("islands", [1, 3])
def test_statistics_and_a_hall_of_fame_see_every_generation_and_change_nothing(toolbox, islands, tmp_path):
    stats = tools.MultiStatistics(
        fitness=tools.Statistics(lambda t: t.fitness.values), size=tools.Statistics(len)
    )
    stats.register("max", np.max)
    hall, spread = tools.HallOfFame(3), {"islands": islands, "migration_interval": 4}
    options = {"population_size": 30, "stats": stats, "halloffame": hall, "random_state": 3}
    control = gpdt.RunControl(checkpoint=tmp_path / "run", **spread)
    gpdt.evolve(toolbox, generations=2, control=control, **options)
    result = gpdt.evolve(toolbox, generations=6, control=control, **options)
    assert (result.tree, list(result.logbook)) == course(toolbox, control=gpdt.RunControl(**spread))[:2]
    assert result.logbook.chapters["fitness"].select("max") == result.logbook.select("best")
    assert result.logbook.chapters["size"][-1]["max"] == max(map(len, result.population))
    assert len(hall) == 3 and hall[0].fitness == result.best.fitness and "size" in str(result.logbook)
    with pytest.raises(ValueError, match="stats must be"):
        gpdt.evolve(toolbox, stats=np.mean)


ALGORITHMS = {
    "eaSimple": lambda trees, t, **records: algorithms.eaSimple(trees, t, 0.3, 0.7, 8, **records),
    "eaMuPlusLambda": lambda trees, t, **records: algorithms.eaMuPlusLambda(
        trees, t, 40, 40, 0.3, 0.7, 8, **records
    ),
    "eaMuCommaLambda": lambda trees, t, **records: algorithms.eaMuCommaLambda(
        trees, t, 20, 60, 0.3, 0.7, 8, **records
    ),
    "harm": lambda trees, t, **records: gp.harm(trees, t, 0.3, 0.7, 8, 0.05, 10, 0.25, 0.9, 80, **records),
}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_deaps_own_loops(new_toolbox, name):
    random.seed(0)
    toolbox, hall, stats = new_toolbox(), tools.HallOfFame(1), tools.Statistics(lambda t: t.fitness.values[0])
    stats.register("best", max)
    _, logbook = ALGORITHMS[name](
        toolbox.population(40), toolbox, stats=stats, halloffame=hall, verbose=False
    )
    assert hall[0].fitness.values == toolbox.evaluate(hall[0]) > (logbook[0]["best"],)


def test_history_migration_and_graph(toolbox):
    history = tools.History()
    toolbox.decorate("mutate", history.decorator)
    toolbox.decorate("mate", history.decorator)
    population = gpdt.evolve(toolbox, population_size=10, generations=3, random_state=0).population
    assert len(history.genealogy_tree) == 30 and any(history.genealogy_tree.values())
    demes, best = [population[:5], population[5:]], tools.selBest(population[:5], 1)[0]
    tools.migRing(demes, 1, tools.selBest, tools.selWorst)
    assert any(tree is best for tree in demes[1]) and len(gp.graph(best)[1]) == len(best) - 1


def test_a_pools_map_gives_the_same_tree(new_toolbox):
    toolbox = new_toolbox()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        toolbox.register("map", pool.map)
        assert course(toolbox) == course(new_toolbox())


@pytest.mark.parametrize("select", [tools.selRoulette, tools.selStochasticUniversalSampling])
@pytest.mark.parametrize("word", ["minimised", "negative"])
def test_shares_of_a_minimised_or_negative_fitness_are_warned_of(toolbox, select, word):
    toolbox.fitness_weights = (-1.0 if word == "minimised" else 1.0,)
    toolbox.register("evaluate", lambda tree: (len(tree) if word == "minimised" else -len(tree),))
    toolbox.register("select", select)
    with (
        pytest.raises(UserWarning, match=f"{select.__name__}.*{word}"),
        warnings.catch_warnings(action="error"),
    ):
        course(toolbox)
