"""Pruners. Each takes a `Tree` and the `Dataset` in its units, and returns a smaller `Tree`."""

from gpdt.pruning.stability import prune_stability, regularizer
from gpdt.pruning.strength import class_distance, formula_lambda

__all__ = [
    "class_distance",
    "formula_lambda",
    "prune_stability",
    "regularizer",
]
