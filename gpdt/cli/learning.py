"""`gpdt fit` and `gpdt compare`: read a table, learn from it, and say how well that went."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import gpdt
from gpdt.cli.locating import explain_left_out, locate_errors
from gpdt.cli.printing import (
    format_pairs,
    format_table,
    print_cut_offs,
    print_model,
    print_section,
    write_page,
)
from gpdt.cli.settings import METHODS, Settings, make_estimator
from gpdt.evaluation.folds import make_folds, make_later_folds, mark_copies
from gpdt.evaluation.goal import Goal
from gpdt.evaluation.labelled_rows import LabelledRows
from gpdt.evaluation.leaks import warn_of_leaks
from gpdt.evaluation.refitting import was_interrupted
from gpdt.evaluation.workers import Workers
from gpdt.export.wording import count_of, significant, words
from gpdt.io.study import Study, make_study
from gpdt.io.tables.read import name_file_in_errors, open_table
from gpdt.report.comparison import Comparison, CrossValidation
from gpdt.report.held_out import HeldOut
from gpdt.report.rivals.rival import make_rivals

LISTED_CLASSES = 12
LISTED_RULES = 20
CARD_CLASSES = 10  # with more, a scorecard is slow to fit and too wide to read


def run_fit(
    data: Path, method: str, flags: dict[str, Any], output: Path | None, report: Path | None, workers: Workers
) -> None:
    settings = Settings.of(method, flags)
    study, rows, parameters = _read(data, settings)
    names = [method]
    if (report or method == "compact") and len(rows.classes) <= CARD_CLASSES:
        names.append("compact" if method == "scorecard" else "scorecard")
    testing = _start_folds(
        _make_methods(names, study, parameters), bool(report), study, rows, settings, workers
    )
    title, model = METHODS[method].title, make_estimator(method, study.task, parameters)
    with name_file_in_errors(data), explain_left_out(study.left_out):
        _fit(model, study, workers.n_threads)
    print_model(model, title)
    if was_interrupted(model):  # half a search is worth a look, but not worth saving
        raise KeyboardInterrupt
    # A new file is safe from whatever happens next. An old one is replaced only when all else is done.
    replaces = bool(output and output.exists())
    if output and not replaces:
        _save(model, output)
    comparison = testing.finish() if testing else None
    if comparison or report:
        held_out = HeldOut.of(model, rows, comparison.answers if comparison else None)
    if comparison:
        _print_comparison(comparison)
        print_section(held_out.title, [*format_table(held_out.table[:LISTED_RULES]), *held_out.remarks])
        print_cut_offs(held_out.view, comparison.goal, comparison.answers, "unseen rows")
        for line in comparison.doubts + comparison.advice:
            print_section(line)
    if report:
        from gpdt.report.page import Analysis, fit_page  # late, for matplotlib's sake

        analysis = Analysis(data.name, study, rows, title, model, comparison, held_out, settings.seed)
        write_page(fit_page(analysis), report)
    if output and replaces:
        _save(model, output)


def run_compare(data: Path, flags: dict[str, Any], workers: Workers) -> None:
    settings = Settings.of(None, flags)
    study, rows, parameters = _read(data, settings)
    names = [name for name, method in METHODS.items() if study.task in method.estimators]
    if testing := _start_folds(_make_methods(names, study, parameters), True, study, rows, settings, workers):
        with explain_left_out(study.left_out):
            _print_comparison(testing.finish())


def _read(data: Path, settings: Settings) -> tuple[Study, LabelledRows, dict[str, Any]]:
    """The table to learn from, its checked rows, and the estimators' parameters."""
    with name_file_in_errors(data):
        table = open_table(data, settings.hints)
        study = make_study(table, **settings.choices)
        parameters = settings.parameters(table, study)
        model = make_estimator(settings.method or "compact", study.task, parameters)
        model._check_parameters()
    with locate_errors(data, study.observed):
        rows = LabelledRows.of(model, study.X, study.y, **study.observed.arguments)
    n_rows, n_columns = table.cells.shape
    print(f"Read {data}: {count_of(n_rows, 'row')}, {count_of(n_columns, 'column')}")
    for note in study.notes:
        print(f"  {note}")
    _print_target(study, rows)
    for title, columns in (("Columns used", study.columns), ("Columns left out", study.left_out)):
        if columns:
            print_section(title, format_pairs([(words(name), remark) for name, remark in columns]))
    warn_of_leaks(rows)
    return study, rows, parameters


def _print_target(study: Study, rows: LabelledRows) -> None:
    roles, (y, weights, exposure, groups) = study.observed.roles, rows.observations
    lines = []
    if rows.outcome.has_classes:
        counts = pd.Series(weights).groupby(y).sum().nlargest(LISTED_CLASSES)
        pairs = [
            (words(label), count_of(count, "row"))
            for label, count in zip(rows.classes[counts.index], counts, strict=True)
        ]
        kind = f"{len(rows.classes):,} classes"
        lines = format_pairs(pairs + [("...", "")] * (len(rows.classes) > LISTED_CLASSES))
    elif exposure is None:
        kind = f"a quantity from {y.min():,.10g} to {y.max():,.10g}"
    elif rows.outcome.is_relative:
        kind = f"{count_of(weights @ y, 'event')} in {count_of(weights.sum(), 'row')}"
        kind += f", the last watched until {exposure.max():,.10g}"
    else:
        kind = f"{significant(weights @ y)} in all, as a rate for one unit of {words(roles['exposure'])}"
        kind += f" ({significant(weights @ exposure)} in all)"
    if "weight" in roles:
        kind += f", with rows counted by {words(roles['weight'])}"
    if groups is not None:
        kind += f", in {count_of(groups.max() + 1, 'group')} by {words(roles['group'])}"
    print_section(f"Target: {words(study.subject)}, {kind}", lines)


def _make_methods(names: list[str], study: Study, parameters: dict[str, Any]) -> dict[str, Any]:
    return {METHODS[name].title: make_estimator(name, study.task, parameters) for name in names}


def _fit(model: Any, study: Study, n_threads: int | None) -> None:
    """The threads and the progress bar are for this run only, so the saved model does not keep them."""
    passing = {"n_jobs": n_threads, "verbose": int(sys.stderr.isatty())} if hasattr(model, "n_jobs") else {}
    lasting = {name: getattr(model, name) for name in passing}
    model.set_params(**passing).fit(study.X, study.y, **study.observed.arguments).set_params(**lasting)


def _start_folds(
    methods: Mapping[str, Any],
    has_rivals: bool,
    study: Study,
    rows: LabelledRows,
    settings: Settings,
    workers: Workers,
) -> CrossValidation | None:
    if not settings.folds:
        return None
    goal, rows = Goal.of(next(iter(methods.values())), rows), mark_copies(rows)
    if has_rivals:
        max_leaves = settings.given.get("max_leaves", gpdt.CompactTreeClassifier().max_leaves)
        methods = {**methods, **make_rivals(goal, max_leaves, settings.seed)}
    if study.times is None:
        folds = make_folds(rows, settings.folds, settings.seed)
        scheme = f"{len(folds)}-fold cross-validation"
    else:
        folds = make_later_folds(rows, study.times.to_numpy(), settings.folds)
        scheme = f"{count_of(len(folds), 'test')} on later rows by {words(study.times.name)}"
    if group := study.observed.roles.get("group"):
        scheme += f", with each {words(group)} kept together"
    if not folds:
        cause = "too few rows" if study.times is None else "no earlier rows of other groups, or too few,"
        print_section(f"There are {cause} to hold any out, so nothing is cross-validated.")
        return None
    return CrossValidation(methods, rows, goal, folds, scheme, workers)


def _print_comparison(comparison: Comparison) -> None:
    print_section(
        f"Scores on unseen rows ± one standard error ({comparison.scheme})",
        [*format_table(comparison.table), *comparison.remarks],
    )
    print_section(comparison.difference_title, format_table(comparison.difference_table)[1:])


def _save(model: Any, path: Path) -> None:
    gpdt.save(model, path)
    print_section(f"Saved the model to {path}")
