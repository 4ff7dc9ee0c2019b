"""Wider splits, other fitnesses, two objectives, and seeds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import passengers
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import gpdt
from gpdt import GPDTClassifier

SMALL = {"population_size": 200, "generations": 30, "margin_iterations": 500, "random_state": 0}
SEEDS_ALONE = {
    "population_size": 2,
    "generations": 0,
    "margin_iterations": 0,
    "prune_lambda": None,
    "random_state": 0,
}


@pytest.mark.parametrize("terms", [1, 2, 3, 5])
def test_splits_have_up_to_the_given_number_of_features(load, terms):
    X, y = load("wbc")
    model = GPDTClassifier(features_per_split=terms, **SMALL).fit(X, y)
    widest = max(len(model.tree_.terms(node)) for node in model.tree_.splits)
    assert min(terms, 3) <= widest <= terms and model.score(X, y) > 0.93


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    y = rng.random(1500) < 0.07
    return rng.normal(size=(1500, 2)) + 0.7 * y[:, None], y


@pytest.mark.parametrize(
    ("fitness", "measure"),
    [
        ("balanced_accuracy", balanced_accuracy_score),
        ("macro_f1", lambda y, answers: f1_score(y, answers, average="macro")),
        ([[0, 1], [20, 0]], lambda y, answers: -np.mean(np.where(y, 20, 1) * (y != answers))),
    ],
)
def test_another_fitness_is_still_served_after_the_hook(rare, fitness, measure):
    X, y = rare
    plain, other = (GPDTClassifier(fitness=each, **SMALL).fit(X, y) for each in ("accuracy", fitness))
    assert measure(y, other.predict(X)) > measure(y, plain.predict(X)) + 0.05


def test_nsga2_returns_the_front_of_accuracy_against_leaves(load):
    X, y = load("vehicle")
    toolbox = gpdt.make_toolbox(X, y)
    gpdt.trade_off_size(toolbox)
    front = gpdt.evolve(toolbox, population_size=200, generations=30, random_state=1).front
    accuracies, leaves = np.array([tree.fitness.values for tree in front]).T
    assert len(front) > 2 and (np.diff(accuracies) < 0).all() and (np.diff(leaves) < 0).all()
    assert leaves.tolist() == [toolbox.to_tree(tree).n_leaves for tree in front] and leaves[-1] == 2
    assert [toolbox.evaluate(tree) for tree in front] == [tree.fitness.values for tree in front]


def test_each_tree_of_an_estimators_front_is_a_model(load):
    X, y = load("vehicle")
    model = GPDTClassifier(
        configure=gpdt.trade_off_size, population_size=60, generations=25, prune_lambda=None, random_state=0
    )
    assert len(model.fit(X, y).front_) > 1
    for entry in model.front_:
        accuracy, leaves = entry["fitness"]
        assert model.with_leaves(int(leaves)).score(X, y) == pytest.approx(accuracy)
    with pytest.raises(ValueError, match="trade_off_size"):
        GPDTClassifier(**SEEDS_ALONE).fit(X, y).with_leaves(2)


def test_a_scikit_learn_tree_seeds_the_population_whatever_the_order_of_columns(load):
    X, y = load("vehicle")
    seed = DecisionTreeClassifier(max_depth=5, random_state=0).fit(X, y)
    model = GPDTClassifier(configure=gpdt.seed_with(seed), **SEEDS_ALONE)
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).fit(X.iloc[:, ::-1], y).predict(X.iloc[:, ::-1]), seed.predict(X)
    )
    assert model.set_params(**SMALL).fit(X, y).score(X, y) > seed.score(X, y)


def test_a_saved_model_seeds_a_fit_on_other_rows(tmp_path):
    X, y = passengers(600)
    gpdt.save(GPDTClassifier(**SMALL).fit(X, y), tmp_path / "model.json")
    seed = gpdt.load(tmp_path / "model.json")
    known = X.notna().all(axis=1) & ((X["sex"] == "female") | (X.index % 3 == 0))  # now most are female
    model = GPDTClassifier(configure=gpdt.seed_with(seed), **SEEDS_ALONE).fit(X[known], y[known])
    assert np.array_equal(model.predict(X[known]), seed.predict(X[known]))


def test_seeds_that_do_not_fit_are_explained(load):
    X, y = load("iris")
    configure = gpdt.seed_with(DecisionTreeClassifier(random_state=0).fit(X, y))
    with pytest.warns(UserWarning, match="cut at max_depth=2"):
        assert GPDTClassifier(configure=configure, max_depth=2, **SEEDS_ALONE).fit(X, y).get_depth() == 2
    with pytest.raises(ValueError, match="which X lacks"):
        GPDTClassifier(configure=configure).fit(X.iloc[:, :2], y)
    with pytest.raises(ValueError, match="not among the classes"):
        GPDTClassifier(configure=configure).fit(X[:100], y[:100])
    with pytest.raises(TypeError, match="not str"):
        gpdt.seed_with("model.json")


@pytest.mark.parametrize("share", [0.3, 0.7])
def test_a_scikit_learn_seed_may_split_on_truth_values_and_on_missing_values(share):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"member": rng.random(200) < share, "age": rng.normal(size=200)})
    X.loc[::4, "age"] = np.nan
    y = X["member"] & X["age"].isna()
    configure = gpdt.seed_with(DecisionTreeClassifier(random_state=0).fit(X, y))
    assert GPDTClassifier(configure=configure, **SEEDS_ALONE).fit(X, y).score(X, y) == 1


def test_a_frame_of_costs_is_read_by_its_labels(load):
    X, y = load("iris")
    costs = pd.DataFrame([[0, 1, 2], [3, 0, 4], [5, 6, 0]], *[np.unique(y)] * 2)
    described = [
        gpdt.make_toolbox(X, y, fitness=fitness).evaluate.func.description
        for fitness in (costs.iloc[::-1, [1, 2, 0]], costs.to_numpy())
    ]
    assert described[0] == described[1]
    with pytest.raises(ValueError, match="no row or no column for .Iris-virginica"):
        gpdt.make_toolbox(X, y, fitness=costs.iloc[:2])


def test_a_seed_finds_columns_that_are_labelled_by_numbers(load):
    X, y = load("iris")
    X.columns = [10, 20, 30, 40]
    seed, turned = gpdt.C45Classifier().fit(X, y), X.iloc[:, ::-1]
    model = GPDTClassifier(configure=gpdt.seed_with(seed), **SEEDS_ALONE).fit(turned, y)
    assert np.array_equal(model.predict(turned), seed.predict(X))


def branches(n_rows=600):
    """A table, and a risk that a set of five categories and a side for missing values explain."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"branch": rng.choice(list("abcdefghijk"), n_rows), "debt": rng.random(n_rows)})
    X.loc[::5, "debt"] = np.nan
    return X, X["branch"].isin(list("acegi")) & ~(X["debt"] < 0.7)


@pytest.mark.parametrize("terms", [1, 2])
def test_a_compact_seeds_sets_and_missing_values_reach_either_toolbox(terms):
    X, y = branches()
    seed = gpdt.CompactTreeClassifier(teacher=None, features_per_split=1, generations=2, random_state=0).fit(
        X, y
    )
    assert seed.score(X, y) == 1 and seed.tree_.missing.size and seed.tree_.features.shape[1] > 2
    model = GPDTClassifier(
        configure=gpdt.seed_with(seed), features_per_split=terms, max_depth=9, **SEEDS_ALONE
    )
    assert model.fit(X, y).score(X, y) == 1
    firsts = []
    control = gpdt.RunControl(callback=lambda run: firsts.append(run.population[0]))
    seed.set_params(
        configure=gpdt.seed_with(pickle.loads(pickle.dumps(seed))), generations=0, control=control
    ).fit(X, y)
    assert {"among5", "among6"} & {node.name for node in firsts[0]} and "missing" in str(firsts[0])


def test_a_regressor_is_seeded_with_regressors():
    X, y = branches()
    X, y, firsts = X[["debt"]].fillna(0), 3.0 * y, []

    def configure(toolbox):
        gpdt.seed_with(cart)(toolbox)
        firsts.append(np.unique(toolbox.predict(toolbox.population(n=1)[0])))

    cart = DecisionTreeRegressor(max_depth=1).fit(X, y)
    gpdt.CompactTreeRegressor(configure=configure, teacher=None, generations=0).fit(X, y)
    assert firsts[0] == pytest.approx(np.unique(cart.predict(X)), abs=0.1)
    with pytest.raises(ValueError, match="must be a classifier"):
        GPDTClassifier(configure=configure).fit(X, y > 0)
