"""What is wanted of a tree."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import comb

from gpdt.problem.constraints import Constraints, FirstSplit
from gpdt.problem.dataset import Dataset
from gpdt.problem.encoding import Encoder
from gpdt.problem.links import Link
from gpdt.problem.losses import ExpectedCost, Loss
from gpdt.problem.rows import MOST_BINS, Rows, Synthetic, Units, bin_columns
from gpdt.problem.target import Targets
from gpdt.problem.variables import Variables

SEARCH_ROWS = 16_384  # that the search sees by default; the last refit and the leaves' values see all
_SIZES = np.arange(MOST_BINS)
LOG_SETS = np.log(np.maximum(comb(_SIZES[:, None], _SIZES) / _SIZES[:, None].clip(1), 1))


class Penalties(NamedTuple):
    """What each part of a tree must save, in weighted loss."""

    leaf: float = 0.0
    column: float = 0.0  # each of a split's columns but the first
    category: float = 0.0  # a set of categories, times the logarithm of the number of sets like it
    coefficient: float = 0.0  # each feature of a linear leaf
    noise: float = 0.0  # what one parameter saves by fitting the noise of real rows alone


@dataclass(frozen=True, eq=False)
class Problem:
    """The aim is the tree within the constraints of least loss on `rows`, plus its penalties.

    The search works in standard units: those of `rows`, of `constraints`, and of the trees inside it.
    """

    data: Dataset  # the real rows, in the toolbox's units
    targets: Targets  # of those rows
    variables: Variables
    units: Units  # between those of `data` and standard ones
    all_rows: Rows
    loss: Loss
    constraints: Constraints
    given_first_splits: tuple[FirstSplit, ...] = ()  # in the units of `data`
    real_share: float = 1.0  # of the weight of `rows`; the rest is the teacher's
    penalties: Penalties = field(default_factory=Penalties)
    n_rows: int = SEARCH_ROWS

    @classmethod
    def of(
        cls,
        data: Dataset,
        loss: Loss,
        constraints: Constraints,
        rng: np.random.Generator,
        encoder: Encoder | None = None,
        sizes: np.ndarray | None = None,
        synthetic: Synthetic | None = None,
        targets: Targets | None = None,
    ) -> Problem:
        """From rows and constraints in the toolbox's units.

        `sizes` are what each row counts toward a leaf's size, by default its weight.
        """
        variables = Variables.of(data.X, encoder)
        centres, spreads = Units.fit(data.X)
        units = Units(
            np.where(variables.is_indicator, 0, centres), np.where(variables.is_indicator, 1, spreads)
        )
        targets = targets or Targets.of(data, loss)
        values, weights = targets.rounded, targets.rounded_weights
        sizes = data.weights if sizes is None else sizes
        if synthetic:
            each = np.full(len(synthetic.X), synthetic.share * weights.sum() / len(synthetic.X))
            values, sizes = np.hstack([values, synthetic.targets]), np.append(sizes, 0 * each)
            weights = np.append(weights * (1 - synthetic.share), each)
        order = rng.permutation(len(weights))
        columns = np.empty((data.X.shape[1], len(order)), np.float32)
        for feature, real in enumerate(data.X.T):
            both = np.append(real, synthetic.X[:, feature]) if synthetic else real
            columns[feature] = units.transform(both, feature).astype(np.float32)[order]
        values, weights, sizes = (
            each.astype(np.float32).take(order, axis=-1) for each in (values, weights, sizes)
        )
        first_splits = tuple(
            each._replace(question=units.question_to_standard(each.question))
            for each in constraints.first_splits
        )
        return cls(
            data,
            targets,
            variables,
            units,
            Rows(columns, *bin_columns(columns, variables), values, weights, sizes, order),
            loss.in_standard_units(targets.units, targets.rounded),
            constraints._replace(first_splits=first_splits),
            constraints.first_splits,
            1 - synthetic.share if synthetic else 1.0,
        )

    @classmethod
    def of_accuracy(
        cls, data: Dataset, *, max_leaves: int, max_depth: int, features_per_split: int
    ) -> Problem:
        """The margin paper's problem: to get rows right, with weighted sums of any features."""
        loss = ExpectedCost(1 - np.eye(data.n_classes), data.class_totals())
        return cls.of(
            data, loss, Constraints(max_leaves, max_depth, features_per_split), np.random.default_rng(0)
        )

    @cached_property
    def rows(self) -> Rows:
        rows = self.all_rows
        if self.n_rows >= len(rows.weights):
            return rows
        value = self.loss.best_value(rows.targets, rows.weights)[:, None].astype(np.float32)
        return rows.sample(self.n_rows, self.loss.derivatives(rows.targets, value)[0])

    @cached_property
    def total_weight(self) -> float:
        return float(self.rows.weights.sum(dtype=np.float64))

    @property
    def noise_share(self) -> float:
        """What a parameter gains on the noise of these rows, as a share of that without a teacher.

        The real rows' noise moves a value by their share, and so gains that share squared. Unless the loss is
        one of means, synthetic targets scatter too.
        """
        n_synthetic = len(self.all_rows.weights) - len(self.data)
        if not n_synthetic or self.loss.is_of_means:
            return self.real_share**2
        return self.real_share**2 + (1 - self.real_share) ** 2 * self.total_weight / n_synthetic

    @property
    def tolerance(self) -> float:
        """A smaller change of the loss may be a rounding error."""
        return 1e-7 * self.total_weight

    @cached_property
    def set_penalties(self) -> np.ndarray:
        """At [k, m]: for a set of m among k categories, by how many more such sets there are than of one."""
        return self.penalties.category * LOG_SETS

    def question_penalty(self, features: list[int]) -> float:
        """What a question about these features costs, beyond the plainest."""
        variables = self.variables
        if len(features) < 2:
            return self.penalties.column * variables.extra_columns.item(*features) if features else 0.0
        if variables.is_indicator[features[0]]:
            n_categories = variables.n_values[features[0]]
            return self.set_penalties.item(n_categories, min(len(features), n_categories))
        return self.penalties.column * (sum(map(variables.columns_in_sum.item, features)) - 1)

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Where functions of the problem keep results that they could compute again."""
        return {}

    def remember(self, kind: str, key: object, value: object, limit: int) -> None:
        """Put a result in `memo[kind]`, which starts anew at `limit` entries."""
        known = self.memo.get(kind, {})
        self.memo[kind] = known = known if len(known) < limit else {}
        known[key] = value

    @property
    def link(self) -> Link:
        return "logit" if self.data.n_classes == 2 else self.loss.link

    @cached_property
    def description(self) -> str:
        """What a checkpoint must share with the run that resumes it."""
        digest = hashlib.sha256(self.all_rows.targets.data)
        directions = self.constraints.monotonic
        digest.update(
            repr((self.constraints.first_splits, directions is None or directions.tolist())).encode()
        )
        limits = ", ".join(
            f"{name}={value:g}" for name, value in list(self.constraints._asdict().items())[:5]
        )
        return f"{self.loss} with {limits}, and targets and rules {digest.hexdigest()[:8]}"

    def within(self, **limits: Any) -> Problem:
        """The same problem, with some of its constraints changed."""
        problem = replace(self, constraints=self.constraints._replace(**limits))
        vars(problem)["rows"] = self.rows
        return problem

    def on_all_rows(self) -> Problem:
        return self if self.rows is self.all_rows else replace(self, n_rows=len(self.all_rows.weights))

    def on_real_rows(self) -> Problem:
        """The same problem without the teacher's rows."""
        rows = self.all_rows.take(np.flatnonzero(self.all_rows.origins < len(self.data)))
        rows = rows._replace(weights=rows.weights / np.float32(self.real_share))
        return replace(self, all_rows=rows, real_share=1.0, n_rows=len(rows.weights))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("memo", "rows")}
