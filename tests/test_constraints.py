"""Depth, the size of leaves, monotonicity and the user's first splits hold, at every size."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import passengers

import gpdt

X, Y = passengers(1000)
QUICK = {"population_size": 2, "generations": 2, "teacher": None, "random_state": 0}


def fit(X=X, y=Y, **settings):
    return gpdt.CompactTreeClassifier(**QUICK | settings).fit(X, y)


def all_sizes(model):
    return [model, *(model.with_leaves(entry["tree"].n_leaves) for entry in model.smaller_trees_)]


@pytest.mark.parametrize(
    ("settings", "depth", "rows"),
    [
        ({}, 6, 10),
        ({"max_depth": 2}, 2, 10),
        ({"min_samples_leaf": 90, "teacher": "auto"}, 6, 90),
        ({"min_samples_leaf": 0.15, "max_samples": 200}, 6, 150),
    ],
    ids=str,
)
def test_depth_and_the_size_of_leaves(settings, depth, rows):
    models = all_sizes(fit(**settings))
    assert models[0].get_n_leaves() > 2
    for model in models:
        assert model.get_depth() <= depth and np.unique(model.apply(X), return_counts=True)[1].min() >= rows


def test_without_a_limit_a_tree_may_be_a_chain():
    rows = np.random.default_rng(0).random((4000, 9))
    labels = (rows > 0.9).any(axis=1)
    assert (fit(rows, labels).get_depth(), fit(rows, labels, max_depth=None).get_depth()) == (7, 9)


def test_few_rows_get_shorter_rules_without_a_teacher_but_may_edit_longer_ones(recwarn):
    rows = np.random.default_rng(0).random((4000, 9))
    labels = (rows > 0.9).any(axis=1)
    assert fit(rows[:1900], labels[:1900]).get_depth() == 6
    assert fit(rows, labels).recounted(rows[:1900], labels[:1900]).get_depth() == 7
    assert not recwarn.list


def test_only_an_edit_that_deepens_a_tree_is_warned_of_its_depth(recwarn):
    rows = pd.DataFrame(np.random.default_rng(0).random((4000, 9)), columns=list("abcdefghi"))
    labels = (rows > 0.9).any(axis=1)
    model = fit(rows, labels, max_leaves=32).with_leaves(8)
    assert model.recounted(rows, labels).get_depth() == 7 and not recwarn.list
    deepest = np.bincount(model.apply(rows)).argmax()
    with pytest.warns(UserWarning, match="8 deep, and max_depth is 7"):
        model.set_params(max_leaves=16).with_split(int(deepest), "a > 0.5", rows, labels)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 100),
    kind=st.sampled_from(["classes", "squared_error", "absolute_error", "poisson"]),
    features_per_leaf=st.sampled_from([0, 2]),
    primitives=st.sampled_from([None, ["ratio", "product", "difference", "log"]]),
)
def test_monotonicity_holds_for_any_row(seed, kind, features_per_leaf, primitives):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0.2, 6, (600, 3)), columns=["up", "down", "free"])
    signal = (
        table["up"] / table["down"].clip(1)
        + np.sin(2 * table["up"])
        + np.cos(table["down"] * table["free"])
        + 2
    )
    table, y = table.mask(rng.random(table.shape) < 0.05), rng.poisson(signal)
    settings = QUICK | {"features_per_leaf": features_per_leaf, "primitives": primitives, "max_leaves": 8}
    model = gpdt.CompactTreeClassifier() if kind == "classes" else gpdt.CompactTreeRegressor(fitness=kind)
    model.set_params(**settings, monotonic_cst={"up": 1, "down": -1}).fit(
        table, y > 3 if kind == "classes" else y
    )
    rows = pd.DataFrame(rng.normal(2, 5, (2000, 3)).round(1), columns=table.columns).mask(
        rng.random((2000, 3)) < 0.1
    )
    moved = rows + rng.exponential(1, rows.shape) * [1, -1, 0] * (rng.random(rows.shape) < 0.7)
    changes = [
        each.predict_proba(moved)[:, 1] - each.predict_proba(rows)[:, 1]
        if kind == "classes"
        else each.predict(moved) - each.predict(rows)
        for each in all_sizes(model)
    ]
    assert np.min(changes) >= -1e-12 and changes[0].max() > 0


def test_first_splits_come_first_at_every_size():
    model = fit(
        first_splits=["age < 18", "port in ['Cork', 'Dover']", "fare is missing or fare > 60"], max_leaves=10
    )
    is_young, is_listed = X["age"] < 18, X["port"].isin(["Cork", "Dover"])
    groups = np.select([is_young, is_listed, X["fare"] > 60], [0, 1, 2], 3)
    assert model.get_n_leaves() > 4 == model.with_leaves(4).get_n_leaves()
    for each in all_sizes(model):
        assert pd.Series(groups).groupby(each.apply(X)).nunique().max() == 1
        assert "age < 18" in gpdt.export_text(each)
    with pytest.raises(ValueError, match="first_splits"):
        model.with_leaves(3)


def test_a_first_split_that_no_row_meets_is_kept_with_a_warning():
    with pytest.warns(UserWarning, match="all the training rows one way"):
        model = fit(first_splits=["age > 200"])
    assert model.apply(X.assign(age=201.0))[0] not in model.apply(X) and model.score(X, Y) > 0.8


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"monotonic_cst": {"wage": 1}}, "'wage'"),
        ({"monotonic_cst": {"age": 2}}, "monotonic_cst.'age'"),
        ({"monotonic_cst": {"port": 1}}, "'port'.*no order"),
        ({"monotonic_cst": [1, 0]}, "5 entries"),
        ({"first_splits": ["age <"]}, "cannot be parsed"),
        ({"first_splits": ["port is Oslo"]}, "Oslo"),
        ({"first_splits": ["age < 18", "fare > 9"], "max_leaves": 2}, "max_leaves is 2"),
        ({"first_splits": ["age < 18", "fare > 9"], "max_depth": 1}, "max_depth is 1"),
        ({"first_splits": ["age < 3"], "min_samples_leaf": 100}, "min_samples_leaf is 100"),
        (
            {"first_splits": ["age + fare > 50"], "monotonic_cst": {"age": -1, "fare": 1}},
            "against each other",
        ),
    ],
    ids=str,
)
def test_constraints_that_cannot_be_met_are_named(settings, words):
    with pytest.raises(ValueError, match=words):
        fit(**settings)


def test_monotonicity_needs_two_classes(load):
    with pytest.raises(ValueError, match="two classes"):
        fit(*load("iris"), monotonic_cst=[1, 0, 0, 0])


@pytest.mark.parametrize(
    ("settings", "condition", "words"),
    [
        ({"monotonic_cst": {"age": 1}}, "age <= 40", "monotonic_cst"),
        ({"min_samples_leaf": 100}, "age <= 2", "min_samples_leaf is 100"),
        ({"first_splits": ["fare > 20"]}, "fare > 30", "first_splits"),
    ],
)
def test_an_edit_that_breaks_a_constraint_says_so(settings, condition, words):
    with pytest.warns(UserWarning, match=words):
        fit(max_leaves=2, **settings).with_split(0, condition, X, Y)


@pytest.mark.parametrize("features_per_leaf", [0, 1])
def test_a_policy_fixes_its_answer_at_every_size_and_through_edits(features_per_leaf):
    is_child = X["age"] < 17.5
    policy = {"age < 17.5": "no", "crew is True": None}
    model = fit(first_splits=policy, features_per_leaf=features_per_leaf, teacher="auto", min_samples_leaf=1)
    assert (Y[is_child] == "yes").mean() > 0.5
    for each in (model, model.with_leaves(3), model.recounted(X, Y.mask(is_child, "yes"))):
        assert (each.predict_proba(X[is_child]) == [1, 0]).all() and len(set(each.apply(X[is_child]))) == 1
    with pytest.raises(ValueError, match="first_splits answers 'age < 9' with 'maybe'"):
        model.set_params(first_splits={"age < 9": "maybe"}).fit(X, Y)
