"""`gpdt fit` and `gpdt compare`: read a table, learn from it, and say how well that went."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

import gpdt
from gpdt.export.wording import count_of, words
from gpdt.files import write_atomically
from gpdt.io.tables.read import naming, open_table
from gpdt.io.tables.study import Study, make_study
from gpdt.io.tables.table import Hints
from gpdt.report.scoring import Folds, Score, baselines, cross_validate, make_folds, was_interrupted

DEFAULT_LEAVES = 16
LISTED_CLASSES = 12


@dataclass(frozen=True)
class Settings:
    """The flags that both commands take."""

    target: str | None
    drop: Sequence[str]
    keep: Sequence[str]
    categorical: Sequence[str]
    max_leaves: int | None
    folds: int
    seed: int
    hints: Hints

    @classmethod
    def of(cls, **flags: Any) -> Settings:
        hints = Hints.take(flags)
        return cls(**flags, hints=hints)

    def estimator(self, name: str, *, verbose: bool = False) -> Any:
        estimator = getattr(gpdt, name)()
        wanted = {"random_state": self.seed, "max_leaves": self.leaves, "verbose": int(verbose)}
        return estimator.set_params(**{key: wanted[key] for key in wanted.keys() & estimator.get_params()})

    @property
    def leaves(self) -> int:
        return self.max_leaves or DEFAULT_LEAVES


def run_fit(
    data: Path, title: str, estimator: str, settings: Settings, output: Path | None, report: Path | None
) -> None:
    study = _read(data, settings)
    with naming(data):
        model = settings.estimator(estimator, verbose=sys.stderr.isatty()).fit(study.X, study.y)
    _print_section(f"Rules of the {title}, {count_of(model.get_n_leaves(), 'leaf', 'leaves')}")
    print(gpdt.export_text(model), end="", flush=True)
    if was_interrupted(model):  # half a search is worth a look, but not worth replacing a saved model
        raise KeyboardInterrupt
    if output:
        gpdt.save(model, output)
        _print_section(f"Saved the model to {output}")
    methods = {title: settings.estimator(estimator)}
    if report:
        methods |= baselines(settings.leaves, len(study.y), settings.seed)
    folds = make_folds(study.y, settings.folds, settings.seed)
    scores = _score(methods, study, folds) if folds else {}
    if report:
        from gpdt.report.page import Analysis, render  # late, for matplotlib's sake

        page = render(Analysis(data.name, study, title, model, scores, len(folds), settings.seed))
        with write_atomically(report) as file:
            file.write(page.encode(errors="replace"))
        _print_section(f"Wrote the report to {report}")


def run_compare(data: Path, estimators: Mapping[str, str], settings: Settings) -> None:
    study = _read(data, settings)
    folds = make_folds(study.y, settings.folds, settings.seed)
    methods = {title: settings.estimator(name) for title, name in estimators.items()}
    _score(methods | baselines(settings.leaves, len(study.y), settings.seed), study, folds)


def _read(data: Path, settings: Settings) -> Study:
    with naming(data):
        table = open_table(data, settings.hints)
        study = make_study(
            table, settings.target, drop=settings.drop, keep=settings.keep, categorical=settings.categorical
        )
    n_rows, n_columns = table.cells.shape
    print(f"Read {data}: {count_of(n_rows, 'row')}, {count_of(n_columns, 'column')}")
    for note in study.notes:
        print(f"  {note}")
    counts = study.y.value_counts()
    classes = [(words(label), count_of(count, "row")) for label, count in counts.head(LISTED_CLASSES).items()]
    more = [("...", "")] * (len(counts) > LISTED_CLASSES)
    _print_section(f"Target: {words(study.y.name)}, {len(counts):,} classes", classes + more)
    for title, columns in (("Columns used", study.columns), ("Columns left out", study.left_out)):
        if columns:
            _print_section(title, [(words(name), remark) for name, remark in columns])
    return study


def _score(methods: Mapping[str, Any], study: Study, folds: Folds) -> dict[str, Score]:
    pause = 0 if sys.stderr.isatty() else 10  # a log hears only of long work, and seldom
    total = len(methods) * len(folds)
    with tqdm(
        desc="Cross-validating", total=total, unit="fit", leave=False, delay=pause, mininterval=pause
    ) as bar:
        scores = cross_validate(methods, study.X, study.y, folds, bar.update)
    _print_section(
        f"Accuracy on unseen rows ± one standard error, and mean size ({len(folds)}-fold cross-validation)",
        [(name, f"{score!s:13}  {score.size}") for name, score in scores.items()],
    )
    return scores


def _print_section(title: str, entries: Iterable[tuple[str, str]] = ()) -> None:
    entries = list(entries)
    width = min(max((len(name) for name, _ in entries), default=0), 40)
    print("", title, *(f"  {name:{width}}  {text}".rstrip() for name, text in entries), sep="\n", flush=True)
