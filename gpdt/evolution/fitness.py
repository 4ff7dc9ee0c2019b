"""The stock `evaluate`: accuracy, balanced accuracy, macro F1, or minus the mean cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpdt.checks import check_choice
from gpdt.evolution.genomes import Genomes, pack
from gpdt.evolution.grammar import Grammar
from gpdt.evolution.tallies import Blocks, Tallies, tally
from gpdt.evolution.tokens import Forest
from gpdt.problem.dataset import Dataset

METRICS = ["accuracy", "balanced_accuracy", "macro_f1"]
BLOCKS_PER_TASK = 8  # fixed, so that the sums round alike whatever the number of threads


class Scorer:
    """Called on an individual it is an alias; `score` does the same for a whole packed population."""

    counts_leaves = False  # as a second objective

    def __init__(self, data: Dataset, grammar: Grammar, fitness: Any = "accuracy") -> None:
        self.data, self.grammar, self.totals = data, grammar, data.class_totals()
        self.total = self.totals.sum()
        if isinstance(fitness, str):
            check_choice("fitness, if not a matrix of costs,", fitness, METRICS)
            self.metric = fitness
            self.gains = np.eye(0 if fitness == "accuracy" else data.n_classes)
        else:
            self.metric, self.gains = "cost", -_checked_costs(fitness, data.n_classes)

    @property
    def description(self) -> str:
        return f"costs {(-self.gains).tolist()}" if self.metric == "cost" else self.metric

    def __call__(self, individual: Sequence[Any]) -> tuple[float, ...]:
        genomes = pack(Forest.of([self.grammar.tokens(individual)]), self.grammar.shape)
        return tuple(self.score(genomes, np.zeros(1, np.int64))[0].tolist())

    def score(self, genomes: Genomes, members: np.ndarray, map_tasks: Callable[..., Any] = map) -> np.ndarray:
        """A row for each tree, and a column for each objective."""
        blocks = self._blocks
        numbers = range(len(blocks.present))
        spans = [numbers[start : start + BLOCKS_PER_TASK] for start in numbers[::BLOCKS_PER_TASK]]
        parts = (map_tasks if len(spans) > 1 else map)(
            lambda span: tally(genomes, members, blocks, span, self.gains), spans
        )
        tallies = next(parts)
        for part in parts:
            tallies = Tallies(*map(np.add, tallies, part))
        scores = self._measure(tallies)
        return np.column_stack([scores, genomes.n_leaves(members)]) if self.counts_leaves else scores[:, None]

    def _measure(self, tallies: Tallies) -> np.ndarray:
        if self.metric == "accuracy":
            return tallies.correct / self.total
        seen = self.totals > 0
        if self.metric == "balanced_accuracy":
            return (tallies.gained[:, seen] / self.totals[seen]).cumsum(axis=1)[:, -1] / seen.sum()
        if self.metric == "macro_f1":
            f1 = 2 * tallies.gained[:, seen] / (tallies.claimed + self.totals)[:, seen]
            return f1.cumsum(axis=1)[:, -1] / seen.sum()  # sum() rounds one row unlike many
        return tallies.gained.cumsum(axis=1)[:, -1] / self.total

    def emphasis(self) -> np.ndarray:
        """Class weights under which accuracy, which is all that the hook knows, stands in for this metric."""
        if self.metric == "accuracy":
            return np.ones(len(self.totals))
        if self.metric == "cost":
            regrets = (self.gains.diagonal()[:, None] - self.gains).sum(axis=1)
            factors = np.maximum(regrets, 1e-6 * regrets.max() if regrets.max() > 0 else 1)
        else:  # F1 counts a rare class's false alarms too, so it lies between accuracy and balance
            factors = np.where(self.totals > 0, self.totals, 1) ** (-0.5 if self.metric == "macro_f1" else -1)
        return factors * self.totals.sum() / (factors * self.totals).sum()

    @cached_property
    def _blocks(self) -> Blocks:
        return Blocks.of(self.data)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_blocks"}


def _checked_costs(fitness: Any, n_classes: int) -> np.ndarray:
    try:
        costs = np.array(fitness, np.float64, order="C")
    except (TypeError, ValueError):
        costs = np.empty(0)
    if costs.shape != (n_classes, n_classes) or not np.isfinite(costs).all():
        raise ValueError(
            f"fitness must be one of {', '.join(map(repr, METRICS))}, or a {n_classes} by {n_classes} matrix"
            " of finite costs, with a row for each true class and a column for each predicted one."
        )
    return costs
