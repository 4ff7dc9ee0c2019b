"""What all the classifiers promise."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
from samples import passengers
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpdt

MODELS = {
    "gp": gpdt.GPDTClassifier(population_size=200, generations=15, margin_iterations=300, random_state=0),
    "compact": gpdt.CompactTreeClassifier(
        max_leaves=6, population_size=2, generations=1, teacher=None, random_state=0
    ),
    "rtree": gpdt.PrunedTreeClassifier(random_state=0),
    "c45": gpdt.C45Classifier(),
}
STEP = np.arange(60.0)[:, None], np.arange(60) >= 25


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


QUICK_REGRESSOR = {
    "max_leaves": 6,
    "population_size": 2,
    "generations": 1,
    "teacher": None,
    "random_state": 0,
}


@parametrize_with_checks([*MODELS.values(), gpdt.CompactTreeRegressor(**QUICK_REGRESSOR)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_a_grid_search_and_a_pickle(model, load):
    X, y = load("iris")
    pipeline = make_pipeline(StandardScaler(), model)
    grid = {f"{pipeline.steps[-1][0]}__class_weight": [None, "balanced"]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, y)
    assert search.best_score_ > 0.85
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


def test_boosting_can_use_it(model, load):
    X, y = load("iris")
    assert AdaBoostClassifier(model, n_estimators=2, random_state=0).fit(X, y).score(X, y) > 0.9


def test_a_table_with_missing_values_and_categories_goes_straight_in(model):
    X, y = passengers(600)
    model.fit(X[:400], y[:400])
    probabilities = model.predict_proba(X)
    assert model.score(X[400:], y[400:]) > 0.65
    assert np.array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X))
    assert np.allclose(probabilities.sum(axis=1), 1) and probabilities.min() > 0
    assert model.feature_importances_.shape == (5,) and model.feature_importances_.sum() == pytest.approx(1)
    assert model.predict(X.assign(port="Atlantis")).shape == (600,)


def test_of_two_categories_the_commoner_stands_in_for_an_unknown_one(model):
    X = pd.DataFrame({"kind": ["a"] * 20 + ["b"] * 40})
    assert model.fit(X, X["kind"]).predict(pd.DataFrame({"kind": ["a", "c", None]})).tolist() == [
        "a",
        "b",
        "b",
    ]


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-7, 10**12],
        ["no", "yes"],
        [1.0, 2.0],
        pd.Categorical(["b", "a"]),
        pd.array([3, 4], "Int64"),
        np.array([1, "one"], object),
    ],
    ids=str,
)
def test_labels_of_any_type_come_back_as_they_were(model, labels):
    X, step = STEP
    y = pd.Series(labels).take(step.astype(int))
    assert model.fit(X, y).predict(X).tolist() == y.tolist()


def test_the_order_of_rows_and_the_writing_of_repeats_do_not_matter(model):
    X, y = passengers(150)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    repeats = np.random.default_rng(1).permutation(np.repeat(np.arange(len(y)), weights))
    assert clone(model).fit(X, y, weights).tree_ == model.fit(X.iloc[repeats], y.iloc[repeats]).tree_


def test_class_weights_move_the_answers(model, load):
    X, y = load("pima")
    rare = y.value_counts().idxmin()
    plain, weighted = (clone(model).set_params(class_weight=each).fit(X, y) for each in (None, {rare: 6}))
    assert np.mean(weighted.predict(X) == rare) > np.mean(plain.predict(X) == rare)
    assert weighted.tree_.counts[0].sum() == len(y)


@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 0), (1e-300, 0), (1e300, 0), (1, 1e15), (-1e-9, 1), (1e-320, 0)], ids=str
)
def test_one_feature_of_any_magnitude(model, scale, shift):
    X, y = STEP
    assert model.fit(X * scale + shift, y).score(X * scale + shift, y) == 1


def test_the_widest_range_of_floats(model):
    X, y = STEP
    assert model.fit((X - 30) * 5.9e306, y).score((X - 30) * 5.9e306, y) == 1


def test_constant_and_empty_columns_are_left_unused(model):
    x, y = STEP
    X = pd.DataFrame({"same": 3.0, "empty": np.nan, "x": x[:, 0], "word": "a", "nothing": None})
    assert model.fit(X, y).score(X, y) == 1
    assert model.feature_importances_.tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("X", "y", "answer"),
    [(STEP[0], ["only"] * 60, "only"), ([[1.0]], [7], 7), (np.ones((9, 2)), [0] * 3 + [1] * 6, 1)],
    ids=["one class", "one row", "nothing varies"],
)
def test_where_there_is_nothing_to_split_one_leaf_answers(model, X, y, answer):
    assert set(model.fit(X, y).predict(X)) == {answer}
    assert model.get_n_leaves() == 1 and not model.feature_importances_.any()


def test_a_class_of_one_row(model):
    X, y = STEP
    y = np.append(y[:-1], 2)
    assert model.fit(X, y).score(X, y) > 0.95 and model.classes_.tolist() == [0, 1, 2]


def test_the_callers_arrays_and_global_random_state_are_left_as_they_were(model):
    rng = np.random.default_rng(0)
    arrays = np.asfortranarray(rng.random((50, 2))), np.arange(50) % 2, rng.random(50)
    copies, states = (
        [array.copy() for array in arrays],
        pickle.dumps((random.getstate(), np.random.get_state())),  # noqa: NPY002
    )  # noqa: NPY002
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    model.fit(*arrays).predict(arrays[0])
    assert all(map(np.array_equal, arrays, copies))
    assert states == pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


TABLE = pd.DataFrame({"age": [1.0, 2, 3, 4], "size": [4.0, 3, 2, 1]})


@pytest.mark.parametrize(
    ("X", "y", "weights", "words"),
    [
        (TABLE.replace(3, np.inf), [0, 0, 1, 1], None, "'age' holds infinity in row 2"),
        (TABLE[:0], [], None, "empty"),
        (TABLE, [0.5, 0.1, 1, 2], None, "continuous"),
        (TABLE, [0, 1], None, "4 and 2"),
        (TABLE, ["a", None, "b", "b"], None, "row 1"),
        (TABLE, [0, 0, 1, 1], [1, -1, 1, 1], "sample_weight has -1.0 in row 1"),
        (TABLE, [0, 0, 1, 1], [0, 0, 0, 0], "Every sample_weight is zero"),
        (TABLE.set_axis(["a", "a"], axis=1), [0, 0, 1, 1], None, "'a'"),
        (TABLE.assign(size=[1, 2, "big", 4]), [0, 0, 1, 1], None, "'size'.*row 2 has 'big'"),
    ],
)
def test_bad_input_is_named_and_the_last_fit_is_kept(model, X, y, weights, words):
    model.fit(*STEP)
    with pytest.raises(ValueError, match=words):
        model.fit(X, y, weights)
    assert model.score(*STEP) == 1


def test_mismatched_columns_are_named(model):
    model.fit(TABLE, [0, 0, 1, 1])
    with pytest.raises(ValueError, match="size"):
        model.predict(TABLE[["age"]])
    with pytest.raises(ValueError, match="same order"):
        model.predict(TABLE[["size", "age"]])


@pytest.mark.parametrize("value", ["nonsense", -2.5, float("nan")])
def test_every_bad_parameter_is_named(model, value):
    for name in set(model.get_params()) - {"verbose"}:
        with pytest.raises(ValueError, match=name):
            clone(model).set_params(**{name: value}).fit(*STEP)
