"""Everything that a run leaves behind."""

import io
import json
from pathlib import Path
from typing import Any

import pandas as pd

from experiments import tables
from experiments.best_lambda import best_lambdas, lambda_tables
from experiments.datasets import DataSet
from experiments.figures import plot_best_lambdas, plot_comparison
from experiments.methods import LAMBDAS
from experiments.protocols import Preset
from experiments.significance import summarise


def write_reports(
    folder: Path, folds: pd.DataFrame, preset: Preset, sets: list[DataSet], settings: dict[str, Any]
) -> str:
    """Write the files, and return the tables as plain text."""
    summary = summarise(folds.assign(error=100 - folds["accuracy"]), preset.measure, settings["methods"])
    summary = tables.beside_paper(summary, preset.paper)
    if settings["methods"] == list(LAMBDAS):
        points = best_lambdas(summary, sets)
        shown, figure = lambda_tables(points), plot_best_lambdas(points)
    else:
        shown, figure = (
            tables.comparison_tables(summary, folds, preset),
            plot_comparison(summary, preset.measure),
        )
    if settings["configured"] and "gp" in settings["methods"]:
        shown |= tables.fitness_table(
            summarise(folds, "fitness", ["gp", *dict.fromkeys(settings["configured"])])
        )
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    texts = {
        "folds.csv": tables.as_csv(folds.drop(columns="seconds")),  # so that one seed gives one file
        "times.csv": tables.as_csv(folds[["set", "method", "run", "split", "seconds"]]),
        "summary.csv": tables.as_csv(summary),
        "tables.md": tables.as_markdown(shown),
        "tables.tex": tables.as_latex(shown),
        "settings.json": json.dumps(settings, indent=2) + "\n",
    }
    for name, text in texts.items():
        _write(folder / name, text.encode())
    _write(folder / "plot.png", picture.getvalue())
    return tables.as_text(shown)


def _write(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:  # that of a full disk names no file
        raise OSError(error.errno, error.strerror, str(path)) from None
