"""The report: one HTML page that needs no other file and runs no script."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from gpdt import __version__
from gpdt.export.captions import class_name, colour
from gpdt.export.model import Model
from gpdt.export.notes import notes
from gpdt.export.phrases import conditions
from gpdt.export.wording import count_of, percent, words
from gpdt.io.tables.study import Study
from gpdt.plots.canvas import Image, as_image
from gpdt.plots.curves import plot_evolution, plot_size_curve
from gpdt.plots.splits import plot_splits
from gpdt.plots.tree import plot_tree
from gpdt.report.scoring import MAJORITY, Score

MAX_RULES = 100
MAX_CLASSES = 30  # of the confusion matrix
MAX_COLUMNS = 20  # of the importances
DRAWN_LEAVES = 16
WIDEST_TREE_OF_SPLITS = 13  # inches; a wider one would shrink past reading, so it becomes a grid


@dataclass(frozen=True)
class Analysis:
    source: str  # the file's name
    study: Study
    method: str
    model: Any
    scores: dict[str, Score]  # of the method and its baselines; empty without cross-validation
    n_folds: int
    seed: int


class Rule(NamedTuple):
    number: int
    conditions: list[str]
    outcome: str
    colour: str
    rows: float
    purity: str


def render(analysis: Analysis) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpdt.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["count_of"] = count_of
    view, score = Model.of(analysis.model), analysis.scores.get(analysis.method)
    return environment.get_template("page.html").render(
        **vars(analysis),
        version=__version__,
        n_leaves=view.tree.n_leaves,
        score=score,
        majority=analysis.scores.get(MAJORITY),
        rules=_rules(view),
        notes=notes(view),
        importances=_importances(analysis, view),
        confusion=_confusion(analysis.study.y, score.predictions) if score else None,
        n_named_classes=MAX_CLASSES,
        pictures=_pictures(analysis, score),
    )


def _rules(model: Model) -> list[Rule]:
    """Those that most rows follow, in the order of their numbers."""
    totals = model.tree.counts.sum(axis=1)
    return [
        Rule(
            model.rule_numbers[leaf],
            conditions(model, leaf),
            class_name(model, model.label(leaf)),
            colour(model.tree.labels[leaf]),
            totals[leaf],
            percent(model.tree.counts[leaf, model.labels[leaf]] / (totals[leaf] or 1)),
        )
        for leaf in sorted(sorted(model.leaves, key=lambda leaf: -totals[leaf])[:MAX_RULES])
    ]


def _importances(analysis: Analysis, model: Model) -> pd.Series:
    shares = pd.Series(analysis.model.feature_importances_, analysis.study.X.columns)
    return shares.iloc[sorted({feature.column for feature in model.features})].nlargest(MAX_COLUMNS)


def _confusion(y: pd.Series, predictions: np.ndarray) -> pd.DataFrame:
    """True classes by predicted ones. The rarest, if there are too many, are gathered in the last."""
    classes = y.value_counts().index[:MAX_CLASSES].sort_values()
    size = len(classes) + (y.nunique() > len(classes))
    counts = np.zeros((size, size), np.int64)
    np.add.at(counts, (classes.get_indexer(y), classes.get_indexer(predictions)), 1)
    names = [*map(words, classes), "all others"][:size]
    return pd.DataFrame(counts, names, names)


def _pictures(analysis: Analysis, score: Score | None) -> dict[str, Image]:
    model, rows = analysis.model, (analysis.study.X, analysis.study.y)
    pictures = {"tree": as_image(plot_tree, model, max_leaves=DRAWN_LEAVES)}
    if model.get_n_leaves() > 1:
        pictures["splits"] = as_image(plot_splits, model, *rows, max_leaves=DRAWN_LEAVES)
        if pictures["splits"].width > WIDEST_TREE_OF_SPLITS:
            pictures["splits"] = as_image(plot_splits, model, *rows, max_leaves=DRAWN_LEAVES, layout="grid")
    if score and score.curve is not None:
        pictures["curve"] = as_image(plot_size_curve, score.curve)
    if getattr(model, "logbook_", None):
        pictures["evolution"] = as_image(plot_evolution, model)
    return pictures
