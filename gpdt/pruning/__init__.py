"""Pruners. Each takes a `Tree` and the `Dataset` in its units, and returns a smaller `Tree`."""

from gpdt.pruning.error_based import prune_ebp
from gpdt.pruning.rivals import prune_cvp, prune_mep, prune_pep, prune_rep
from gpdt.pruning.stability import prune_stability, regularizer
from gpdt.pruning.strength import class_distance, formula_lambda

__all__ = [
    "class_distance",
    "formula_lambda",
    "prune_cvp",
    "prune_ebp",
    "prune_mep",
    "prune_pep",
    "prune_rep",
    "prune_stability",
    "regularizer",
]
