"""The columns of a table, and the numeric features that are made of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from gpdt.problem.expressions import Expression

Category = str | int | float | bool


class Column(NamedTuple):
    """What training showed of a column of the table, or of a derived one."""

    name: str
    median: float | None  # what a missing value becomes; None in a categorical column
    categories: tuple[Category, ...] = ()  # those that have an indicator, the most frequent first
    has_missing: bool = False
    has_rare: bool = False
    otherwise: Category | None = None  # of two categories, the one without an indicator
    magnitude: float = 0.0  # of the largest number in training
    label: Category | None = None  # what a DataFrame called the column; an array has no labels
    is_whole: bool = False  # every number in training was whole
    is_flag: bool = False  # every number in training was 0 or 1
    rare: tuple[Category, ...] = ()  # categories without an indicator; empty if there are too many to keep
    expression: Expression | None = None  # of a derived column
    reading: dict[str, Any] | None = None  # how the training file spelled the column, as JSON values

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def key(self) -> Category:
        """What a row calls the column. The rules say `name`, which for the label 3 is x3."""
        return self.name if self.label is None else self.label

    def encode(self, numbers: np.ndarray) -> np.ndarray:
        """The features of a column of numbers with NaN where missing: the number, and any indicator."""
        is_missing = np.isnan(numbers)
        return np.array(
            [np.where(is_missing, self.median or 0.0, numbers), *[is_missing] * self.has_missing]
        ).T

    @property
    def known(self) -> tuple[Category, ...]:
        """The categories that the model has a name for."""
        return self.categories if self.otherwise is None else (*self.categories, self.otherwise)


class Feature(NamedTuple):
    """A column's number, or a 0/1 indicator: of a category, of any other (rare or unseen), or of no value."""

    column: int  # in `Encoder.all_columns`
    kind: Literal["number", "category", "other", "missing"]
    category: Category | None = None
