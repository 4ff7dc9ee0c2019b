"""Users' pickles from release 0.1.0 open. The files are as it wrote them, on Iris: never write them again."""

import pickle
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import gpdt


def unpickle(name):
    return pickle.loads(
        (Path(__file__).parent / "stored" / "objects-26db035" / f"{name}.pickle").read_bytes()
    )


def test_every_public_class_and_function_is_found():
    names = unpickle("names")
    assert len(names) == 62
    assert names == {name: attrgetter(name)(gpdt) for name in names}
    assert [
        name for name, each in unpickle("partials").items() if each.func is not names[f"operators.{name}"]
    ] == []


@pytest.mark.parametrize("parameter", ["control", "trade_off_size", "seed_with"])
def test_a_model_with_objects_among_its_parameters_predicts_and_fits_as_it_did(load, parameter):
    X, y = load("iris")
    model, probabilities = unpickle("models")[parameter]
    assert np.array_equal(model.predict_proba(X), probabilities)
    assert np.array_equal(clone(model).fit(X, y).predict_proba(X), probabilities)


def test_the_parts_of_the_toolkit(load):
    X, y = load("iris")
    parts, toolbox = unpickle("parts"), gpdt.make_toolbox(X, y)
    assert np.array_equal(parts["tree"].predict(parts["data"].X), parts["predicted"])
    assert gpdt.margin.discriminants(parts["tree"]) == parts["discriminants"]
    assert parts["control"] == gpdt.RunControl(patience=3)
    assert np.array_equal(parts["encoder"].transform(X), X)
    individual = parts["individual"]
    assert str(individual) == parts["text"]
    assert np.array_equal(toolbox.predict(individual), parts["answers"])
    assert toolbox.evaluate(individual) == pytest.approx(individual.fitness.values)
    assert isinstance(toolbox.mutate(toolbox.clone(individual))[0], gpdt.operators.Individual)


def test_a_result_of_evolve_is_whole_and_can_be_continued(load):
    result, parts = unpickle("result"), unpickle("parts")
    assert (result.tree, str(result.best), list(result.logbook)) == (
        parts["tree"],
        parts["text"],
        parts["logbook"],
    )
    assert list(map(str, result.population)) == parts["population"]
    toolbox = gpdt.make_toolbox(*load("iris"), margin_iterations=50)
    later = gpdt.evolve(toolbox, population_size=12, generations=8, start=result, random_state=0)
    assert str(later.best) == parts["later"]
