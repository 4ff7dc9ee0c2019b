"""Cross-validation of our methods and their rivals on the same folds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpdt.evaluation.answers import Answers
from gpdt.evaluation.estimate import UNKNOWN, Estimate
from gpdt.evaluation.folds import Fold, split_rows
from gpdt.evaluation.goal import Goal
from gpdt.evaluation.kinds import SCORECARD, kind_of
from gpdt.evaluation.labelled_rows import LabelledRows
from gpdt.evaluation.refitting import refit
from gpdt.evaluation.scores import Scorer
from gpdt.evaluation.size_curve import SizeScores, score_sizes, tabulate_sizes
from gpdt.evaluation.workers import Workers
from gpdt.export.wording import count_of
from gpdt.report.rivals.rival import Rival, make_constant
from gpdt.report.score_texts import format_score, score_title, tabulate_scores

VERDICTS = {1: "clearly better", 0: "no clear difference", -1: "clearly worse"}


@dataclass(frozen=True)
class Comparison:
    """The first method is the user's, and the last gives every row the same answer."""

    goal: Goal
    scheme: str  # how rows were held out, in words
    scores: dict[str, dict[str, Estimate]]  # by method, and then by score
    differences: dict[str, Estimate]  # each other method's headline score less the first's, row by row
    sizes: dict[str, str]  # the mean, where a method has one
    answers: Answers  # of the first method, each row's by the model that did not see it
    curve: pd.DataFrame | None  # the first method's score against its size

    @property
    def table(self) -> pd.DataFrame:
        return tabulate_scores(self.scores, self.goal).assign(**{"mean size": list(self.sizes.values())})

    @property
    def difference_title(self) -> str:
        title = score_title(self.goal.headline, self.goal)
        return f"Difference in {title} from the {next(iter(self.scores))}, on the same rows"

    @property
    def difference_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "": method,
                "difference": format_score(self.goal.headline, each, is_difference=True),
                "verdict": VERDICTS[each.clear_sign],
            }
            for method, each in self.differences.items()
        )

    @property
    def doubts(self) -> list[str]:
        if list(self.differences.values())[-1].clear_sign < 0:
            return []
        return [
            f"The {next(iter(self.scores))} does not clearly beat one answer for all, so it may be chance."
        ]

    @property
    def advice(self) -> list[str]:
        """For a user who has fitted a tree. The card must beat it, and one answer for all too."""
        gain, goal = self.differences.get(SCORECARD.noun), self.goal
        shortfall = max(list(self.differences.values())[-1].value, 0)  # of the tree, behind that answer
        if gain is None or gain._replace(value=gain.value - shortfall).clear_sign <= 0:
            return []
        title, text = score_title(goal.headline, goal), format_score(goal.headline, gain, is_difference=True)
        return [f"A scorecard is clearly better here ({title} {text}). --method scorecard fits one."]

    @property
    def remarks(self) -> list[str]:
        if not any(name.startswith("CART") for name in self.scores):
            return []
        goal = self.goal
        title = "the likelihood" if goal.outcome.is_relative else score_title(goal.score, goal)
        return [f"In each fold, CART is tuned for {title}, and the linear model's penalty is tuned too."]


class FoldResult(NamedTuple):
    scores: dict[str, Estimate]
    headline_values: np.ndarray  # for each row
    size: int
    answers: Answers | None
    size_scores: SizeScores | None


class CrossValidation:
    """The workers begin on the folds at once, while this process is free until `finish`."""

    def __init__(
        self,
        methods: Mapping[str, Any],
        rows: LabelledRows,
        goal: Goal,
        folds: list[Fold],
        scheme: str,
        workers: Workers,
    ) -> None:
        self.methods, self.scheme, self.workers = {**methods, **make_constant(goal)}, scheme, workers
        self.scorer, self.n_folds = Scorer(rows.observations, goal), len(folds)
        tested = np.concatenate([test for _, test in folds])
        self.tested = rows._replace(X=np.empty((len(rows.weights), 0))).take(tested)
        # Our own methods come first, so the short jobs are left to even out the cores' loads.
        workers.start(
            partial(_score_fold, rows, self.scorer, method, fold, place == 0, workers.n_threads)
            for place, method in enumerate(self.methods.values())
            for fold in folds
        )

    def finish(self) -> Comparison:
        flat, goal = iter(self.workers.finish("Cross-validating")), self.scorer.goal
        results = {name: list(islice(flat, self.n_folds)) for name in self.methods}
        first, *others = results
        size_scores = [fold.size_scores for fold in results[first] if fold.size_scores]
        return Comparison(
            goal,
            self.scheme,
            {name: _pool_scores(each, self.scorer, self.tested) for name, each in results.items()},
            {name: _compare_pairs(results[name], results[first], self.tested) for name in others},
            {name: _describe_size(self.methods[name], each) for name, each in results.items()},
            _join_answers(results[first]),
            tabulate_sizes(size_scores, kind_of(self.methods[first]), goal.headline) if size_scores else None,
        )


def _score_fold(
    rows: LabelledRows, scorer: Scorer, method: Any, fold: Fold, is_first: bool, n_jobs: int | None
) -> FoldResult:
    train, test = split_rows(rows, fold)
    model = method.fit(train) if isinstance(method, Rival) else refit(method, train, n_jobs=n_jobs)
    answers, goal, kind = Answers.of(model, test), scorer.goal, kind_of(model)
    values = {name: scorer.values(name, answers) for name in goal.scores}
    has_sizes = is_first and hasattr(model, kind.smaller)  # they are scored at no further fit
    return FoldResult(
        {name: Estimate.of(each, test) for name, each in values.items()},
        values[goal.headline],
        kind.size(model),
        answers if is_first or "ks" in values else None,
        score_sizes(model, test, scorer, goal.headline) if has_sizes else None,
    )


def _pool_scores(folds: list[FoldResult], scorer: Scorer, tested: LabelledRows) -> dict[str, Estimate]:
    scores = {name: Estimate.pool(fold.scores[name] for fold in folds) for name in folds[0].scores}
    if "ks" in scores:  # the best cut-off for each fold's few events would flatter, so all share one
        scores["ks"] = Estimate.of(scorer.values("ks", _join_answers(folds)), tested)
    return scores


def _compare_pairs(theirs: list[FoldResult], ours: list[FoldResult], tested: LabelledRows) -> Estimate:
    """Rows that are hard for one method are hard for another, so a difference is surer than either score."""
    differences = np.concatenate(
        [a.headline_values - b.headline_values for a, b in zip(theirs, ours, strict=True)]
    )
    known = np.flatnonzero(np.isfinite(differences))
    return Estimate.of(differences[known], tested.take(known)) if len(known) else UNKNOWN


def _join_answers(folds: list[FoldResult]) -> Answers:
    return Answers.join([fold.answers for fold in folds if fold.answers])


def _describe_size(method: Any, folds: list[FoldResult]) -> str:
    size, kind = round(float(np.mean([fold.size for fold in folds]))), kind_of(method)
    return count_of(size, kind.unit, kind.units) if size or not isinstance(method, Rival) else ""
