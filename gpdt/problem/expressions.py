"""Derived features: expressions over columns in the user's units."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpdt.problem.features import Feature

# What files and exports can name without being given code. "maximum" keeps a ratio or a product monotonic.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ratio": np.divide,
    "product": np.multiply,
    "difference": np.subtract,
    "log": np.log,
    "maximum": np.maximum,
}
PRIMITIVES = ("ratio", "product", "difference", "log")  # what `primitives=` may list


@dataclass(frozen=True)
class Expression:
    """A function of features, constants and other expressions. `function` is None for one of `FUNCTIONS`."""

    name: str
    arguments: tuple[Expression | Feature | float, ...]
    function: Callable[..., Any] | None = field(default=None, compare=False)

    def evaluate(self, values_of: Callable[[Feature], np.ndarray], n_rows: int) -> np.ndarray:
        """A number for each row, or NaN where an argument is missing or the result is not finite.

        `values_of` gives a feature in the user's units, with NaN for a missing number.
        """
        arguments = [
            each.evaluate(values_of, n_rows)
            if isinstance(each, Expression)
            else values_of(each)
            if isinstance(each, Feature)
            else each
            for each in self.arguments
        ]
        with np.errstate(all="ignore"):
            result = np.asarray((self.function or FUNCTIONS[self.name])(*arguments), np.float64)
        is_known = np.broadcast_to(np.isfinite(result), n_rows)
        for argument in arguments:
            is_known = is_known & ~np.isnan(argument)
        return np.where(is_known, result, np.nan)

    def features(self) -> Iterator[Feature]:
        """The features that it reads, at any depth."""
        for each in self.arguments:
            if isinstance(each, Expression):
                yield from each.features()
            elif isinstance(each, Feature):
                yield each
