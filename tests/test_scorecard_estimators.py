"""What a fitted scorecard promises: earned terms, round numbers, constraints, edits and files."""

import json
import pickle
import warnings
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpdt
from gpdt import ScorecardClassifier, ScorecardRegressor, SurvivalScorecard
from gpdt.scorecards.capping import cap_wild_targets

QUICK = {"teacher": None, "generations": 0, "population_size": 2, "random_state": 0}


def loans(n_rows=3000, seed=0):
    """The rows, and log odds that are four plain terms."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(18, 80, n_rows), "debt": rng.random(n_rows) * 80})
    X["job"] = rng.choice(["Sales", "Self", "Office", "Manager", "Other"], n_rows)
    X["income"] = np.where(rng.random(n_rows) < 0.2, np.nan, rng.lognormal(10, 0.5, n_rows))
    X["noise"] = rng.normal(size=n_rows)
    scores = -2.5 + 1.2 * (X["age"] <= 30) + 0.05 * (X["debt"].clip(10, 55) - 10)
    scores += 1.0 * X["job"].isin(["Sales", "Self"]) + 1.8 * (X["income"].isna() & (X["age"] > 50))
    return X, scores.to_numpy(), rng


@pytest.fixture(scope="module")
def table():
    X, scores, rng = loans()
    return X, rng.random(len(X)) < expit(scores)


@pytest.fixture(scope="module")
def card(table):
    return ScorecardClassifier(generations=1, random_state=0).fit(*table)


def columns_of(model):
    """The names of the columns that each term reads."""
    encoder = model.encoder_
    return [
        {encoder.all_columns[encoder.features[each].column].name for each in term.features}
        for term in model.scorecard_.terms
    ]


@parametrize_with_checks(
    [
        ScorecardClassifier(max_terms=3, **QUICK),
        ScorecardRegressor(max_terms=3, **QUICK | {"teacher": "auto"}),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_few_planted_effects_come_out_as_a_few_terms(card):
    assert card.get_n_terms() <= 6
    assert all(each in columns_of(card) for each in ({"age"}, {"debt"}, {"job"}, {"age", "income"}))
    assert card.feature_importances_[-1] == 0 and card.feature_importances_.sum() == pytest.approx(1)
    X, scores, _ = loans(seed=1)
    assert np.abs(card.predict_proba(X)[:, 1] - expit(scores)).mean() < 0.03


def test_exact_effects_come_out_exactly():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 3))
    y = 10 + 3 * (X[:, 0] > 0.37) + 20 * X[:, 1] + rng.normal(0, 0.02, 2000)
    found = ScorecardRegressor(**QUICK).fit(X, y).scorecard_
    step, slope = sorted(found.terms, key=lambda term: bool(term.slope))
    assert (step.conditions[0].question.bias, abs(step.points[0])) == (-0.37, pytest.approx(3, abs=0.005))
    assert slope.slope[1:] == (0, 1, 0.1) and slope.points == (2,)


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_terms(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(600, 6))).rename(columns=str).assign(branch=rng.integers(150, size=600))
    options = QUICK | {"teacher": None if seed else "auto", "categorical": ["branch"]}
    assert ScorecardClassifier(**options).fit(X, rng.random(600) < 0.3).get_n_terms() == 0
    assert ScorecardRegressor(**options).fit(X, rng.normal(size=600)).get_n_terms() == 0


def test_a_weak_column_is_not_drowned_by_many_meaningless_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"real": rng.normal(size=600), "branch": rng.integers(150, size=600).astype(str)})
    model = ScorecardClassifier(random_state=0).fit(X, rng.random(600) < expit(0.6 * X["real"]))
    assert model.feature_importances_.tolist() == [1, 0]


def test_meaningless_categories_get_no_term_from_a_trusted_teacher():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 6))).rename(columns=str)
    y = rng.random(600) < expit(X @ [0.9, 0.6, 0.5, 0.4, 0.3, 0.3])
    X = X.assign(branch=rng.integers(150, size=600).astype(str), state=rng.integers(40, size=600).astype(str))
    kept = []
    model = ScorecardClassifier(generations=0, configure=kept.append, random_state=0).fit(X, y)
    assert kept[0].prepared.has_teacher and model.feature_importances_[6:].tolist() == [0, 0]


def test_a_few_heavy_rows_give_finite_factors():
    X = np.array([[5, 1, 0, 7], [2, 1, 0, 9], [1, 0, 2, 8], [4, 0, 0, 0.5], [3, 0, 0, 6]])
    y = pd.DataFrame({"event": [False, False, True, True, True], "time": [0.64, 0.41, 9.71, 1.08, 1.48]})
    model = SurvivalScorecard(slopes=False, **QUICK | {"generations": 1}).fit(X, y, [2e3, 3e3, 2e3, 1e3, 1e3])
    assert model.get_n_terms() and np.abs(model.scorecard_.weights).max() < 20


def test_two_columns_that_tell_nothing_alone_are_found():
    X = np.random.default_rng(0).random((600, 2))
    assert ScorecardClassifier(**QUICK).fit(X, y := (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)).score(X, y) > 0.95


@pytest.mark.parametrize("n_rows", [20, 29, 30, 60])
def test_a_staircase_gets_its_steps_at_any_size(n_rows):
    X = np.arange(n_rows)[:, None]
    y = np.array([0, 30, 10, 50])[X[:, 0] * 4 // n_rows]
    assert ScorecardRegressor(random_state=0).fit(X, y).predict(X) == pytest.approx(y, abs=0.3)


def test_the_default_teacher_beats_none(load):
    X, y = load("cleveland")
    models = ScorecardClassifier(random_state=0), ScorecardClassifier(**QUICK)
    taught, plain = (
        roc_auc_score(y[120:], each.fit(X[:120], y[:120]).predict_proba(X[120:])[:, 1]) for each in models
    )
    assert taught > plain


def test_no_term_rests_on_a_few_events_or_rows():
    rng = np.random.default_rng(0)
    X, y = rng.random((3000, 2)), rng.random(3000) < 0.02
    y[np.argsort(X[:, 0])[-3:]] = True
    assert ScorecardClassifier(**QUICK).fit(X, y).predict_proba(X)[:, 1].max() < 0.1
    X, scores, _ = loans()
    assert min(ScorecardRegressor(min_samples_term=400, **QUICK).fit(X, scores).scorecard_.counts) >= 400


def test_columns_that_are_missing_together_get_one_term():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = 1 * (X[:, 0] + rng.normal(size=400) > 0)
    X[:60], y[:60] = np.nan, 2
    points = ScorecardClassifier(generations=0, random_state=0).fit(X, y).contributions(X)[2]
    assert sum((points[term] != 0).tolist() == (y == 2).tolist() for term in points) == 1


def test_a_new_category_goes_where_most_rows_go():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job": rng.choice(list("abcde"), 600), "age": rng.integers(18, 80, 600)})
    model = ScorecardRegressor(**QUICK).fit(X, (X["age"] - 18) * (X["job"] != "a") + rng.normal(size=600))
    assert [term.slope[1:3] for term in model.scorecard_.terms] == [(18, 79)]
    assert model.predict(X[:1].assign(job="new", age=68)) == pytest.approx(50, abs=1)


def test_the_card_is_whole_points_that_add_up_to_the_risk(card, table):
    points, terms = card.contributions(table[0]), card.scorecard_.terms
    assert list(points) == ["intercept", *range(1, len(terms) + 1)]
    assert card.predict_proba(table[0])[:, 1] == pytest.approx(expit(points.sum(axis=1) * np.log(2) / 20))
    assert all(term.points[0] % 1 == 0 for term in terms if not term.slope)
    numbers = [side.question.bias for term in terms for side in term.conditions]
    numbers += [number for term in terms if term.slope for number in (*term.slope[1:], *term.points)]
    assert all(number == float(f"{number:.2g}") for number in numbers)
    for one, other in combinations(range(1, len(terms) + 1), 2):
        assert points[one].corr(points[other]) > -0.95


def test_another_scale_changes_only_the_points(table):
    plain, lenders = (
        ScorecardClassifier(scale=scale, **QUICK).fit(*table) for scale in [(0, 1, 20), (600, 1 / 50, -20)]
    )
    assert lenders.predict_proba(table[0]) == pytest.approx(plain.predict_proba(table[0]), abs=0.02)
    odds = 2 ** ((600 - lenders.contributions(table[0]).sum(axis=1)) / 20) / 50
    assert lenders.predict_proba(table[0])[:, 1] == pytest.approx(odds / (1 + odds))


def test_several_classes_have_a_column_of_points_each(load):
    X, y = load("iris")
    model = ScorecardClassifier(**QUICK).fit(X, y)
    totals = model.contributions(X).T.groupby(level="class").sum().T
    assert (totals.idxmax(axis=1) == model.predict(X)).all() and model.score(X, y) > 0.93


def test_costs_choose_the_class_and_keep_the_risks(table):
    plain, costly = (
        ScorecardClassifier(fitness=each, **QUICK).fit(*table) for each in ("auto", [[0, 1], [4, 0]])
    )
    risks = costly.predict_proba(table[0])[:, 1]
    assert np.array_equal(risks, plain.predict_proba(table[0])[:, 1])
    assert np.array_equal(costly.predict(table[0]), risks > 0.2 + 1e-9)


def test_styles_are_kept(table):
    model = ScorecardClassifier(max_terms=5, max_conditions=1, slopes=False, **QUICK).fit(*table)
    assert model.get_n_terms() == 5 and {len(each) for each in columns_of(model)} == {1}
    assert not any(term.slope for term in model.scorecard_.terms)


def test_a_primitive_becomes_a_column():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (800, 2)), columns=["loan", "worth"])
    model = ScorecardClassifier(primitives=["ratio"], **QUICK).fit(X, X["loan"] / X["worth"] > 0.8)
    assert columns_of(model)[0] == {"loan / worth"}


@pytest.mark.parametrize("fitness", ["poisson", "gamma", "tweedie:1.5"])
def test_a_log_link_gives_round_factors(fitness):
    X, _, rng = loans()
    rates, years = 2 * np.where(X["age"] <= 30, 1.5, 1), rng.uniform(0.5, 2, len(X))
    y = rng.poisson(rates * years) if fitness == "poisson" else rng.gamma(5, rates * years / 5)
    found, in_days = (
        ScorecardRegressor(fitness=fitness, **QUICK).fit(X, y, exposure=each).scorecard_
        for each in (years, 365 * years)
    )
    (term,) = found.terms
    assert term.points[0] == round(term.points[0], 2) == pytest.approx(1.5, abs=0.1)
    assert in_days.terms == found.terms
    assert 365 * in_days.intercepts[0] == pytest.approx(found.intercepts[0], 0.01) == pytest.approx(2, 0.05)


def pinball(y, prediction):
    return np.maximum(0.9 * (y - prediction), 0.1 * (prediction - y))


@pytest.mark.parametrize("fitness", ["quantile:0.9", pinball])
def test_a_quantile_covers_its_share_of_each_group(fitness):
    (X, scores, rng), (later, later_scores, _) = loans(), loans(seed=1)
    y, later_y = (
        each + rng.normal(0, 0.5 + (rows["age"] > 50)) for rows, each in ((X, scores), (later, later_scores))
    )
    is_covered = later_y <= ScorecardRegressor(fitness=fitness, **QUICK).fit(X, y).predict(later)
    assert pd.Series(is_covered).groupby(later["age"] > 50).mean().tolist() == pytest.approx(
        [0.9, 0.9], abs=0.04
    )


@pytest.mark.filterwarnings("error")
def test_a_wild_value_moves_no_median():
    X = np.random.default_rng(0).random((400, 2))
    y = np.where(X[:, 0] > 0.5, 200, 100) + np.random.default_rng(1).normal(size=400)
    y[7] = 999_999
    model = ScorecardRegressor(fitness="absolute_error", **QUICK).fit(X, y)
    assert model.predict([[0.2, 0.5], [0.8, 0.5]]) == pytest.approx([100, 200], abs=1)


@pytest.mark.parametrize("teacher", ["auto", None])
@pytest.mark.parametrize("fitness", ["squared_error", "gamma", "poisson"])
def test_a_wild_value_earns_no_term_and_the_intercept_keeps_the_mean(fitness, teacher):
    X = np.random.default_rng(0).random((400, 3)).round(2)
    y = np.where(X[:, 0] > 0.5, 200, 100) + np.random.default_rng(1).normal(0, 5, 400)
    y[7] = 999_999
    with pytest.warns(UserWarning, match="wild values, such as 999,999"):
        model = ScorecardRegressor(fitness=fitness, teacher=teacher, random_state=0).fit(X, y)
    low, high = model.predict([[0.2, 0.5, 0.5], [0.8, 0.5, 0.5]])
    step = (high - low) / 100 if fitness == "squared_error" else high / low / 2
    assert model.get_n_terms() == 1 and step == pytest.approx(1, rel=0.05)
    with pytest.warns(UserWarning, match="wild values, such as 999,999"):
        added = model.with_term("x1 > 0.5", X, y)
    for each in (model, model.with_terms(0), added):
        assert each.predict(X).mean() == pytest.approx(y.mean(), rel=0.01)
    with pytest.warns(UserWarning, match="wild values, such as 999,999"):
        assert model.recounted(X, y).scorecard_.terms == model.scorecard_.terms
    y[7] = 100
    assert model.recounted(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.01)


@pytest.mark.parametrize("fitness", ["squared_error", "gamma", "poisson"])
def test_wild_values_that_are_most_of_a_term_are_a_group_and_keep_their_level(fitness):
    X = pd.DataFrame({"a": (rng := np.random.default_rng(0)).random(2000), "big": np.arange(2000) < 8})
    X.loc[X["big"], "a"] /= 2
    y = np.where(X["big"], 20_000, np.where(X["a"] > 0.5, 200, 100)) * rng.gamma(100, 0.01, 2000)
    make = partial(ScorecardRegressor, fitness=fitness, random_state=0)
    with pytest.warns(UserWarning, match="wild values"):
        plain = make().fit(X, y)
    added = plain.with_term("big is True", X, y)
    assert plain.get_n_terms() == 1  # the group is too small for a term of the search
    for model in (added, make(first_terms=["big is True"]).fit(X, y), make(min_samples_term=5).fit(X, y)):
        means = pd.Series(model.predict(X)).groupby(X["big"]).mean()
        assert means.tolist() == pytest.approx([y[8:].mean(), y[:8].mean()], rel=0.01)
        assert model.recounted(X, y).scorecard_.terms == model.scorecard_.terms


def test_a_group_of_wild_values_keeps_its_level_where_the_search_takes_a_sample():
    X = pd.DataFrame((rng := np.random.default_rng(0)).random((12_000, 2)), columns=["a", "b"])
    X["big"] = np.arange(12_000) < 10
    means = np.where(X["big"], 20_000, np.where(X["a"] > 0.5, 200, 100) + 50 * (X["b"] > 0.5))
    y = means * rng.gamma(100, 0.01, 12_000)
    model = ScorecardRegressor(first_terms=["big is True"], random_state=0).fit(X, y)
    for each in (model, model.with_terms(2)):
        assert each.predict(X[:10]).mean() == pytest.approx(y[:10].mean(), rel=0.05)


def test_a_wild_value_earns_no_term_under_a_loss_of_your_own():
    X = (rng := np.random.default_rng(0)).random((1000, 4)).round(2)
    y = np.where(X[:, 0] > 0.5, 200, 100) + rng.normal(0, 5, 1000)
    y[7] = 999_999
    model = ScorecardRegressor(fitness=lambda y, predicted: (y - predicted) ** 2, random_state=0)
    with pytest.warns(UserWarning, match="wild values, such as 999,999.* ignores their excess"):
        model.fit(X, y)
    assert model.get_n_terms() == 1


def test_the_rows_that_a_condition_leaves_out_count_by_their_weights():
    X = pd.DataFrame({"a": np.random.default_rng(0).random(1000).round(2), "k": np.arange(1000) % 9 + 1})
    X.loc[:3] = 0.9, 0
    y, weights = 100 * ((X["a"] > 0.5) & (X["k"] > 0)), np.where(X["k"] > 0, 1, 100)
    model = ScorecardRegressor(max_terms=1, random_state=0).fit(X, y, weights)
    assert model.predict(X) == pytest.approx(y, abs=1)


@pytest.mark.parametrize(("level", "wild"), [(0.995, 20_000), (0.005, -20_000)])
def test_a_quantile_may_be_one_of_the_wild_values(level, wild):
    X = (rng := np.random.default_rng(0)).random((1000, 3)).round(2)
    y = np.where(X[:, 0] > 0.5, 200, 100) + rng.normal(0, 5, 1000)
    y[:7] = wild
    model = ScorecardRegressor(fitness=f"quantile:{level}", random_state=0).fit(X, y)
    assert model.with_terms(0).predict(X[:1]) == pytest.approx([wild], rel=0.05)


@pytest.mark.parametrize(("wild", "is_capped"), [(20_000, False), (-20_000, True)])
def test_only_wild_values_on_the_side_of_a_quantile_escape_the_cap(wild, is_capped):
    y = np.where(np.arange(1000) < 7, wild, np.random.default_rng(0).normal(0, 5, 1000))
    model = ScorecardRegressor(fitness="quantile:0.995")
    training = model._read_training(np.arange(1000.0)[:, None], y)
    source = model._prepare_edit(training, lambda X: np.zeros(len(X), int))
    capped = cap_wild_targets(source, np.zeros((1, 1000)), 0.1).problem.all_rows
    assert np.count_nonzero(capped.targets != source.problem.all_rows.targets) == 7 * is_capped


def risks(n_rows, n_risky):
    X = pd.DataFrame({"a": (rng := np.random.default_rng(0)).random(n_rows)})
    return X.assign(risky=X.index < n_risky), np.where(X["a"] > 0.5, 200, 100) + rng.normal(0, 5, n_rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("term", ["risky is True", "risky is False"])
def test_a_quantile_of_one_term_may_be_one_of_the_wild_values(term):
    X, y = risks(5000, 60)
    y[:10] = 20_000
    model = ScorecardRegressor(fitness="quantile:0.9", first_terms=[term], random_state=0)
    assert model.fit(X, y).predict(X[:60]).mean() == pytest.approx(20_000, rel=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fitness", ["absolute_error", "quantile:0.1", "quantile:0.9"])
def test_edits_do_not_warn_of_a_group_that_the_card_follows(fitness):
    X, y = risks(5000, 10)
    y[:10] = np.random.default_rng(1).normal(20_000, 2000, 10)
    model = ScorecardRegressor(fitness=fitness, first_terms=["risky is True"], **QUICK).fit(X, y)
    for each in (model.recounted(X, y), model.with_term("a > 0.8", X, y)):
        assert each.predict(X[:10]).mean() == pytest.approx(20_000, rel=0.2)


def test_a_quantile_that_wild_values_hold_only_just_is_warned_of():
    X, y = risks(1000, 60)
    y[:7] = 20_000
    with pytest.warns(UserWarning, match="20,000.* ignores their excess"):
        ScorecardRegressor(fitness="quantile:0.9", first_terms=["risky is True"], **QUICK).fit(X, y)


def test_one_wild_value_sets_no_quantile_of_a_term():
    X, y = risks(1000, 30)
    y[0] = 999_999
    model = ScorecardRegressor(fitness="quantile:0.99", first_terms=["risky is True"], **QUICK)
    with pytest.warns(UserWarning, match="999,999.* ignores their excess"):
        model.fit(X, y)
    with pytest.warns(UserWarning, match="999,999.* ignores their excess"):
        recounted = model.recounted(X, y)
    assert model.predict(X).max() < 300 and recounted.predict(X).max() < 300


def test_targets_that_tie_do_not_lift_the_cap():
    X, _ = risks(1000, 30)
    y = np.where(X["a"] > 0.5, 200.0, 100.0) + np.random.default_rng(5).integers(0, 2, 1000)
    y[0] = 999_999
    model = ScorecardRegressor(fitness="quantile:0.99", first_terms=["risky is True"], **QUICK)
    with pytest.warns(UserWarning, match="999,999"):
        assert model.fit(X, y).predict(X).max() < 210


def test_a_few_wild_values_set_no_quantile_of_all_rows_and_are_warned_of():
    _, y = risks(1000, 0)
    y[:3] = 20_000
    model = ScorecardRegressor(fitness="quantile:0.999", **QUICK)
    with pytest.warns(UserWarning, match="20,000.* ignores their excess"):
        model.fit(np.zeros((1000, 1)), y)


@pytest.mark.filterwarnings("ignore:The target has wild values")
@pytest.mark.parametrize("seed", range(4))
def test_a_sample_makes_no_group_of_a_few_wild_values(seed):
    X, y = risks(4000, 60)
    y[:4] = 999_999
    model = ScorecardRegressor(fitness="quantile:0.99", first_terms=["risky is True"], max_samples=1000)
    assert model.set_params(**QUICK | {"random_state": seed}).fit(X, y).predict(X).max() < 300


def test_a_wild_value_counts_as_often_as_its_weight_says():
    X, y = risks(1000, 25)
    y[:2] = 20_000
    model = ScorecardRegressor(fitness="quantile:0.9", first_terms=["risky is True"], **QUICK)
    model.fit(X, y, sample_weight=np.where(X.index < 2, 3, 1))
    assert model.predict(X[:25]).mean() == pytest.approx(20_000, rel=0.05)


def test_wild_values_of_one_person_count_as_several_rows():
    X, y = risks(1000, 30)
    order = X["a"].argsort()  # so that a person's rows are alike, and weigh less in the loss
    X["a"], y = X["a"].to_numpy()[order], y[order]
    y[:6] = 20_000
    model = ScorecardRegressor(fitness="quantile:0.9", first_terms=["risky is True"], **QUICK)
    model.fit(X, y, groups=np.arange(1000) // 10)
    assert model.predict(X[:30]).mean() == pytest.approx(20_000, rel=0.05)


@pytest.mark.parametrize("n_gains", [4, 5])
def test_a_group_of_wild_gains_and_losses_keeps_its_mean(n_gains):
    X, y = risks(1000, 8)
    y[:8] = np.where(np.arange(8) < n_gains, 30_000, -10_000)
    model = ScorecardRegressor(first_terms=["risky is True"], **QUICK).fit(X, y)
    assert model.predict(X[:8]).mean() == pytest.approx(y[:8].mean(), rel=0.02)


def test_a_card_can_be_recounted_on_wild_values_in_smaller_units():
    X = (rng := np.random.default_rng(0)).random((400, 3)).round(2)
    y = np.where(X[:, 0] > 0.5, 200, 100) + rng.normal(0, 5, 400)
    model = ScorecardRegressor(**QUICK).fit(X, y)
    y[:3] = 20_000
    with pytest.warns(UserWarning, match="wild values"):
        low, high = model.recounted(X, y / 1000).predict([[0.2, 0.5, 0.5], [0.8, 0.5, 0.5]])
    assert high - low == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("n_rows", [2000, 60_000])
def test_a_small_group_of_huge_values_keeps_its_median(n_rows):
    X = pd.DataFrame((rng := np.random.default_rng(0)).random((n_rows, 2)), columns=["a", "b"])
    X["big"] = np.arange(n_rows) < 9
    medians = np.where(X["big"], 20_000, np.where(X["a"] > 0.5, 200, 100) + 50 * (X["b"] > 0.5))
    y = medians * rng.gamma(100, 0.01, n_rows)
    model = ScorecardRegressor(fitness="absolute_error", first_terms=["big is True"], **QUICK).fit(X, y)
    for each in (model, model.with_terms(2)):
        assert each.predict(X[:9]).mean() == pytest.approx(np.median(y[:9]), rel=0.03)


def test_a_group_that_a_constraint_holds_level_is_warned_of():
    X = pd.DataFrame({"a": (rng := np.random.default_rng(0)).random(2000), "big": np.arange(2000) < 8})
    y = np.where(X["big"], 20_000, np.where(X["a"] > 0.5, 200, 100)) * rng.gamma(100, 0.01, 2000)
    model = ScorecardRegressor(first_terms=["big > 0.5"], monotonic_cst={"big": -1}, **QUICK)
    with pytest.warns(UserWarning, match="wild values"):
        model.fit(X.astype(float), y)


@pytest.mark.parametrize("fitness", ["squared_error", "absolute_error", "gamma"])
@pytest.mark.parametrize("factor", [1e-4, 1e4])
def test_a_card_can_be_recounted_on_a_target_in_other_units(fitness, factor):
    X = (rng := np.random.default_rng(0)).random((400, 3)).round(2)
    means = np.where(X[:, 0] > 0.5, 200, 100)
    y = means + rng.normal(0, 5, 400)
    model = ScorecardRegressor(fitness=fitness, **QUICK).fit(X, y).recounted(X, factor * y)
    assert model.predict(X) == pytest.approx(factor * means, rel=0.03)


def test_a_loaded_card_follows_rows_without_wild_values():
    X = (rng := np.random.default_rng(0)).random((400, 3)).round(2)
    y = np.where(X[:, 0] > 0.5, 200, 100) + rng.normal(0, 5, 400)
    with pytest.warns(UserWarning, match="wild values"):
        model = ScorecardRegressor(random_state=0).fit(X, np.where(np.arange(400) == 7, 999_999, y))
    recounted = model.recounted(X, y + 100 * (X[:, 0] > 0.5))
    assert recounted.predict([[0.2, 0.5, 0.5], [0.8, 0.5, 0.5]]) == pytest.approx([100, 300], abs=3)


def test_a_count_is_capped_by_its_exposure():
    exposure = np.where(np.arange(400) == 7, 50.0, 1.0)
    counts = np.where(np.arange(400) == 7, 9999, np.random.default_rng(0).poisson(2, 400))
    model = ScorecardRegressor(fitness="poisson")
    training = model._read_training(np.zeros((400, 1)), counts, exposure=exposure)
    source = model._prepare_edit(training, lambda X: np.zeros(len(X), int))
    units, rows = source.problem.targets.units, source.problem.all_rows
    capped = cap_wild_targets(source, units.to_standard(np.full((1, 400), 2.0)), 0.5).problem.all_rows
    assert 2.4 < units.to_user(capped.targets[0, rows.targets[0].argmax()]) < 3.0


def test_the_tail_of_skewed_amounts_does_not_hide_a_step():
    errors = []
    for seed in range(6):
        X = (rng := np.random.default_rng(seed)).random((2500, 6))
        means = 1 + 3 * (X[:, 0] > 0.5)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The target has wild values")
            model = ScorecardRegressor(random_state=seed).fit(X, means * rng.pareto(2, 2500))
        errors.append(np.mean((model.predict(X) - means) ** 2) / means.var())
    assert np.mean(errors) < 0.1


@pytest.mark.parametrize("small", [0.001, 1.0])
@pytest.mark.parametrize("fitness", ["squared_error", "absolute_error", "quantile:0.9"])
def test_a_step_is_found_that_is_huge_beside_the_spread_of_most_rows(fitness, small):
    X = (rng := np.random.default_rng(0)).random((400, 4))
    y = np.where(is_large := X[:, 0] > 0.7, 1000, small) * rng.gamma(5, 0.2, 400)
    model = ScorecardRegressor(fitness=fitness, random_state=0).fit(X, y)
    expected = {"squared_error": 1000, "absolute_error": 934, "quantile:0.9": 1599}[fitness]
    assert np.median(model.predict(X[is_large])) == pytest.approx(expected, rel=0.15)
    assert abs(np.median(model.predict(X[~is_large]))) < 10 and model.get_n_terms() <= 3


def test_hazard_ratios_are_not_shrunk_by_the_baseline():
    X, _, rng = loans()
    times = rng.weibull(2, len(X)) / np.sqrt(np.where(X["age"] <= 30, 4, 1) * np.where(X["debt"] > 60, 3, 1))
    y = pd.DataFrame({"event": times < 1.5, "time": times.clip(0, 1.5)})
    model = SurvivalScorecard(**QUICK).fit(X, y)
    assert sorted(term.points[0] for term in model.scorecard_.terms) == pytest.approx([3, 4], rel=0.12)
    usual = X[(X["age"] > 30) & (X["debt"] < 50)][:1]
    assert model.predict_survival(usual, 1.0)[0, 0] == pytest.approx(np.exp(-1), abs=0.04)
    assert pickle.loads(pickle.dumps(model)).with_terms(1).score(X, y) < model.score(X, y)


def test_repeated_people_are_not_taken_for_evidence():
    rng, people = np.random.default_rng(0), np.arange(120).repeat(12)
    X, y = rng.normal(size=(120, 4))[people] + rng.normal(0, 0.01, (1440, 4)), (rng.random(120) < 0.5)[people]
    assert ScorecardClassifier(**QUICK).fit(X, y, groups=people).get_n_terms() == 0


@pytest.mark.parametrize("teacher", [None, "auto"])
def test_monotonic_at_every_size_and_after_edits(teacher):
    X, scores, rng = loans(900)
    y = scores + np.sin(X["debt"] / 6) + np.cos(X["age"] / 7) * (X["debt"] > 30) + rng.normal(0, 0.3, 900)
    directions = {"debt": 1, "age": -1, "income": 1}
    options = QUICK | {"teacher": teacher, "max_terms": 14, "monotonic_cst": directions}
    model = ScorecardRegressor(**options).fit(X, y)
    with pytest.warns(UserWarning, match="monotonic_cst"):
        edited = [model.recounted(X, -y), model.without_term(2, X, y).with_term("40 < debt <= 50", X, y)]
    edited += [model.without_term(1, X, y)]
    for each in [model, *edited, *map(model.with_terms, range(1, 14, 2))]:
        for name, direction in directions.items():
            values = np.linspace(-0.2, 1.2, 60) * X[name].max()
            rows = X.iloc[np.arange(40).repeat(60)].assign(**{name: np.tile(values, 40)})
            assert (direction * np.diff(each.predict(rows).reshape(40, 60)) >= -1e-9).all()


def test_first_terms_stay_at_every_size(table):
    model = ScorecardClassifier(first_terms=["noise > 0.25 and job is Sales"], max_terms=4, **QUICK).fit(
        *table
    )
    assert model.get_n_terms() == 4
    for each in (model, model.with_terms(1)):
        assert each.scorecard_.counts[0] == ((table[0]["noise"] > 0.25) & (table[0]["job"] == "Sales")).sum()
    with pytest.raises(ValueError, match="first_terms are never dropped"):
        model.with_terms(0)


def test_a_first_term_that_can_earn_nothing_is_kept_and_explained(table):
    X, y = table
    held = ScorecardClassifier(first_terms=["age <= 30"], monotonic_cst={"age": 1}, max_terms=2, **QUICK)
    assert "Term 1 is held at no effect" in gpdt.export_text(held.fit(X, y))
    with pytest.warns(UserWarning, match="holds in every row"):
        idle = ScorecardClassifier(first_terms=["one > 0.5"], max_terms=2, **QUICK).fit(X.assign(one=1.0), y)
    assert held.scorecard_.terms[0].points == idle.scorecard_.terms[0].points == (0,)


def test_smaller_cards_score_less_and_less(card, table):
    X, y = table
    sizes = range(5)
    scores = [roc_auc_score(y, card.with_terms(size).predict_proba(X)[:, 1]) for size in sizes]
    assert [card.with_terms(size).get_n_terms() for size in sizes] == list(sizes)
    assert scores[0] == 0.5 and scores == sorted(scores)


def test_an_edit_keeps_the_other_points(card, table):
    terms = card.scorecard_.terms
    assert card.without_term(2, *table).scorecard_.terms == terms[:1] + terms[2:]
    number = columns_of(card).index({"job"}) + 1
    again = card.without_term(number, *table).with_term("job in ['Sales', 'Self']", *table)
    assert again.scorecard_.terms[-1].points[0] == pytest.approx(20 / np.log(2), abs=6)
    assert again.predict_proba(table[0])[:, 1].mean() == pytest.approx(table[1].mean(), abs=0.005)
    with pytest.raises(ValueError, match="holds in no row"):
        card.with_term("age > 200", *table)


def test_recounting_follows_only_what_has_changed(card, table, load):
    assert card.recounted(*table).scorecard_ == card.scorecard_
    taught = ScorecardClassifier(random_state=0, generations=0).fit(*load("cleveland"))
    assert taught.recounted(*load("cleveland")).scorecard_.terms == taught.scorecard_.terms
    X, scores, rng = loans(6000, seed=1)
    scores = scores - 2.0 * X["job"].isin(["Sales", "Self"]).to_numpy()
    recounted = card.recounted(X, rng.random(len(X)) < expit(scores))
    assert np.abs(recounted.predict_proba(X)[:, 1] - expit(scores)).mean() < 0.03


@pytest.mark.filterwarnings("ignore:The rows go against monotonic_cst")
def test_rows_that_go_against_a_constraint_move_no_other_points():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.normal(size=1000)})
    X["late"] = X["debt"] + rng.normal(size=1000) > 1
    y = rng.random(1000) < expit(1.5 * (X["debt"] > 0) + 1.5 * X["late"] - 1)
    model = ScorecardClassifier(first_terms=["debt > 0"], monotonic_cst={"debt": -1}, **QUICK).fit(X, y)
    assert model.get_n_terms() == 2
    assert model.recounted(X, y).scorecard_ == model.scorecard_
    assert model.with_term("debt > 0.5", X, y).scorecard_.terms[:2] == model.scorecard_.terms


@pytest.mark.parametrize(("n_rows", "weight"), [(80, 1), (150, 1), (500, 1000)])
def test_recounting_keeps_the_hazard_ratios_of_the_same_rows(n_rows, weight):
    X, scores, rng = loans(n_rows)
    y = pd.DataFrame({"event": rng.random(n_rows) < 0.8, "time": rng.exponential(np.exp(-2 * scores))})
    weights = np.full(n_rows, weight)
    model = SurvivalScorecard(max_terms=4, **QUICK).fit(X, y, weights)
    assert model.get_n_terms() > 0
    assert model.recounted(X, y, sample_weight=weights).predict(X) == pytest.approx(
        model.predict(X), rel=0.03
    )


@pytest.mark.parametrize("fitness", ["absolute_error", "quantile:0.8"])
@pytest.mark.parametrize("n_rows", [6, 12, 40])
def test_recounting_keeps_a_quantile_of_the_same_few_rows(fitness, n_rows):
    X, y = np.ones((n_rows, 1)), np.random.default_rng(0).normal(3, 1, n_rows)
    model = ScorecardRegressor(fitness=fitness, **QUICK).fit(X, y)
    assert model.recounted(X, y).scorecard_ == model.scorecard_
    assert np.mean(y <= model.predict(X)) == pytest.approx(0.8 if ":" in fitness else 0.5, abs=0.17)


def test_a_file_and_a_pickle_hold_every_size(card, table, tmp_path):
    gpdt.save(card, tmp_path / "card.json")
    for copy in (gpdt.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card))):
        assert copy.scorecard_ == card.scorecard_ and copy.summaries_ == card.summaries_
        assert np.array_equal(
            copy.with_terms(2).predict_proba(table[0]), card.with_terms(2).predict_proba(table[0])
        )


@pytest.mark.parametrize(
    "damage",
    [
        lambda card: card.update(link="log"),
        lambda card: card.update(intercepts=[1, 2]),
        lambda card: card.update(scale=None),
        lambda card: card["scale"].update(doubling=0),
        lambda card: card["counts"].pop(),
        lambda card: card["band_counts"].pop(),
        lambda card: card["terms"][0].update(points=["1"]),
        lambda card: card["terms"][0].update(conditions=[], slope=None),
        lambda card: card["terms"][0].update(slope={"feature": 0, "low": 1, "high": 2, "step": 0}),
        lambda card: card["terms"][-1]["conditions"][0].update(terms=[[99, 1.0]]),
        lambda card: card["terms"][-1]["conditions"][0].update(missing=[0]),
    ],
)
def test_a_damaged_file_is_refused(card, tmp_path, damage):
    gpdt.save(card, path := tmp_path / "card.json")
    state = json.loads(path.read_text("utf-8"))
    damage(state["fitted"]["scorecard_"])
    path.write_text(json.dumps(state), "utf-8")
    with pytest.raises(ValueError, match="scorecard"):
        gpdt.load(path)


@pytest.mark.parametrize(
    "given",
    [
        {"max_terms": 0},
        {"max_conditions": 0},
        {"slopes": "no"},
        {"scale": (600, 0, 20)},
        {"scale": 20},
        {"min_samples_term": 0.9},
        {"first_terms": ["height > 2"]},
        {"first_terms": ["age > 2", "age > 3"], "max_terms": 1},
        {"monotonic_cst": {"age": 1}, "first_terms": ["30 < age <= 50"]},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(table, given):
    with pytest.raises(ValueError, match=next(iter(given))):
        ScorecardClassifier(**given).fit(*table)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_and_constant_columns_are_ordinary(unit):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(200), np.ones(200), np.where(rng.random(200) < 0.3, np.nan, 5)])
    y = 1.0 * (X[:, 0] > 0.5) + np.isnan(X[:, 2])
    assert ScorecardRegressor(**QUICK).fit(X * unit, y * unit).predict(X * unit) / unit == pytest.approx(
        y, abs=0.01
    )
    assert ScorecardRegressor(**QUICK).fit(X, np.full(200, 7.25)).predict(X[:1]) == 7.25
    assert ScorecardClassifier(random_state=0).fit(X[:, 1:2], y > 0).get_n_terms() == 0
