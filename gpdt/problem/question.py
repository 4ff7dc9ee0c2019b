"""What a split asks."""

from typing import NamedTuple


class Question(NamedTuple):
    """A row goes right where the sum of its terms and the bias exceeds 0.

    A row in which any of the `missing` indicators is on goes by `missing_right` instead.
    A set of categories is a sum of one column's indicators, all with the same weight.
    """

    terms: tuple[tuple[int, float], ...]  # (feature, weight)
    bias: float
    missing: tuple[int, ...] = ()
    missing_right: bool = False
