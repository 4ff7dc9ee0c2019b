"""A card's problem, with what it takes to turn its terms into a card."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpdt.optimize.penalties import Noise
from gpdt.problem.constraints import Constraints
from gpdt.problem.losses import Loss
from gpdt.problem.prepared import PreparedProblem
from gpdt.problem.problem import Problem
from gpdt.problem.rows import Synthetic
from gpdt.problem.target import Targets
from gpdt.problem.training import Training
from gpdt.scorecards.calibration import Calibration, lay_out
from gpdt.scorecards.capping import find_loaded_units, uncap_groups
from gpdt.scorecards.monotonic import find_inequalities
from gpdt.scorecards.scorecard import PointScale, Term
from gpdt.scorecards.search import tuning
from gpdt.scorecards.search.drafts import Draft
from gpdt.scorecards.search.problem import CardProblem, Limits
from gpdt.scorecards.search.rows import CardRows
from gpdt.scorecards.search.weights import Design, Objective, compute_scores

SCORE_BANDS = 32  # into which a card's rows are put, where a tree's would be in its leaves
NOISE_BANDS = 4  # the same for measuring noise, which takes more rows


class Requirements(NamedTuple):
    """What the user asks of a card."""

    loss: Loss
    limits: Limits
    constraints: Constraints  # of them, a card keeps `monotonic`
    first_terms: tuple[Term, ...]  # without points
    scale: PointScale | None


@dataclass(frozen=True, eq=False)
class PreparedCard:
    """Its rows may be a sample, and those of `on_all_rows` are all that the sources have."""

    requirements: Requirements
    variables: tuple[Any, ...]  # as in `CardRows`, but on no rows
    real_source: PreparedProblem
    source: PreparedProblem  # with any synthetic rows
    noise: Noise
    pilot: Draft | None = None

    @property
    def first_terms(self) -> tuple[Term, ...]:
        return self.requirements.first_terms

    @property
    def directions(self) -> np.ndarray | None:
        return self.requirements.constraints.monotonic

    @property
    def has_teacher(self) -> bool:
        return self.source is not self.real_source

    @property
    def generations(self) -> int:
        """The more the rows have to tell, the longer the search that they repay. Many classes slow it."""
        assert self.pilot is not None
        objective = self.pilot.problem.rows.objective
        information = max(objective.constant_loss - self.pilot.fitted.loss, 0) / self.real.unit
        least, most = tuning.GENERATIONS
        suited = min(tuning.GENERATIONS_PER_ROOT * information**0.5, most)
        return max(round(suited / objective.n_free_scores), least)

    @cached_property
    def problem(self) -> CardProblem:
        return self._pose(self.source) if self.has_teacher else self.real

    @cached_property
    def real(self) -> CardProblem:
        """The problem as if there were no teacher."""
        return self._pose(self.real_source)

    @cached_property
    def on_all_rows(self) -> PreparedCard:
        if self.source.on_all_rows is self.source.problem:
            return self
        real = replace(self.real_source, problem=self.real_source.on_all_rows)
        source = replace(self.source, problem=self.source.on_all_rows) if self.has_teacher else real
        return replace(self, real_source=real, source=source)

    def on_other_rows(self, training: Training) -> PreparedCard:
        """The same variables, noise and requirements for other rows, which have no teacher."""
        targets, rng = self.make_targets(training), np.random.default_rng(0)
        source = make_source(training, targets, training.real.weights, self.requirements, rng)
        return replace(self, real_source=source, source=source)

    def make_targets(self, training: Training) -> Targets:
        """Those of some rows. The exposures of times to an event depend on the pilot's scores."""
        if not training.data.outcome.is_relative:
            return Targets.of(training.data, self.requirements.loss)
        bands = band_scores(self.predict_by_pilot(training.real.X)[0])
        return Targets.of(training.data, self.requirements.loss, bands)

    def predict_by_pilot(self, X: np.ndarray) -> np.ndarray:
        """For rows in the user's units, as (outputs, rows) in standard units."""
        assert self.pilot is not None
        rows = replace(self.pilot.problem.rows, variables=tuple(each.on_rows(X) for each in self.variables))
        own = [rows.evaluate(product, np.empty(len(X))) for product in self.pilot.products]
        scores = self.pilot.fitted.weights @ np.array([*lay_out(self.first_terms, X), *own])
        return rows.objective.predictions(scores)

    def _pose(self, source: PreparedProblem) -> CardProblem:
        problem, X = source.problem, source.sampled_X
        unit, ridge = _find_unit(problem, self.noise)
        ridges = ridge * np.array([1e-3, *[1.0] * len(self.first_terms)])
        signs = [find_inequalities([term], self.directions).sum() for term in self.first_terms]
        fixed = Design(lay_out(self.first_terms, X), ridges, np.sign([0.0, *signs]))
        variables = tuple(each.on_rows(X) for each in self.variables)
        rows = CardRows(_objective_of(problem), variables, problem.rows.sizes, _count_events(problem), fixed)
        posed = CardProblem(rows, self.requirements.limits, unit, ridge)
        if self.pilot is None:
            return posed
        columns = fixed.join(posed.lay_out(self.pilot.products)[0]).columns
        return replace(posed, start=compute_scores(self.pilot.fitted.weights, columns))


def make_source(
    training: Training,
    targets: Targets,
    sizes: np.ndarray,
    requirements: Requirements,
    rng: np.random.Generator,
    synthetic: Synthetic | None = None,
) -> PreparedProblem:
    """The problem as a tree would have it. `sizes` are what each row counts toward a term's least size."""
    loss, constraints = requirements.loss, requirements.constraints
    problem = Problem.of(training.data, loss, constraints, rng, training.encoder, sizes, synthetic, targets)
    n_rows = int(np.clip(tuning.SEARCH_CELLS / len(targets.rounded), *tuning.SEARCH_ROWS))
    return PreparedProblem(replace(problem, n_rows=n_rows), training, synthetic and synthetic.X)


def band_scores(scores: np.ndarray, n_bands: int = SCORE_BANDS) -> np.ndarray:
    """Numbers from 0 for rows, such that those with one number have about the same score."""
    edges = np.unique(np.quantile(scores, np.arange(1, n_bands) / n_bands, method="nearest"))
    return np.unique(edges.searchsorted(scores), return_inverse=True)[1]


def measure_noise(problem: Problem, predictions: np.ndarray, n_parameters: int) -> Noise:
    """Around a card's predictions, which lie too near the rows to which its parameters were fitted."""
    # Under a loss with kinks, the rows of least noise would set the dispersion of all.
    bands = None if problem.loss.is_of_means else band_scores(predictions[0], NOISE_BANDS)
    noise = Noise.of(problem, bands, predictions)
    if problem.data.outcome.has_classes:
        return noise
    fitted_share = min(2 * n_parameters / problem.total_weight, 0.5)
    return noise._replace(dispersion=noise.dispersion / (1 - fitted_share))


def calibrate(
    source: PreparedProblem, terms: Sequence[Term], noise: Noise, scale: PointScale | None
) -> Calibration:
    """For a card of these terms, on a problem of real rows."""
    source = uncap_groups(source, terms)
    problem, costs = source.problem, source.problem.loss.costs
    return Calibration(
        source.sampled_X,
        _objective_of(problem),
        floor_dispersion(problem, noise),
        find_loaded_units(problem),
        source.training.encoder,
        scale,
        None if costs is None else tuple(map(tuple, costs.tolist())),
    )


def floor_dispersion(problem: Problem, noise: Noise) -> float:
    """The noise's dispersion, kept above 0 where a card fits every row."""
    return max(noise.dispersion, tuning.LEAST_SHARE * problem.total_weight * noise.root_loss) or 1e-24


def _find_unit(problem: Problem, noise: Noise) -> tuple[float, float]:
    """The unit of the penalties, and the ridge. Both stay above 0 where a card fits every row."""
    whole = problem.total_weight * noise.root_loss
    if not (whole > 0 and np.ptp(problem.targets.rounded, axis=1).any()):
        return problem.total_weight, 0.0  # else rounding errors would earn terms
    # The real rows' noise moves a weight by their share, and so gains that share squared.
    chance = noise.dispersion * max(problem.real_share**2, tuning.TEACHER_NOISE)
    at_stake = problem.total_weight * min(noise.mean_loss, max(noise.root_loss - noise.mean_loss, 0))
    least, most = tuning.LEAST_SHARE * whole, tuning.MOST_SHARE * whole
    unit = min(max(chance + tuning.LOSS_SHARE * at_stake, least), most)
    return unit, min(max(chance, least), most) / _objective_of(problem).prior_spread ** 2


def _objective_of(problem: Problem) -> Objective:
    """Costs only choose the class, since a card's probabilities are to be right at any cut-off."""
    return Objective(problem.loss.proper, problem.link, problem.rows.targets, problem.rows.weights)


def _count_events(problem: Problem) -> np.ndarray | None:
    """The sizes of the rows in the rarer of two classes or, under the log link, with a target above 0."""
    rows = problem.rows
    if problem.link == "logit":
        return min((rows.sizes * each for each in rows.targets), key=np.sum)
    return rows.sizes * (rows.targets[0] > 0) if problem.link == "log" else None
