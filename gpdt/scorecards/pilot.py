"""Before the search: a pilot card measures the real rows' noise, and shows what a teacher has to add."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from gpdt.distill.teacher import Teacher, fit_teacher
from gpdt.optimize.penalties import Noise
from gpdt.problem.prepared import PreparedProblem
from gpdt.problem.problem import Problem
from gpdt.problem.rows import Synthetic
from gpdt.problem.target import Targets
from gpdt.problem.training import Training
from gpdt.scorecards.capping import cap_wild_targets
from gpdt.scorecards.prepared import PreparedCard, Requirements, floor_dispersion, make_source, measure_noise
from gpdt.scorecards.search import moves, tuning
from gpdt.scorecards.search.candidates import Style
from gpdt.scorecards.search.drafts import Draft
from gpdt.scorecards.search.factors import Cut
from gpdt.scorecards.search.variables import SAMPLED_ROWS, Categories, Number

PILOT_ROUNDS = 6
FEW_ROWS = 200


def prepare_card(
    training: Training, requirements: Requirements, sizes: np.ndarray, teacher: Any, rng: Generator
) -> PreparedCard:
    """The problem on these rows, and on a teacher's if they help. Pilot and teacher see no wild row."""
    data, targets = training.data, Targets.of(training.data, requirements.loss)
    source = real = make_source(training, targets, sizes, requirements, rng)
    variables = _describe_variables(source, requirements.constraints.monotonic)
    tame, is_tame = training, ~targets.is_wild
    if not is_tame.all():
        tame = training.take(is_tame)
        source = make_source(tame, targets.take(is_tame), sizes[is_tame], requirements, rng)
    prepared = PreparedCard(requirements, variables, source, source, Noise.of(source.problem))
    prepared = _grow_pilot(prepared, rng)
    if data.outcome.is_relative:
        targets = prepared.make_targets(training)
    synthetic = None
    tame_targets = targets.take(is_tame)
    fitted = fit_teacher(teacher, tame, tame_targets, source.problem.loss, rng) if variables else None
    if fitted and (trust := fitted.sample.teacher_share * _judge_teacher(fitted, prepared, tame_targets)):
        worth = trust * (tuning.BINARY_WORTH if data.n_classes == 2 else tuning.WORTH)
        share = worth / (worth + targets.rounded_weights.sum())
        synthetic = Synthetic(*fitted.label_synthetic_rows(tuning.SYNTHETIC_ROWS, rng), share)
    if data.outcome.is_relative:
        real = make_source(training, targets, sizes, requirements, rng)
    real = _cap_by_pilot(real, prepared)
    prepared = replace(prepared, real_source=real, source=real)
    if not synthetic:
        return prepared
    mixed = make_source(training, targets, sizes, requirements, rng, synthetic)
    return replace(prepared, source=_cap_by_pilot(mixed, prepared))


def _cap_by_pilot(source: PreparedProblem, prepared: PreparedCard) -> PreparedProblem:
    if not source.problem.targets.is_wild.any():
        return source
    return cap_wild_targets(source, prepared.predict_by_pilot(source.X), prepared.noise.dispersion)


def _describe_variables(
    source: PreparedProblem, monotonic: np.ndarray | None
) -> tuple[Number | Categories, ...]:
    found, X, encoder = source.problem.variables, source.training.real.X, source.training.encoder
    directions = np.zeros(X.shape[1], int) if monotonic is None else monotonic
    sampled = source.problem.all_rows.origins[: 4 * SAMPLED_ROWS]
    return tuple(
        Categories.of(features, directions, X, source.training.real.weights)
        if is_category
        else Number.of(int(features[0]), int(found.missing[features[0]]), directions, X, sampled, encoder)
        for features, is_category in zip(found.features, found.is_category, strict=True)
    )


def _measure_noise(problem: Problem, pilot: Draft) -> Noise:
    return measure_noise(problem, pilot.problem.rows.objective.predictions(pilot.scores), len(pilot.products))


def _grow_pilot(prepared: PreparedCard, rng: Generator) -> PreparedCard:
    """A greedy card of what is clear in the real rows. The sharp edges that it finds join the grid.

    A number's noise is known only after a fit, so the card grows on while its noise keeps falling.
    """
    limits, source = prepared.requirements.limits, prepared.source
    pilot = moves.grow_draft(prepared.problem, Style.of(limits), rng)
    for _ in range(PILOT_ROUNDS):
        pilot, before = moves.sharpen(pilot), prepared.noise
        cuts = [factor for product in pilot.products for factor in product if isinstance(factor, Cut)]
        variables = list(prepared.variables)
        for cut in cuts:
            variables[cut.variable] = variables[cut.variable].with_threshold(cut.threshold)
        noise = _measure_noise(source.problem, pilot)
        prepared = replace(prepared, variables=tuple(variables), noise=noise, pilot=pilot)
        if source.problem.data.outcome.has_classes:
            break
        is_falling = noise.dispersion < 0.8 * before.dispersion
        if not is_falling and source.problem.total_weight > FEW_ROWS:
            break
        # In few rows, effects that are yet to be found pass for noise, so cheaper terms are tried.
        problem = replace(prepared.problem, unit=prepared.problem.unit / (1 if is_falling else 4))
        pilot = moves.regrow_draft(moves.admit(pilot.products, problem), (), rng, 2)
        if not is_falling and _measure_noise(source.problem, pilot).dispersion >= noise.dispersion / 3:
            break
    return prepared


def _judge_teacher(teacher: Teacher, prepared: PreparedCard, targets: Targets) -> float:
    """How far to trust a teacher, from 0 to 1, by its lead over the pilot and over a card without terms.

    Where the pilot predicts as well, the truth is a few plain terms or nothing, and a teacher would blur it.
    """
    if not teacher.is_default:
        return 1.0
    whole, pilot = prepared.on_all_rows, prepared.pilot
    assert pilot is not None
    origins = whole.real_source.problem.rows.origins
    weights = targets.rounded_weights[origins].astype(np.float32)
    objective = replace(whole.real.rows.objective, targets=targets.rounded[:, origins], weights=weights)
    own_loss = float(teacher.real_losses @ targets.rounded_weights)
    dispersion = floor_dispersion(whole.real_source.problem, whole.noise)
    # A term that hardly pays for itself owes most of its gain to chance, and a clear one little.
    penalties = pilot.penalties + pilot.size_cost / max(len(pilot.products), 1)
    doubts = penalties * np.minimum(penalties / pilot.compute_savings(), 1)
    optimism = tuning.OPTIMISM * dispersion * len(penalties) * objective.n_free_scores + doubts.sum()
    over_pilot = (objective.expand(whole.real.start).loss + optimism - own_loss) / dispersion
    over_constant = (objective.constant_loss - own_loss) / dispersion
    lead = min(over_pilot - tuning.PILOT_MARGIN, over_constant - tuning.CONSTANT_MARGIN)
    return float(np.clip(lead / tuning.FULL_LEAD, 0, 1))
