"""How the scorecard estimators learn: problem, evolution, smaller cards, and points."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from gpdt.checks import check_choice, check_integer
from gpdt.estimators import constraints as limits
from gpdt.estimators.scorecard_editing import EditableCard, parse_term
from gpdt.gp.scorecard.toolbox import CardToolbox
from gpdt.loop.hook import HookReport
from gpdt.loop.run import Run
from gpdt.optimize.derived import Primitive
from gpdt.problem.constraints import Constraints, column_directions, feature_directions
from gpdt.problem.encoding import Encoder
from gpdt.problem.training import Training
from gpdt.scorecards.capping import describe_capping
from gpdt.scorecards.monotonic import find_inequalities
from gpdt.scorecards.pilot import prepare_card
from gpdt.scorecards.prepared import Requirements
from gpdt.scorecards.presentation import present
from gpdt.scorecards.scorecard import PointScale, Scorecard, Term
from gpdt.scorecards.search import moves
from gpdt.scorecards.search.problem import Limits
from gpdt.scorecards.tallies import Tally
from gpdt.threads import single_threaded

MAX_TERMS, MAX_CONDITIONS = 100, 6
ROW_SHARE, FEWEST_ROWS, MOST_ROWS = 0.005, 10, 30  # under "auto", a term holds that share, within bounds
PILOT_TREE = 16, 6, 1  # the leaves, depth and width of the tree that tries derived features


class ScorecardEstimator(EditableCard):
    slopes: bool
    min_samples_term: Any
    population_size: int
    generations: int | None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("max_terms", self.max_terms, 1, MAX_TERMS)
        check_integer("max_conditions", self.max_conditions, 1, MAX_CONDITIONS)
        check_choice("slopes", self.slopes, [True, False])
        check_integer("population_size", self.population_size, 2)
        is_share = isinstance(self.min_samples_term, float) and 0 < self.min_samples_term <= 0.5
        if not (is_share or limits.is_auto(self.min_samples_term)):
            check_integer("min_samples_term, if not 'auto' or a share up to 0.5,", self.min_samples_term, 1)
        if (n_first := len(self._first_texts)) > self.max_terms:
            raise ValueError(f"first_terms has {n_first:,} terms, and max_terms is {self.max_terms}.")

    @property
    def _point_scale(self) -> PointScale | None:
        return None

    @property
    def _first_texts(self) -> list[str]:
        given = [] if self.first_terms is None else self.first_terms
        if not isinstance(given, str | list | tuple | np.ndarray):
            raise ValueError(
                f"first_terms must be a list of conditions, such as ['arrears > 0'], not {given!r}."
            )
        return [given] if isinstance(given, str) else np.array(given, object).tolist()

    def _parse_first_terms(self, encoder: Encoder) -> tuple[Encoder, tuple[Term, ...]]:
        terms = []
        for text in self._first_texts:
            try:
                encoder, term = parse_term(text, encoder)
            except ValueError as error:
                raise ValueError(f"first_terms: {error}") from None
            terms.append(term)
        return encoder, tuple(terms)

    def _extend_encoder(self, encoder: Encoder) -> Encoder:
        return self._parse_first_terms(encoder)[0]

    def _constraints(self, training: Training) -> Constraints:
        total, least = float(training.real.weights.sum()), self.min_samples_term
        if limits.is_auto(least):
            usual = min(max(ROW_SHARE * total, FEWEST_ROWS), MOST_ROWS)
            least = min(max(usual, self._loss(training).least_rows), total / limits.TINY_TABLE_LEAVES)
        elif not isinstance(least, Integral):
            least = math.ceil(least * total)
        directions = column_directions(self.monotonic_cst, training.encoder)
        if any(directions) and len(training.classes) > 2:
            raise ValueError(f"monotonic_cst needs two classes, and y has {len(training.classes)}.")
        return Constraints(*PILOT_TREE, float(least), 0, feature_directions(directions, training.encoder))

    def _class_sizes(self, training: Training) -> np.ndarray:
        if not limits.is_auto(self.min_samples_term) or len(training.classes) < 3:
            return super()._class_sizes(training)
        return limits.rare_class_sizes(training.real, self._constraints(training))

    def _fit(self, training: Training, seed: int) -> None:
        started, seed = time.monotonic(), self._run_seed(seed)
        with single_threaded():
            toolbox, extended = self._make_toolbox(training, seed)
            generations = toolbox.generations if self.generations is None else self.generations
            result = self._evolve(toolbox, self.population_size, generations, seed, started)
            try:
                self._keep(HookReport(result.tree), toolbox, extended, result)
            except KeyboardInterrupt:
                self.stopped_by_ = "interrupt"
                self._keep(HookReport(result.tree), toolbox, extended, result)
        for reason in describe_capping(toolbox.prepared.real_source, self.scorecard_):
            warnings.warn(reason, stacklevel=2)

    def _make_toolbox(self, training: Training, seed: int) -> tuple[CardToolbox, Training]:
        """The configured toolbox, and all the rows with any derived features."""
        self._check_first_terms(training)
        toolbox, extended = self._configure_with(training, (), seed)
        own = toolbox.pset.feature_primitives
        return self._configure_with(training, own, seed) if own else (toolbox, extended)

    def _configure_with(
        self, training: Training, own_primitives: Sequence[Primitive], seed: int
    ) -> tuple[CardToolbox, Training]:
        training = self._add_derived(training, seed, own_primitives)
        constraints, sample = self._constraints(training), training.sample(self.max_samples, seed)
        first_terms = self._parse_first_terms(training.encoder)[1]
        max_terms = int(self.max_terms) - len(first_terms)
        own = Limits(max_terms, int(self.max_conditions), bool(self.slopes), constraints.least_size)
        requirements = Requirements(self._loss(training), own, constraints, first_terms, self._point_scale)
        sizes = self._sizes(sample, training, constraints)
        prepared = prepare_card(sample, requirements, sizes, self.teacher, np.random.default_rng(seed))
        toolbox = CardToolbox(prepared)
        toolbox.population_size = self.population_size
        return self._configured(toolbox, training), training

    def _check_first_terms(self, training: Training) -> None:
        terms = self._parse_first_terms(training.encoder)[1]
        directions = self._constraints(training).monotonic
        for text, term in zip(self._first_texts, terms, strict=True):
            inequalities = find_inequalities([term], directions)
            if inequalities.min(initial=0) < 0 < inequalities.max(initial=0):
                raise ValueError(
                    f"The parts of the first term {text!r} go against each other under monotonic_cst."
                )
            if (holds := term.holds(training.real.X)).all() or not holds.any():
                warnings.warn(
                    f"The first term {text!r} holds in {'every' if holds[0] else 'no'} row, to no effect.",
                    stacklevel=2,
                )

    def _keep(self, report: HookReport, toolbox: CardToolbox, training: Training, run: Run | None) -> None:
        """Hold the card of a run and the smaller ones, or else the card of one individual."""
        prepared, tally = toolbox.prepared, Tally(training.real, training.encoder)
        self.encoder_, self.smaller_cards_ = training.encoder, []
        if isinstance(report.phenotype, Scorecard):
            self._hold(self._make_entry(report.phenotype, tally))
            return
        is_hurried, products = self.stopped_by_ in ("interrupt", "max_time"), report.phenotype.products
        whole = prepared if self.stopped_by_ == "interrupt" else prepared.on_all_rows
        draft = moves.admit(products, whole.problem)
        card = present(draft, whole)
        if training.data.outcome.is_relative:  # the search had the pilot's baseline hazard, not this card's
            card, _ = self._estimate_points(card, card.terms, training)
        self._hold(self._make_entry(card, tally))
        draft = draft if whole is prepared else moves.admit(products, prepared.problem)
        smaller = moves.find_smaller(draft, np.random.default_rng(run._seed if run else 0), is_hurried)
        cards = [present(each, prepared) for each in smaller]
        by_size = {card.n_terms: card for card in cards if card.n_terms < self.scorecard_.n_terms}
        self.smaller_cards_ = [self._make_entry(by_size[size], tally, False) for size in sorted(by_size)]
