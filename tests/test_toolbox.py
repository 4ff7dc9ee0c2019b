"""Replacing aliases."""

import os
import subprocess
import sys

import numpy as np
import pytest
from deap import base, gp

import gpdt
from gpdt.loop.seeds import ALIASES
from gpdt.operators import Node, constant

SMALL = {"population_size": 30, "generations": 6}


@pytest.fixture
def new_toolbox(load):
    return lambda **settings: gpdt.make_toolbox(*load("iris"), margin_iterations=200, **settings)


def course(toolbox, **options):
    result = gpdt.evolve(toolbox, **{**SMALL, "random_state": 3, **options})
    return result.tree, list(result.logbook), [str(individual) for individual in result.population]


def wrap(toolbox, alias):
    """Register a pass-through, and return the list that counts its calls."""
    function, calls = getattr(toolbox, alias), []

    def passed_through(*arguments, **keywords):
        calls.append(alias)
        return function(*arguments, **keywords)

    toolbox.register(alias, passed_through)
    return calls


@pytest.mark.filterwarnings("ignore:toolbox.mate was replaced")
@pytest.mark.parametrize("crossover", [0.0, 0.4])
@pytest.mark.parametrize("aliases", [*[[alias] for alias in ALIASES], list(ALIASES)], ids="+".join)
def test_a_pass_through_is_called_and_changes_nothing(new_toolbox, aliases, crossover):
    toolbox = new_toolbox(crossover_probability=crossover, max_depth=3)
    calls = {alias: wrap(toolbox, alias) for alias in aliases}
    assert course(toolbox) == course(new_toolbox(crossover_probability=crossover, max_depth=3))
    assert all(bool(made) == (alias != "mate" or crossover > 0) for alias, made in calls.items())


def test_thread_safe_aliases_give_the_same_tree_in_threads(new_toolbox):
    toolbox = new_toolbox(crossover_probability=0.4)
    for alias in ("individual", "mutate", "mate", "evaluate"):
        wrap(toolbox, alias)
        getattr(toolbox, alias).func.is_thread_safe = True
    assert course(toolbox, n_jobs=2) == course(new_toolbox(crossover_probability=0.4))


def test_one_seed_gives_one_tree_in_every_process():
    script = """
from deap import gp
from sklearn.datasets import load_iris
import gpdt
toolbox = gpdt.make_toolbox(*load_iris(return_X_y=True), crossover_probability=0.8)
toolbox.register("mate", gp.cxOnePoint)
print(gpdt.evolve(toolbox, population_size=30, generations=5, random_state=1).best)
"""
    environments = [{**os.environ, "PYTHONHASHSEED": seed} for seed in "12"]
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=each) for each in environments
    )
    assert first == second and first.startswith(b"root(")


def test_the_best_tree_is_never_lost_and_the_smaller_wins_a_tie(new_toolbox):
    toolbox = new_toolbox()
    result = gpdt.evolve(toolbox, population_size=10, generations=40, random_state=0)
    best = result.logbook.select("best")
    assert best == sorted(best) and len(result.population) == 10
    small, large = min(result.population, key=len), max(result.population, key=len)
    small.fitness.values = large.fitness.values = (1.0,)
    assert len(small) < len(large)
    assert toolbox.select([large, small], 1, tournament_size=50) == [small]
    assert toolbox.survive([large, small], [large, large])[-1] is small


def test_a_fitness_to_minimise(new_toolbox):
    toolbox = new_toolbox()
    toolbox.fitness_weights = (-1.0,)
    toolbox.register("evaluate", lambda tree: (np.mean(toolbox.predict(tree) != toolbox.data.y),))
    assert (
        gpdt.evolve(toolbox, population_size=60, generations=10, random_state=0).best.fitness.values[0] < 0.2
    )


def misplaced_number(individual):
    list.__setitem__(individual, -1, constant(0.5))
    return individual


@pytest.mark.parametrize(
    ("alias", "function", "words"),
    [
        ("mutate", lambda tree: (misplaced_number(tree),), "ill-typed"),
        ("mutate", lambda tree: tree, r"\(individual,\)"),
        ("mutate", lambda tree: (tree[:-1],), "ends too soon"),
        ("mutate", lambda tree: ([],), "ends too soon"),
        ("mutate", lambda tree: ([*tree[:-1], gp.Terminal(7, False, Node)],), "cannot be 7"),
        ("mutate", lambda tree: ([*tree[:-1], "setosa"],), "ill-typed"),
        ("mutate_point", lambda tree: (misplaced_number(tree),), "ill-typed"),
        ("mutate_subtree", lambda tree: None, r"\(individual,\)"),
        ("mate", lambda a, b: (a, misplaced_number(b)), "ill-typed"),
        ("expr", lambda pset, type_: [constant(float("nan"))], "ill-typed"),
        ("individual", lambda: [constant(1)], "ill-typed"),
        ("population", lambda n: [], "at least one"),
        ("clone", lambda tree: tree[1:], "ill-typed"),
        ("select", lambda trees, k: [1] * k, "ill-typed"),
        ("survive", lambda parents, children: None, "list"),
        ("evaluate", lambda tree: (float("nan"),), "NaN"),
        ("evaluate", lambda tree: 0.5, "tuple"),
        ("map", lambda function, trees: [], "0 results"),
        ("post_evolution", lambda tree, data: None, "Tree"),
    ],
)
def test_a_faulty_alias_is_named(new_toolbox, alias, function, words):
    toolbox = new_toolbox(crossover_probability=0.3)
    toolbox.register(alias, function)
    with pytest.raises((TypeError, ValueError), match=rf"toolbox\.{alias} .*{words}"):
        course(toolbox)


def test_configure_reaches_the_estimators_search(load):
    def configure(toolbox):
        toolbox.register("evaluate", lambda tree: (np.mean(toolbox.predict(tree) == 2),))

    X, y = load("iris")
    model = gpdt.GPDTClassifier(**SMALL, configure=configure, prune_lambda=None, random_state=0).fit(X, y)
    assert set(model.predict(X)) == {model.classes_[2]}


def test_the_hook_reports_each_step(load):
    X, y = load("pima")
    model = gpdt.GPDTClassifier(population_size=300, generations=40, prune_lambda=0.2, random_state=0).fit(
        X, y
    )
    evolved, simplified, widened, pruned = model.steps_
    assert [step["step"] for step in model.steps_] == ["evolved", "simplified", "widened", "pruned"]
    assert model.logbook_[-1]["best"] == pytest.approx(evolved["accuracy"])
    assert evolved["accuracy"] == simplified["accuracy"] <= widened["accuracy"]
    assert widened["margin"] > simplified["margin"]
    assert evolved["leaves"] >= simplified["leaves"] > pruned["leaves"] == model.get_n_leaves()
    assert pruned["accuracy"] == pytest.approx(model.score(X, y))


def test_a_printed_tree_is_read_back(new_toolbox):
    toolbox = new_toolbox()
    for tree in toolbox.population(20):
        assert toolbox.to_tree(gp.PrimitiveTree.from_string(str(tree), toolbox.pset)) == toolbox.to_tree(tree)


@pytest.mark.parametrize(
    ("alias", "other", "reason"),
    [
        ("mate", {}, "crossover_probability is 0"),
        ("mutate_point", {"mutate": lambda tree: (tree,)}, "toolbox.mutate did not call it"),
        ("expr", {"mutate_subtree": gp.mutShrink}, "toolbox.mutate did not call it"),
    ],
)
def test_a_replaced_alias_that_is_never_called_is_warned_of(new_toolbox, alias, other, reason):
    wrap(toolbox := new_toolbox(), alias)
    for name, function in other.items():
        toolbox.register(name, function)
    with pytest.warns(UserWarning, match=f"toolbox.{alias} was replaced.*{reason}"):
        course(toolbox)


def test_a_result_becomes_the_model_that_the_estimator_fits(load, tmp_path):
    X, y = load("vehicle")
    options = {"fitness": "macro_f1", "margin_iterations": 200, "prune_lambda": 0.05}
    model = gpdt.evolve(gpdt.make_toolbox(X, y, **options), **SMALL, random_state=1).to_model()
    fitted = gpdt.GPDTClassifier(**options, **SMALL, random_state=1).fit(X, y)
    assert model.get_params() == fitted.get_params() and set(vars(model)) == set(vars(fitted))
    gpdt.save(model, tmp_path / "model.json")
    assert gpdt.export_text(gpdt.load(tmp_path / "model.json")) == gpdt.export_text(fitted)


def test_a_class_of_no_weight_changes_no_split(load):
    X, y = load("iris")
    options = {
        "fitness": [[0, 1, 1], [1, 0, 1], [1, 3, 0]],
        "margin_iterations": 50,
        "random_state": 0,
        **SMALL,
    }
    weighted = gpdt.GPDTClassifier(**options).fit(X, y, y != y[0])
    without = gpdt.GPDTClassifier(**options | {"fitness": [[0, 1], [3, 0]]}).fit(X[50:], y[50:])
    assert np.array_equal(weighted.predict_proba(X), np.c_[np.zeros(150), without.predict_proba(X)])


def test_an_edit_labels_the_leaves_for_the_fitness(load):
    X, y = load("pima")
    model = gpdt.GPDTClassifier(fitness=[[0, 1], [2.5, 0]], **SMALL, prune_lambda=None, random_state=0).fit(
        X, y
    )
    assert set(model.without_split(0, X, y).predict(X)) == {model.classes_[1]}


def test_an_unused_alias_may_be_unregistered(new_toolbox):
    toolbox = new_toolbox()
    toolbox.unregister("mate")
    assert course(toolbox) == course(new_toolbox())


def test_changes_that_could_not_take_effect_are_refused(new_toolbox):
    toolbox = new_toolbox()
    with pytest.raises(AttributeError, match="data"):
        toolbox.data = toolbox.data
    with pytest.raises(TypeError, match="make_toolbox has no setting 'depth'"):
        new_toolbox(depth=3)
    toolbox.register("select", gpdt.operators.select_tournament, tournament_size=3, tournsize=3)
    with pytest.raises(TypeError, match=r"toolbox\.select has no argument 'tournsize'"):
        course(toolbox)


def test_individuals_with_other_fitness_weights_are_refused(new_toolbox):
    class Minimised(gp.PrimitiveTree):
        fitness = type("Fitness", (base.Fitness,), {"weights": (-1.0,)})()

    toolbox = new_toolbox()
    toolbox.register("individual", lambda stock=toolbox.individual: Minimised(stock()))
    with pytest.raises(ValueError, match=r"toolbox\.fitness_weights is \(1\.0,\)"):
        course(toolbox)
