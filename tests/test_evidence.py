"""A tree's size follows the evidence: no leaf comes from noise, and no clear effect is left out."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import gpdt
from gpdt import CompactTreeClassifier, CompactTreeRegressor


def draw_events(rng, scores):
    return rng.random(len(scores)) < expit(scores)


def count_sums(tree):
    return sum(len(tree.terms(node)) > 1 for node in tree.splits)


@pytest.mark.parametrize(("n_categories", "teacher"), [(150, "auto"), (30, "auto"), (150, None)])
def test_meaningless_categories_earn_nothing_beside_a_weak_effect(n_categories, teacher):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=3600), "code": rng.integers(n_categories, size=3600).astype(str)})
    y = draw_events(rng, 0.7 * X["x"])
    model = CompactTreeClassifier(teacher=teacher, random_state=0).fit(X[:600], y[:600])
    assert model.feature_importances_[1] < 0.05
    alone = CompactTreeClassifier(teacher=teacher, random_state=0).fit(X[["x"]][:600], y[:600])
    best = roc_auc_score(y[600:], alone.predict_proba(X[["x"]][600:])[:, 1])
    assert roc_auc_score(y[600:], model.predict_proba(X[600:])[:, 1]) > best - 0.01 > 0.6


@pytest.mark.parametrize("risky", [range(1), range(15)], ids=["one stands out", "half differ"])
def test_many_categories_with_a_real_effect_are_kept(risky):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=1500), "code": rng.integers(30, size=1500)})
    is_risky = X["code"].isin(risky)
    y = X["x"] + 2 * is_risky + rng.normal(size=1500)
    model = CompactTreeRegressor(categorical=["code"], random_state=0).fit(X, y)
    errors = y - model.predict(X)
    assert abs(errors[is_risky].mean() - errors[~is_risky].mean()) < 0.7


def test_one_event_among_many_rows_earns_no_leaf():
    X, is_event = np.random.default_rng(0).normal(size=(400, 3)), np.arange(400) == 7
    assert CompactTreeRegressor(fitness="poisson", random_state=0).fit(X, 1.0 * is_event).get_n_leaves() == 1


def test_iris_gets_three_or_four_leaves(load):
    X, y = load("iris")
    model = CompactTreeClassifier(random_state=0).fit(X, y)
    assert model.get_n_leaves() in (3, 4) and model.score(X, y) > 0.96
    assert gpdt.rules(model)["rows"].min() >= 5


@pytest.mark.parametrize("seed", range(1, 6))
def test_no_seed_gives_iris_leaves_for_the_rows_on_a_border(load, seed):
    assert CompactTreeClassifier(random_state=seed).fit(*load("iris")).get_n_leaves() <= 4


@pytest.mark.parametrize("seed", range(4))
def test_a_class_of_two_rows_that_lie_apart_keeps_its_leaf(seed):
    y = (rng := np.random.default_rng(seed)).integers(2, size=100)
    y[:2] = 2
    X = rng.normal(size=(100, 4)) + np.array([[0, 0, 0, 0], [4, 2, 0, 0], [0, 0, 4, 2]])[y]
    assert CompactTreeClassifier(random_state=0).fit(X, y).predict(X[:2]).tolist() == [2, 2]


def test_no_logistic_leaf_is_sure_of_a_rare_event_from_two_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"rate": rng.normal(size=3000), "queries": rng.integers(3, size=3000).astype(float)})
    y = draw_events(rng, X["rate"] * 0.6 - 4).to_numpy()
    X.loc[:29, "queries"], X.loc[:1, "queries"], y[:2] = 4.0, 9.0, True
    for teacher in ("auto", None):
        model = CompactTreeClassifier(features_per_leaf=2, teacher=teacher, random_state=0).fit(X, y)
        assert 0.03 < model.predict_proba(X)[:, 1].max() < 0.5


@pytest.mark.parametrize("kind", [CompactTreeClassifier, CompactTreeRegressor])
@pytest.mark.parametrize("n_rows", [20, 29, 30, 80])
def test_an_exact_staircase_gets_its_four_steps_with_or_without_a_teacher(kind, n_rows):
    X = np.arange(n_rows)[:, None]
    model = kind(random_state=0).fit(X, y := 4 * X[:, 0] // n_rows)
    assert model.get_n_leaves() == 4 and model.score(X, y) > 0.99


def test_without_a_teacher_many_weak_effects_still_match_cart():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(9500, 2)), rng.integers(2, size=(9500, 4))])
    y = draw_events(rng, X @ [0.7, -0.5, 0.5, 0.4, 0.3, 0.0] - 0.6)
    ours, cart = (
        log_loss(y[1500:], model.fit(X[:1500], y[:1500]).predict_proba(X[1500:]))
        for model in (
            CompactTreeClassifier(teacher=None, random_state=0),
            DecisionTreeClassifier(max_leaf_nodes=8, min_samples_leaf=40),
        )
    )
    assert ours < cart + 0.002


@pytest.mark.parametrize("seed", range(3))
def test_no_formula_passes_through_a_few_wild_rows(seed):
    X = (rng := np.random.default_rng(seed)).normal(size=(200, 15))
    y = np.exp(0.6 * X[:, 0] + rng.normal(0, 0.6, 200))
    model = CompactTreeRegressor(features_per_leaf=2, teacher=None, generations=3, random_state=0).fit(X, y)
    leaves, counts = np.unique(model.apply(X), return_counts=True)
    formulas = [model.tree_.linear[leaf] for leaf in leaves]
    assert all(10 * len(each.features) <= count for each, count in zip(formulas, counts, strict=True) if each)


def test_the_default_teacher_beats_none():
    losses = []
    for seed in range(3):
        X, y = make_classification(3250, 10, n_informative=6, flip_y=0.1, random_state=seed)
        models = (CompactTreeClassifier(teacher=each, random_state=0) for each in ("auto", None))
        losses.append(
            [log_loss(y[250:], each.fit(X[:250], y[:250]).predict_proba(X[250:])) for each in models]
        )
    taught, alone = np.mean(losses, axis=0)
    assert taught < alone - 0.02


def test_a_grade_stays_out_of_a_sum_that_gains_little():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"bili": rng.normal(size=1400), "edema": rng.choice([0, 0.5, 1], 1400, p=[0.7, 0.2, 0.1])}
    )
    X["stage"] = rng.integers(1, 5, 1400)
    y = draw_events(rng, X @ [1.0, 1.2, 0.35] - 1.5)
    tree = CompactTreeClassifier(random_state=0).fit(X, y).tree_
    assert tree.n_leaves > 4 and count_sums(tree) <= 1


def test_sums_that_only_a_teacher_pays_for_become_plain_splits_at_every_size():
    X = (rng := np.random.default_rng(0)).normal(size=(1400, 4))
    clear, faint = (
        [CompactTreeClassifier(random_state=seed).fit(X, y) for seed in range(6)]
        for y in (draw_events(rng, X @ [1.5, 1, 0.8, 0.6] - 1), draw_events(rng, X @ [1, 0.4, 0.3, 0.3] - 3))
    )
    assert max(model.get_n_leaves() for model in clear) == 16
    assert min(model.get_n_leaves() for model in clear + faint) > 8
    assert (
        3 / 15 <= np.mean([count_sums(model.tree_) / len(model.tree_.splits) for model in clear]) <= 10 / 15
    )
    assert np.mean([count_sums(model.with_leaves(8).tree_) for model in faint]) <= 2


def test_replacing_sums_leaves_few_gaps_among_the_smaller_sizes():
    n_gaps = 0
    for seed in range(4):
        X = (rng := np.random.default_rng(seed)).normal(size=(1400, 4))
        model = CompactTreeClassifier(random_state=0).fit(X, draw_events(rng, X @ [1.5, 1, 0.8, 0.6] - 1))
        n_gaps += model.get_n_leaves() - 1 - len(model.smaller_trees_)
    assert n_gaps <= 5


def test_a_sum_that_gets_more_rows_right_stays_where_few_rows_cannot_prove_it():
    X = (rng := np.random.default_rng(0)).normal(size=(60, 3))
    model = CompactTreeClassifier(max_leaves=2, random_state=0).fit(X, draw_events(rng, X @ [2, 2, 0]))
    assert {feature for feature, _ in model.tree_.terms(0)} == {0, 1}


@pytest.mark.parametrize("kind", [CompactTreeClassifier, CompactTreeRegressor])
def test_a_persons_rows_are_no_more_evidence_than_one(kind):
    rng = np.random.default_rng(0)
    people = np.arange(120).repeat(12)
    X, y = (
        rng.normal(size=(120, 6))[people] + rng.normal(0, 0.01, (1440, 6)),
        rng.integers(2, size=120)[people],
    )
    assert kind(random_state=0).fit(X, y, groups=people).get_n_leaves() <= 2
    assert kind(generations=0, random_state=0).fit(X, y).get_n_leaves() > 8
