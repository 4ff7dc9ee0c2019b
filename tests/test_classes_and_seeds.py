"""What scikit-learn's users expect of a class of no weight, and of `np.random.seed`."""

from functools import partial

import numpy as np
import pytest
from samples import QUICK
from sklearn.ensemble import VotingClassifier

import gpdt

GREEDY = {"c45": gpdt.C45Classifier} | {
    name: partial(gpdt.PrunedTreeClassifier, pruning=name, random_state=0)
    for name in ("stability", "rep", "mep", "cvp", "pep", "ebp")
}
GREEDY["formula"] = partial(gpdt.PrunedTreeClassifier, prune_lambda="formula")


@pytest.mark.parametrize("method", GREEDY)
def test_a_class_of_no_weight_only_adds_a_column_of_zeros(load, method):
    X, y = load("vehicle")
    is_kept = (y != np.unique(y)[1]).to_numpy()
    weighted, dropped = (
        GREEDY[method]().fit(X, y, 1.0 * is_kept),
        GREEDY[method]().fit(X[is_kept], y[is_kept]),
    )
    assert np.array_equal(weighted.classes_, np.unique(y))
    assert np.array_equal(weighted.predict_proba(X), np.insert(dropped.predict_proba(X), 1, 0, axis=1))


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_a_vote_with_a_class_of_no_weight(load, voting):
    X, y = load("iris")
    is_kept = (y != np.unique(y)[0]).to_numpy()
    vote = VotingClassifier([(name, make()) for name, make in QUICK.items()], voting=voting)
    vote.fit(X, y, sample_weight=1.0 * is_kept)
    assert vote.score(X[is_kept], y[is_kept]) > 0.9
    assert all(0 not in model.predict(X) for model in vote.estimators_)


def test_numpys_global_seed_fixes_a_fit_that_has_none(load):
    X, y = load("pima")

    def fit(seed):
        np.random.seed(seed)  # noqa: NPY002
        return gpdt.PrunedTreeClassifier(pruning="rep").fit(X, y).tree_

    assert fit(1) == fit(1) != fit(2)
