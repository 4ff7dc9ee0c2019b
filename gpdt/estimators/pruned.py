"""The stability paper's R-tree, and the pruners that it is compared with."""

from typing import Any

import numpy as np

from gpdt.checks import check_choice
from gpdt.data.dataset import Dataset
from gpdt.data.training import Training
from gpdt.estimators.base import TreeClassifier
from gpdt.greedy.grower import grow_full
from gpdt.pruning import prune_cvp, prune_ebp, prune_mep, prune_pep, prune_rep, prune_stability
from gpdt.pruning.strength import FEWEST_ROWS, check_prune_lambda, choose_lambda, warn_if_collapsed
from gpdt.trees.tree import Tree

ON_PRUNING_SET = {"rep": prune_rep, "mep": prune_mep, "cvp": prune_cvp}
ON_TRAINING_SET = {"pep": prune_pep, "ebp": prune_ebp}


class PrunedTreeClassifier(TreeClassifier):
    """An axis-parallel tree, grown by information gain until it makes no training error, and then pruned.

    Parameters
    ----------
    pruning : "stability", "rep", "mep", "cvp", "pep", "ebp" or None
        "stability" gives the R-tree, the pruning of least P_train + R(λ). "rep", "mep" and "cvp" grow on 70%
        of the rows and prune on the rest. None keeps the full tree.
    prune_lambda : "validation", "formula", a number or None
        The λ of "stability": chosen on held-out rows, from the paper's line, or given. None does not prune.
    categorical : list of column names or positions, optional
        Columns of numbers to treat as categories.
    class_weight : dict or "balanced", optional
        How much each class's rows count.
    random_state : int, optional
        Decides which rows are held out.

    Attributes
    ----------
    prune_lambda_ : float or None
        The λ that was used.
    """

    def __init__(
        self,
        *,
        pruning: str | None = "stability",
        prune_lambda: float | str | None = "validation",
        categorical: Any = None,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.pruning = pruning
        self.prune_lambda = prune_lambda
        self.categorical = categorical
        self.class_weight = class_weight
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_choice("pruning", self.pruning, ["stability", *ON_PRUNING_SET, *ON_TRAINING_SET, None])
        check_prune_lambda(self.prune_lambda)

    def _learn(self, training: Training, seed: int) -> Tree:
        data = training.data
        wanted = self.prune_lambda if self.pruning == "stability" else None
        self.prune_lambda_ = choose_lambda(wanted, lambda rows, fold: grow_full(rows), data, seed)
        if self.pruning in ON_PRUNING_SET:
            growing, held_out = _hold_out(data, seed)
            return ON_PRUNING_SET[self.pruning](grow_full(growing), growing, held_out).recounted(data)
        tree = grow_full(data)
        if self.pruning in ON_TRAINING_SET:
            return ON_TRAINING_SET[self.pruning](tree, data)
        if self.prune_lambda_ is not None:
            tree = prune_stability(tree, data, self.prune_lambda_)
            warn_if_collapsed(wanted, self.prune_lambda_, tree)
        return tree


def _hold_out(data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """70% of the rows and the other 30%. Where there are too few to spare any, all of them serve as both."""
    if len(data) < FEWEST_ROWS:
        return data, data
    is_held_out = np.isin(data.folds(10, np.random.default_rng(seed)), (2, 5, 8))
    return data.take(~is_held_out), data.take(is_held_out)
