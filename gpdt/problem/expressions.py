"""Derived features: expressions over columns in the user's units."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gpdt.problem.features import Feature

if TYPE_CHECKING:
    from gpdt.problem.encoding import Encoder

# What files and exports can name without being given code. "maximum" keeps a ratio or a product monotonic.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ratio": np.divide,
    "product": np.multiply,
    "difference": np.subtract,
    "log": np.log,
    "maximum": np.maximum,
}
SYMBOLS = {"ratio": "/", "product": "*", "difference": "-"}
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

    def direction(self, directions: Sequence[int]) -> int | None:
        """Which way an output must go with this, to go with each column as `directions` say: 1, -1 or 0.

        It is None where neither way is safe for every row.
        """
        if not any(directions[feature.column] for feature in self.features()):
            return 0
        if self.function:
            return None
        first, second, *_ = (*self.arguments, 0.0)
        slopes = {
            "difference": (1, -1),
            "maximum": (1, 1),
            "log": (_floor(first) > 0, 0),
            "product": (_floor(second) >= 0, _floor(first) >= 0),
            "ratio": (_floor(second) > 0, -(_floor(first) >= 0 and _floor(second) > 0)),
        }[self.name]
        found = set()
        for argument, slope in zip((first, second), slopes, strict=True):
            inner = argument.direction(directions) if isinstance(argument, Expression) else 0
            if (inner := directions[argument.column] if isinstance(argument, Feature) else inner) != 0:
                found.add(inner * slope if inner and slope else None)
        return found.pop() if len(found) == 1 else None


def _floor(argument: Expression | Feature | float) -> float:
    """The least value that an argument can have in any row."""
    if isinstance(argument, Expression):
        is_clipped = argument.name == "maximum" and not argument.function
        return max(map(_floor, argument.arguments)) if is_clipped else -np.inf
    return -np.inf if isinstance(argument, Feature) else argument


def spelled(expression: Expression, encoder: Encoder) -> str:
    """The expression as rules print it: `loan / worth`, `log(income)`."""
    symbol = None if expression.function else SYMBOLS.get(expression.name)
    parts = []
    for each in expression.arguments:
        if isinstance(each, Expression):
            is_infix = not each.function and each.name in SYMBOLS
            parts.append(f"({spelled(each, encoder)})" if symbol and is_infix else spelled(each, encoder))
        elif isinstance(each, Feature):
            name = encoder.all_columns[each.column].name
            state = {"missing": "missing", "other": "rare"}.get(each.kind, each.category)
            name = name if name.isidentifier() else f"`{name}`"
            parts.append(name if each.kind == "number" else f"({name} is {state})")
        else:
            parts.append(repr(float(each)).removesuffix(".0"))
    if symbol:
        return f" {symbol} ".join(parts)
    is_maximum = expression.name == "maximum" and not expression.function
    return f"{'max' if is_maximum else expression.name}({', '.join(parts)})"
