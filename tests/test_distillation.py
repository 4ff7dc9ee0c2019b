"""The teachers, and the synthetic rows that they label."""

import numpy as np
import pandas as pd
import pytest
from samples import passengers, prepare
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import gpdt
from gpdt import CompactTreeClassifier
from gpdt.distill.ridge import fit_ridge
from gpdt.distill.smooth import Points, Space, kernel_features
from gpdt.distill.synthetic import synthesize_rows

X, Y = make_classification(1500, 6, n_informative=4, n_classes=3, random_state=0)
TRAIN, TEST = (X[:300], Y[:300]), (X[300:], Y[300:])


def quick(**settings):
    defaults = {"max_leaves": 6, "population_size": 4, "generations": 3, "teacher": None, "random_state": 0}
    return CompactTreeClassifier(**defaults | settings)


def test_synthetic_rows_respect_categories_missing_values_and_ranges():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "colour": rng.choice(np.array(["red", "green", "blue", None]), 200),
            "age": np.where(rng.random(200) < 0.3, np.nan, rng.uniform(20, 60, 200)),
            "children": rng.integers(0, 5, 200),
        }
    )
    training = prepare(table, rng.integers(2, size=200))
    real, features = training.data.X, training.encoder.features
    rows, _ = synthesize_rows(training.data, training.encoder, real, 3000, rng)
    colours, (age, flag), (children,) = (
        [place for place, feature in enumerate(features) if feature.column == column] for column in range(3)
    )
    assert set(rows[:, [*colours, flag]].ravel()) == {0, 1} and (rows[:, colours].sum(axis=1) == 1).all()
    assert set(rows[rows[:, flag] == 1, age]) == set(real[real[:, flag] == 1, age])
    assert rows[:, flag].mean() == pytest.approx(table["age"].isna().mean(), abs=0.05)
    assert set(rows[:, children]) == set(real[:, children])
    assert len(set(rows[:, age])) > 1000 and rows.min() >= 0 and rows.max() <= 1


@pytest.mark.parametrize(
    "groups", [np.arange(30), np.arange(30) % 11, np.arange(30) // 12], ids=["rows", "small groups", "large"]
)
def test_a_ridges_held_out_predictions_equal_refits(groups):
    targets, weights = X[:30, :2] ** 2, np.linspace(0.5, 1.5, 30)
    coefficients, held_out = fit_ridge(X[:30], targets, weights, groups, np.array([2.0]))
    peer = Ridge(2.0, fit_intercept=False)
    assert pytest.approx(peer.fit(X[:30], targets, weights).coef_) == coefficients.T
    for group in set(groups):
        peer.fit(X[:30][groups != group], targets[groups != group], weights[groups != group])
        assert held_out[groups == group] == pytest.approx(peer.predict(X[:30][groups == group]))


def test_a_ridge_on_the_kernels_features_is_kernel_ridge():
    rows, targets, weights = X[:20], X[:20, :2] ** 2, np.ones(20)
    space = Space(rows, weights, np.ones(6))
    kernel, whitening = kernel_features(space(rows), 1.5)
    seen, unseen = (Points(each, space, space(rows)) for each in (rows, X[20:40]))
    coefficients, _ = fit_ridge(kernel(seen) @ whitening, targets, weights, np.arange(20), np.array([0.3]))
    peer = KernelRidge(alpha=0.3, kernel="rbf", gamma=1.5).fit(space(rows), targets)
    assert kernel(unseen) @ whitening @ coefficients == pytest.approx(peer.predict(space(X[20:40])), abs=0.01)


class Stubborn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return (X[:, 5] > 0.5).astype(int)


def test_the_tree_learns_from_the_users_teacher():
    assert quick(teacher=Stubborn(), max_leaves=2).fit(*TRAIN).feature_importances_[5] > 0.9


@pytest.mark.parametrize(
    "teacher", [LinearSVC(), KNeighborsClassifier(), make_pipeline(StandardScaler(), LogisticRegression())]
)
def test_any_classifier_teaches_and_is_left_unfitted(teacher):
    model = quick(teacher=teacher, generations=0).fit(*TRAIN, sample_weight=1 + np.arange(300) % 2)
    assert model.score(*TEST) > 0.6 and not hasattr(teacher, "classes_")


@pytest.mark.parametrize(
    ("numbers", "labels", "weights"),
    [
        ([0, 1], [0, 1], None),
        ([*range(100), 1e12], np.arange(101) > 40, None),
        (range(40), np.arange(40) == 20, np.full(40, 500)),
    ],
    ids=["two rows", "a wild value", "few kinds of rows, each frequent"],
)
def test_the_teacher_does_not_hide_a_plain_rule(numbers, labels, weights):
    rows = np.array(numbers, float)[:, None]
    assert quick(teacher="auto").fit(rows, labels, weights).score(rows, labels) == 1


def test_a_frozen_teacher_gets_rows_in_the_users_units():
    rows = np.random.default_rng(0).uniform(1000, 2000, (3000, 2))
    labels = np.where(rows[:, 0] > 1700, "high", "low")
    teacher = FrozenEstimator(DecisionTreeClassifier().fit(rows, labels))
    assert quick(teacher=teacher).fit(rows[:40], labels[:40]).score(rows, labels) > 0.98
    teacher = FrozenEstimator(LinearRegression().fit(rows, rows[:, 1]))
    model = gpdt.CompactTreeRegressor(teacher=teacher, generations=1, random_state=0)
    assert model.fit(rows[:200], rows[:200, 1]).score(rows, rows[:, 1]) > 0.97


def test_a_frozen_pipeline_gets_the_users_columns_and_categories():
    table, labels = passengers(800)
    columns = make_column_transformer(
        (SimpleImputer(), ["age", "fare"]), (OneHotEncoder(), ["sex", "port", "crew"])
    )
    teacher = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(table, labels)
    model = quick(teacher=FrozenEstimator(teacher), max_leaves=12).fit(table[:100], labels[:100])
    assert np.mean(model.predict(table) == teacher.predict(table)) > 0.85
    with pytest.raises(ValueError, match="The teacher has the class 'no'"):
        model.fit(table, labels == "yes")


def test_a_teacher_learns_the_users_labels():
    labels = np.array(["a", "b", "c"])[Y[:300]]
    plain, weighted = (
        quick(teacher=LogisticRegression(class_weight=weights)).fit(X[:300], labels).predict(X)
        for weights in (None, {"a": 1, "b": 1, "c": 20})
    )
    assert (weighted != plain).any()


@pytest.mark.parametrize("teacher", ["auto", None, DummyClassifier()], ids=str)
def test_a_clean_rare_class_keeps_its_split(teacher):
    rows = np.random.default_rng(1).random((1000, 5))
    model = quick(teacher=teacher, max_leaves=16).fit(rows, rows[:, 0] > 0.993)
    assert model.get_n_leaves() == 2 and model.score(rows, rows[:, 0] > 0.993) == 1


def find_real_share(n_rows, strength, rate, teacher="auto"):
    X = (rng := np.random.default_rng(0)).normal(size=(n_rows, 4))
    y = rng.poisson(rate * np.exp(strength * X.sum(axis=1)))
    model = gpdt.CompactTreeRegressor(fitness="poisson", teacher=teacher)
    return model._prepare_problem(model._read_training(X, y), 0)[1].problem.real_share


def test_a_large_table_has_a_teacher_only_where_effects_are_weak():
    assert find_real_share(30_000, 0.05, 5) < 0.7
    assert find_real_share(30_000, 0.3, 5) == 1


def test_only_the_default_teacher_outweighs_many_rows_of_rare_events():
    assert find_real_share(20_000, 0.5, 0.01) < 0.25 < find_real_share(20_000, 0.5, 0.01, Ridge())
