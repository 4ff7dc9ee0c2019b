"""The picture of a report: our figures beside the paper's."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.best_lambda import METRICS, PAPERS_LINE, our_line
from experiments.methods import LAMBDAS

OURS, PAPER = "#0072B2", "#D55E00"
PANELS_IN_A_ROW = 3
TITLE = 28  # characters that fit above a panel; a longer path keeps its end


def plot_comparison(summary: pd.DataFrame, measure: str) -> Figure:
    """A panel for each set, with each method's mean and standard error."""
    sets, methods = summary.groupby("set", sort=False), summary["method"].unique()
    n_columns, n_rows = min(len(sets), PANELS_IN_A_ROW), math.ceil(len(sets) / PANELS_IN_A_ROW)
    width = 3 * n_columns + 1 + max(map(len, methods)) / 12
    figure = Figure((width, 0.6 + n_rows * (0.8 + 0.22 * len(methods))), layout="constrained")
    places = np.arange(len(methods))
    for panel, (name, rows) in enumerate(sets):
        axes = figure.add_subplot(n_rows, n_columns, panel + 1)
        axes.errorbar(rows["mean"], places - 0.12, xerr=rows["se"], fmt="o", color=OURS, label="ours")
        if summary["paper_mean"].notna().any():
            errors = rows["paper_se"].fillna(0)
            axes.errorbar(rows["paper_mean"], places + 0.12, xerr=errors, fmt="x", color=PAPER, label="paper")
        axes.set_title(name if len(name) <= TITLE else "…" + name[-TITLE:], parse_math=False)
        axes.set_yticks(places, methods if panel % n_columns == 0 else [""] * len(methods), parse_math=False)
        axes.set_ylim(len(methods) - 0.5, -0.5)
        axes.grid(color="0.92")
    figure.supxlabel(f"test {measure} in %, with one standard error", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    return figure


def plot_best_lambdas(points: pd.DataFrame) -> Figure:
    """A panel for each reading of the distance between classes."""
    figure = Figure((10, 4.5), layout="constrained")
    for axes, metric in zip(figure.subplots(ncols=len(METRICS)), METRICS, strict=True):
        axes.set(
            yscale="log", xlabel=f"x, the {metric.title()} distance between class means", ylabel="best λ"
        )
        axes.set_ylim(min(LAMBDAS.values()) / 2, max(LAMBDAS.values()) * 2)
        axes.scatter(points[metric], points["lambda"], color=OURS)
        for name, *point in points[["set", metric, "lambda"]].to_numpy():
            axes.annotate(name, point, (0, 6), textcoords="offset points", ha="center", parse_math=False)
        x = np.array([0, 1.1 * points[metric].max()])
        axes.plot(x, PAPERS_LINE.at(x), color=PAPER, label=f"paper: {PAPERS_LINE}")
        if fit := our_line(points, metric):
            axes.plot(x, fit[0].at(x), color=OURS, alpha=0.5, label=f"ours: {fit[0]}")
        axes.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure
