"""What is particular to CompactTreeClassifier. test_estimators.py has what all estimators promise."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.tree import DecisionTreeClassifier

import gpdt
from gpdt import CompactTreeClassifier, RunControl, operators

X, Y = make_classification(1500, 6, n_informative=4, n_classes=3, random_state=0)
TRAIN, TEST = (X[:300], Y[:300]), (X[300:], Y[300:])


def quick(**settings):
    defaults = {"max_leaves": 6, "population_size": 4, "generations": 3, "teacher": None, "random_state": 0}
    return CompactTreeClassifier(**defaults | settings)


@pytest.fixture(scope="module")
def fitted():
    return CompactTreeClassifier(random_state=0).fit(*TRAIN)


def test_the_default_beats_cart_within_its_budget(fitted):
    cart = DecisionTreeClassifier(max_leaf_nodes=16, random_state=0).fit(*TRAIN)
    # One seed's score varies by a point, and so does that of one seed on another processor.
    scores = [CompactTreeClassifier(random_state=seed).fit(*TRAIN).score(*TEST) for seed in range(30)]
    assert np.mean(scores) > cart.score(*TEST) + 0.03
    assert fitted.get_n_leaves() <= 16 and (fitted.tree_.features >= 0).sum(axis=1).max() == 2
    assert fitted.logbook_[-1]["best"] > fitted.logbook_[0]["best"]


def test_counts_are_of_real_rows_and_no_probability_is_certain(fitted):
    for model in (fitted, fitted.with_leaves(5)):
        tree = model.tree_
        assert np.array_equal(
            tree.counts.sum(axis=1) * tree.is_leaf, np.bincount(model.apply(TRAIN[0]), minlength=tree.n_nodes)
        )
        assert tree.probabilities.min() > 0 and tree.probabilities.max() < 1
    assert len(pickle.dumps(fitted)) < 200_000  # so it holds no teacher


def test_one_feature_is_used_where_two_gain_nothing():
    rows = np.random.default_rng(0).random((400, 5))
    model = quick(teacher="auto", max_leaves=16).fit(rows, rows[:, 3] > 0.4)
    assert model.get_n_leaves() == 2 and [feature for feature, _ in model.tree_.terms(0)] == [3]


@pytest.mark.parametrize("n_rows", [300, 12_000])
def test_noise_in_the_labels_earns_no_leaves(n_rows):
    rng = np.random.default_rng(0)
    rows, flips = rng.random((n_rows, 5)), rng.random(n_rows)
    model = quick(teacher="auto", max_leaves=16)
    assert model.fit(rows, (rows[:, 3] > 0.4) ^ (flips < 0.15)).get_n_leaves() == 2
    assert model.fit(rows, flips < 0.5).get_n_leaves() <= 2


def test_wider_splits_fit_a_wider_boundary():
    rows = np.random.default_rng(0).normal(size=(2000, 8))
    labels, scores = rows[:, :5].sum(axis=1) > 0, []
    for width in (1, 2, 3, 5):
        model = quick(max_leaves=2, features_per_split=width).fit(rows, labels)
        assert len(model.tree_.terms(0)) == width
        scores.append(model.score(rows, labels))
    assert scores == sorted(scores) and scores[-1] > 0.98


def test_one_fit_holds_a_tree_of_each_smaller_size(fitted, tmp_path):
    gpdt.save(fitted, tmp_path / "model.json")
    loaded, before = gpdt.load(tmp_path / "model.json"), fitted.tree_
    sizes = [fitted.with_leaves(size).get_n_leaves() for size in range(1, 7)]
    assert sizes == [1, 2, 3, 4, 5, 6] and fitted.with_leaves(99).tree_ == fitted.tree_ == before
    assert loaded.with_leaves(5).tree_ == fitted.with_leaves(8).with_leaves(5).tree_
    stump = fitted.with_leaves(2)
    assert set(np.flatnonzero(stump.feature_importances_)) == {term[0] for term in stump.tree_.terms(0)}
    with pytest.raises(ValueError, match="max_leaves"):
        fitted.with_leaves(0)


def test_the_smaller_trees_are_those_of_the_fit_however_late_they_are_asked_for():
    rows, labels = make_classification(300, 6, random_state=0)
    first_splits = ["x0 > 0"]
    early, late = (quick(first_splits=first_splits).fit(rows, labels) for _ in range(2))
    trees, held = [entry["tree"] for entry in early.smaller_trees_], vars(late)["smaller_trees_"]
    rows[:] = 0
    first_splits.append("x3 > 1")
    late.set_params(min_samples_leaf=200, fitness="accuracy")
    assert callable(held) and len(trees) > 1
    assert [entry["tree"] for entry in pickle.loads(pickle.dumps(late)).smaller_trees_] == trees
    assert not hasattr(quick(), "smaller_trees_")


def test_the_size_curve_scores_each_size_on_the_rows_given(fitted):
    curve = gpdt.size_curve(fitted, *TEST, cv="prefit").set_index("leaves")
    assert curve["accuracy"].tolist() == pytest.approx(
        [fitted.with_leaves(n).score(*TEST) for n in range(1, 17)]
    )
    accuracy, error = curve.loc[16]
    assert error == pytest.approx((accuracy * (1 - accuracy) / 1200) ** 0.5)


def test_the_size_curve_of_noise_stays_at_chance():
    rng = np.random.default_rng(0)
    rows, labels = pd.DataFrame(rng.random((200, 20))), rng.choice(["a", "b"], 200)
    model = quick(max_leaves=12, teacher=DecisionTreeClassifier()).fit(rows, labels)  # it learns by heart
    assert model.score(rows, labels) > 0.7
    assert gpdt.size_curve(model, rows, labels, cv=3)["accuracy"].max() < 0.62


@pytest.mark.parametrize(
    "setting",
    [
        {"max_leaves": 1},
        {"max_leaves": 257},
        {"teacher": "forest"},
        {"teacher": KernelRidge()},
        {"generations": -1},
        {"max_depth": 0},
        {"min_samples_leaf": 1.5},
        {"min_samples_leaf": 301},
        {"features_per_leaf": -1},
        {"primitives": ["square"]},
    ],
)
def test_a_bad_parameter_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        quick(**setting).fit(*TRAIN)


def test_threads_warm_starts_and_checkpoints_give_the_tree_of_a_plain_run(tmp_path):
    plain, control = quick(teacher="auto").fit(*TRAIN), RunControl(checkpoint=tmp_path / "run.npz")
    assert clone(plain).set_params(n_jobs=2).fit(*TRAIN).tree_ == plain.tree_
    warm = clone(plain).set_params(generations=1, warm_start=True, control=control).fit(*TRAIN)
    assert warm.set_params(generations=3, control=None).fit(*TRAIN).tree_ == plain.tree_
    assert clone(plain).set_params(control=control).fit(*TRAIN).tree_ == plain.tree_
    with pytest.raises(ValueError, match="other settings"):
        quick(control=control).fit(*TRAIN)


@pytest.mark.filterwarnings("ignore:Interrupted")
def test_a_stopped_run_keeps_its_tree_and_the_smaller_ones():
    def interrupt(run):
        raise KeyboardInterrupt

    for reason, setting in (
        ("interrupt", {"control": RunControl(callback=interrupt)}),
        ("max_time", {"max_time": 0}),
    ):
        model = quick(generations=1000, **setting).fit(*TRAIN)
        assert (model.stopped_by_, len(model.logbook_)) == (reason, 1)
        assert model.score(*TEST) > 0.6 and model.with_leaves(2).get_n_leaves() == 2


def test_a_sampled_fit_counts_every_row():
    model = quick(max_samples=200).fit(X, Y)
    assert model.tree_.counts[0].sum() == model.with_leaves(3).tree_.counts[0].sum() == len(X)


def test_the_budget_holds_under_blind_operators_and_another_fitness():
    def configure(toolbox):
        toolbox.register("mutate", operators.mutate_subtree, toolbox=toolbox)
        toolbox.register("mate", operators.mate_subtrees, toolbox=toolbox)
        toolbox.register("evaluate", lambda tree: (len(tree),))

    model = quick(configure=configure, max_leaves=4, generations=30).fit(*TRAIN)
    assert model.logbook_[-1]["best_size"] > 4 >= model.get_n_leaves()


@pytest.mark.parametrize(
    ("alias", "operator"),
    [
        ("individual", operators.greedy_individual),
        ("mutate", operators.refit_split),
        ("mutate_subtree", operators.regrow_subtree),
        ("mutate", operators.move_split),
        ("mutate", operators.mutate_guided),
        ("mate", operators.mate_regions),
    ],
)
def test_each_operator_improves_the_stock_toolbox(alias, operator):
    settings = {"max_depth": 4, "crossover_probability": 0.5, "margin_iterations": 0, "tournament_size": 2}
    plain, guided = (gpdt.make_toolbox(*TRAIN, **settings) for _ in range(2))
    guided.register(alias, operator, toolbox=guided)
    blind, seeing = (
        gpdt.evolve(each, population_size=8, generations=4, random_state=0) for each in (plain, guided)
    )
    assert seeing.best.fitness.values[0] > blind.best.fitness.values[0] and seeing.tree.depth <= 4


def test_operators_work_outside_evolve():
    toolbox = gpdt.make_toolbox(*TRAIN)
    no, yes = gpdt.Tree.leaf(0, 3), gpdt.Tree.leaf(1, 3)
    poor = toolbox.from_tree(gpdt.Tree.split([(0, 1.0)], -0.9, no, yes))
    (refitted,) = operators.refit_split(toolbox.clone(poor), toolbox=toolbox)
    child, _ = operators.mate_regions(toolbox.clone(poor), toolbox.clone(refitted), toolbox=toolbox)
    (before,), (after,), (mated,) = map(toolbox.evaluate, (poor, refitted, child))
    assert after > before + 0.1 and mated >= before and toolbox.to_tree(refitted).n_leaves == 2


def test_the_process_that_compiles_finds_the_same_trees_as_the_next(tmp_path):
    script = """
import gpdt, sklearn.datasets
model = gpdt.CompactTreeClassifier(generations=4, random_state=0)
print(list(model.fit(*sklearn.datasets.load_wine(return_X_y=True)).logbook_), gpdt.export_text(model))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2)
    )
    assert first == second
