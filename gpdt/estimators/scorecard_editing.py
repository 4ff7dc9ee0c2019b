"""What a fitted scorecard estimator can do: show its sum, shrink, and be changed by hand."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gpdt.checks import check_integer
from gpdt.estimators.base import Entry
from gpdt.estimators.guided import GuidedEstimator
from gpdt.optimize.penalties import Noise
from gpdt.problem.encoding import Encoder
from gpdt.problem.training import Training
from gpdt.scorecards.capping import cap_wild_targets, describe_capping, predict_constant, remove_loading
from gpdt.scorecards.editing import estimate_points
from gpdt.scorecards.monotonic import find_inequalities
from gpdt.scorecards.prepared import band_scores, calibrate, measure_noise
from gpdt.scorecards.scorecard import Scorecard, Side, Term
from gpdt.scorecards.tallies import Tally
from gpdt.threads import single_threaded
from gpdt.trees.conditions import parse_conditions


def parse_term(text: str, encoder: Encoder) -> tuple[Encoder, Term]:
    """The term, without points, for conditions that a user wrote, and the encoder with what they need."""
    encoder, questions = parse_conditions(text, encoder)
    return encoder, Term(tuple(Side(*each) for each in questions), None, ())


class EditableCard(GuidedEstimator):
    """Each edit returns a copy, and warns of a limit that it breaks."""

    max_terms: int
    max_conditions: int
    first_terms: Any
    scorecard_: Scorecard
    smaller_cards_: list[Entry]

    def get_n_terms(self) -> int:
        """Return the number of terms, without the intercept."""
        check_is_fitted(self)
        return self.scorecard_.n_terms

    def contributions(self, X: Any) -> pd.DataFrame:
        """Find the points that each term adds to each row.

        Parameters
        ----------
        X : data frame or array of shape (rows, columns)

        Returns
        -------
        DataFrame
            The columns are "intercept" and the terms' numbers from 1, and a row's sum is its total. Under a
            log link they are the logarithms of the factors. With more than two classes the columns have two
            levels, the class and then the term.
        """
        encoded, card = self._encode(X), self.scorecard_
        intercepts = np.broadcast_to(card.weights[0], (len(encoded), 1, len(card.intercepts)))
        points = np.concatenate([intercepts, card.contributions(encoded)], axis=1)
        columns = pd.Index(["intercept", *range(1, card.n_terms + 1)], name="term")
        if card.link == "softmax":
            columns = pd.MultiIndex.from_product([pd.Index(self.classes_, name="class"), columns])
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(points.transpose(0, 2, 1).reshape(len(encoded), -1), index, columns)

    def with_terms(self, max_terms: int) -> Self:
        """Take the best card found with at most so many terms. Nothing is refitted.

        Parameters
        ----------
        max_terms : int
            At least the number of `first_terms`.

        Returns
        -------
        estimator
            A fitted copy.
        """
        check_is_fitted(self)
        check_integer("max_terms", max_terms, 0)
        model = self._copy_fitted()
        if max_terms < self.scorecard_.n_terms:
            fitting = [entry for entry in model.smaller_cards_ if entry["scorecard"].n_terms <= max_terms]
            if not fitting:
                raise ValueError(
                    f"The model has no card of max_terms={max_terms}: first_terms are never dropped, and an"
                    " edited model has no smaller cards, so call with_terms before you edit."
                )
            *model.smaller_cards_, chosen = fitting
            model._hold(chosen)
            model.max_terms, model.steps_ = max(1, max_terms), []
        return model

    def with_term(
        self,
        conditions: str,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        groups: Any = None,
    ) -> Self:
        """Add a term. It comes last, the other terms keep their points, and the intercept moves.

        Parameters
        ----------
        conditions : str
            Such as "age < 25 and job is Sales". A missing value says no to a comparison, unless
            "or age is missing" follows.
        X, y, sample_weight, exposure, groups
            As for `fit`. All counts, the new points and the intercept come from these rows.

        Returns
        -------
        estimator
            A fitted copy.
        """
        check_is_fitted(self)
        encoder, term = parse_term(conditions, self.encoder_)
        training = self._read_rows(X, y, sample_weight, exposure, groups, encoder)
        if len(set(holds := term.holds(training.real.X))) == 1:
            raise ValueError(
                f"{conditions!r} holds in {'every' if holds[0] else 'no'} row, so it can earn no points."
            )
        return self._edit([*self.scorecard_.terms, term], training)

    def without_term(
        self,
        number: int,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        groups: Any = None,
    ) -> Self:
        """Drop a term. The others keep their points, and the intercept moves.

        Parameters
        ----------
        number : int
            From 1, as `gpdt.rules` gives it. The terms after it are renumbered.
        X, y, sample_weight, exposure, groups
            As for `fit`. All counts and the intercept come from these rows.

        Returns
        -------
        estimator
            A fitted copy.
        """
        if not self.get_n_terms():
            raise ValueError("The card has no term to drop.")
        check_integer("number", number, 1, self.scorecard_.n_terms)
        terms = [term for place, term in enumerate(self.scorecard_.terms, 1) if place != number]
        return self._edit(terms, self._read_rows(X, y, sample_weight, exposure, groups))

    def recounted(
        self, X: Any, y: Any, *, sample_weight: Any = None, exposure: Any = None, groups: Any = None
    ) -> Self:
        """Keep the terms, and estimate the points from other rows.

        The intercept follows the rows. A term keeps its points unless they disagree beyond chance.

        Parameters
        ----------
        X, y, sample_weight, exposure, groups
            As for `fit`. Every label must be among `classes_`.

        Returns
        -------
        estimator
            A fitted copy.
        """
        training = self._read_rows(X, y, sample_weight, exposure, groups)
        return self._edit(self.scorecard_.terms, training)

    @property
    def _model(self) -> Scorecard:
        return self.scorecard_

    def _copy_fitted(self) -> Self:
        """A copy without the run. It shares the cards, which never change and are slow to copy."""
        model = object.__new__(type(self))
        model.__dict__.update({name: value for name, value in vars(self).items() if name != "_run"})
        return model

    def _hold(self, entry: Entry) -> None:
        super()._hold(entry)
        self.scorecard_ = entry["scorecard"]

    def _make_entry(self, card: Scorecard, tally: Tally, is_main: bool = True) -> Entry:
        card = tally.count(card, is_main)
        entry = {
            "scorecard": card,
            "importances": tally.importances(card),
            "summaries": tally.summarise(card),
        }
        return self._complete(entry, card, tally.rows)

    def _estimate_points(
        self, card: Scorecard, terms: Sequence[Term], training: Training
    ) -> tuple[Scorecard, list[str]]:
        """The card of these terms, and any warning of wild targets."""
        source = self._prepare_edit(training, lambda X: band_scores(card.totals(X)[:, 0]))
        predictions = source.problem.targets.units.to_standard(card.outputs(source.X).T)
        predictions = remove_loading(source.problem, predictions)
        noise = measure_noise(source.problem, predictions, sum(len(term.features) for term in card.terms))
        if noise.mean_loss > noise.root_loss:  # worse than no terms, so its errors are not the rows' noise
            noise, predictions = Noise.of(source.problem), predict_constant(source.problem)
        source = cap_wild_targets(source, predictions, noise.dispersion)
        directions = self._constraints(training).monotonic
        card = estimate_points(card, terms, calibrate(source, terms, noise, card.scale), directions)
        return card, describe_capping(source, card)

    def _edit(self, terms: Sequence[Term], training: Training) -> Self:
        old, directions = self.scorecard_, self._constraints(training).monotonic
        with single_threaded():
            card, reasons = self._estimate_points(old, terms, training)
        model = self._copy_fitted()
        model.encoder_, model.smaller_cards_, model.steps_ = training.encoder, [], []
        model._hold(model._make_entry(card, Tally(training.real, training.encoder)))
        for reason in reasons + model._describe_faults(old, directions):
            warnings.warn(reason, stacklevel=3)
        return model

    def _describe_faults(self, old: Scorecard, directions: np.ndarray | None) -> list[str]:
        """What a user should know of an edited card."""
        card, reasons = self.scorecard_, []
        if card.n_terms > max(self.max_terms, old.n_terms):
            reasons.append(f"The edited card has {card.n_terms} terms, and max_terms is {self.max_terms}.")
        if empty := [number for number, count in enumerate(card.counts, 1) if not count]:
            reasons.append(f"No row meets the terms {empty}, so they keep their points unchecked.")
        inequalities = find_inequalities(card.terms, directions)
        is_level = np.abs(inequalities @ card.weights[:, 0]) < 1e-12
        if held := np.flatnonzero(inequalities[is_level].any(axis=0)).tolist():
            reasons.append(f"The rows go against monotonic_cst, which holds the terms {held} level.")
        return reasons
