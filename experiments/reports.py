"""Everything that a run leaves behind."""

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
    texts = {
        "folds.csv": tables.as_csv(folds),
        "summary.csv": tables.as_csv(summary),
        "tables.md": tables.as_markdown(shown),
        "tables.tex": tables.as_latex(shown),
        "settings.json": json.dumps(settings, indent=2) + "\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    figure.savefig(folder / "plot.png", dpi=100)
    return tables.as_text(shown)
