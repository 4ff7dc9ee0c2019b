"""What is wanted of a scorecard: the rows, the limits, and what each term must save. It is never changed."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gpdt.scorecards.search import tuning
from gpdt.scorecards.search.factors import Factor, Product, Ramp, has_ramp
from gpdt.scorecards.search.grid import Grid, make_grid
from gpdt.scorecards.search.rows import CardRows
from gpdt.scorecards.search.weights import Design, Expansion

SLACK = 1 - 1e-4  # on a least size, since sizes are summed in float32


class Limits(NamedTuple):
    max_terms: int  # besides the user's first terms
    max_conditions: int
    slopes: bool
    least_size: float  # the real rows that a term must reach, and must leave out


@dataclass(frozen=True, eq=False)
class CardProblem:
    """The aim is the terms within the limits of least loss on the rows, plus their penalties."""

    rows: CardRows
    limits: Limits
    unit: float  # of the penalties: about the loss that one free parameter saves on noise
    ridge: float  # that of a normal prior on a condition's weight
    start: np.ndarray = field(default_factory=lambda: np.empty(0))  # a good card's scores, if one is known

    @cached_property
    def start_expansion(self) -> tuple[np.ndarray, Expansion]:
        """The scores at which every fit of weights begins, and the loss around them."""
        objective = self.rows.objective
        constant = np.repeat(objective.constant_scores, len(objective.weights), axis=1)
        scores = self.start if self.start.size else constant
        return scores, objective.expand(scores)

    @cached_property
    def description(self) -> str:
        """What a checkpoint must share with the run that resumes it."""
        objective, fixed = self.rows.objective, self.rows.fixed
        digest = hashlib.sha256(objective.targets.tobytes() + fixed.columns.tobytes())
        digest.update(self.grid.directions.tobytes())
        limits = ", ".join(f"{name}={value:g}" for name, value in self.limits._asdict().items())
        return f"{objective.loss} with {limits}, and targets and rules {digest.hexdigest()[:8]}"

    @cached_property
    def total_weight(self) -> float:
        return float(self.rows.objective.weights.sum(dtype=np.float64))

    @cached_property
    def size_costs(self) -> np.ndarray:
        """What the k-th term costs. The first is the best of all the variables, and later ones of fewer.

        So 2 log(variables / k) holds the share of false terms (Abramovich and others, 2006).
        """
        sizes = np.arange(self.limits.max_terms + 1).clip(1) + len(self.rows.fixed.columns) - 1
        choice = tuning.CHOICE * np.log(np.maximum(len(self.rows.variables) / sizes, 1))
        further_scores = self.rows.objective.n_free_scores - 1
        costs = tuning.TERM + choice + tuning.FIRST_TERM / sizes + tuning.CLASS * further_scores
        return self.unit * costs

    @cached_property
    def further_factor_cost(self) -> float:
        return self.unit * (tuning.FACTOR + tuning.CHOICE * math.log(max(len(self.rows.variables), 1)))

    def penalty(self, product: Product) -> float:
        """What a term costs besides its place in `size_costs`."""
        n_parameters = sum(self.rows.variables[factor.variable].charge(factor) for factor in product)
        n_further = len(product) - 1 + tuning.WIDE_FACTORS * len(self._find_wide(product))
        return self.unit * n_parameters + self.further_factor_cost * n_further

    def lay_out(self, products: Sequence[Product]) -> tuple[Design, np.ndarray]:
        """The design of these terms, and which of them keep the limits and rest on enough rows and events."""
        rows, limits = self.rows, self.limits
        columns = np.empty((len(products), len(rows.sizes)), np.float32)
        sums, squares = np.empty((len(products), 2)), np.empty(len(products))
        signs, is_allowed = np.zeros(len(products)), np.ones(len(products), bool)
        for place, product in enumerate(products):
            column = rows.evaluate(product, columns[place])
            ramps, wanted = [factor for factor in product if isinstance(factor, Ramp)], rows.signs(product)
            sums[place] = column @ rows.sizes, 0 if rows.events is None else column @ rows.events
            squares[place] = (column * column) @ rows.sizes if ramps else sums[place, 0]
            signs[place] = sum(wanted)
            is_allowed[place] = (
                len(wanted) < 2
                and len(product) <= limits.max_conditions
                and len(ramps) <= limits.slopes
                and all(rows.variables[each.variable].is_plain(each) for each in product)
                and all(map(self._leaves_out_enough, self._find_wide(product)))
            )
        totals = rows.totals
        # A ramp's rows count by Kish's effective size, so that none rests on a few far values.
        heights = squares / np.maximum(sums[:, 0], 1e-30)
        depths = 1 - (sums[:, 0] - squares) / np.maximum(totals[0] - sums[:, 0], 1e-30)
        for side, height in ((sums, heights), (totals - sums, depths)):
            is_allowed &= self.is_enough(*side.T / np.maximum(height, 1e-30))
        return Design(columns, self.ridge * heights**2, signs), is_allowed

    def _find_wide(self, product: Product) -> list[Factor]:
        """The conditions that nearly always hold, in a term of several factors."""
        conditions = [each for each in product if len(product) > 1 and not isinstance(each, Ramp)]
        return [each for each in conditions if self.rows.variables[each.variable].share(each) > tuning.WIDE]

    def _leaves_out_enough(self, factor: Factor) -> bool:
        """Else a term with this condition and one without it could cancel on all but too few rows."""
        left_out = ~self.rows.variables[factor.variable].evaluate(factor)
        return self.rows.sizes @ left_out >= self.limits.least_size * SLACK

    def is_enough(self, sizes: np.ndarray, events: np.ndarray) -> np.ndarray:
        """Whether so many rows, with so many events seen or else expected, can carry points."""
        (all_rows, all_events), least_size = self.rows.totals, self.limits.least_size * SLACK
        least_events = min(tuning.LEAST_EVENTS * SLACK, all_events / 4, least_size / 2)
        return (sizes >= least_size) & (np.maximum(events, sizes * all_events / all_rows) >= least_events)

    def find_clashes(self, products: Sequence[Product], columns: np.ndarray) -> list[tuple[int, int]]:
        """The pairs of terms on one variable alone that make too many bands, or too small a one."""
        rows, clashes, alone = self.rows, [], dict[tuple[int, bool], list[int]]()
        for place, product in enumerate(products):
            if len(product) == 1:
                alone.setdefault((product[0].variable, has_ramp(product)), []).append(place)
        for (variable, are_ramps), places in alone.items():
            is_small = np.zeros((len(places), len(places)), bool)
            if len(places) > 1 and not are_ramps:
                sides = np.concatenate([columns[places], 1 - columns[places]])
                sizes = (sides * rows.sizes) @ sides.T
                events = 0 * sizes if rows.events is None else (sides * rows.events) @ sides.T
                is_small = (sizes > 0) & ~self.is_enough(sizes, events)
                is_small = is_small.reshape(2, len(places), 2, -1).any(axis=(0, 2))
            clash = rows.variables[variable].clash
            clashes += [
                (one, other)
                for (first, one), (second, other) in combinations(enumerate(places), 2)
                if is_small[first, second] or clash(products[one][0], products[other][0])
            ]
        return clashes

    @cached_property
    def grid(self) -> Grid:
        return make_grid(self.rows.variables, self.unit)
