"""The picture of a report: our figures beside the paper's."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.best_lambda import PAPERS_LINE, our_line

OURS, PAPER = "#0072B2", "#D55E00"
PANELS_IN_A_ROW = 3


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
        axes.set_title(name, parse_math=False)
        axes.set_yticks(places, methods if panel % n_columns == 0 else [""] * len(methods), parse_math=False)
        axes.set_ylim(len(methods) - 0.5, -0.5)
        axes.grid(color="0.92")
    figure.supxlabel(f"test {measure} in %, with one standard error", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    return figure


def plot_best_lambdas(points: pd.DataFrame) -> Figure:
    figure = Figure((6.5, 4.5), layout="constrained")
    axes = figure.add_subplot(yscale="log", xlabel="x, the distance between classes", ylabel="best λ")
    axes.scatter(points["distance"], points["lambda"], color=OURS)
    for name, *point in points[["set", "distance", "lambda"]].to_numpy():
        axes.annotate(name, point, (0, 6), textcoords="offset points", ha="center", parse_math=False)
    lines = [(PAPERS_LINE, f"paper: {PAPERS_LINE}", PAPER)]
    if fit := our_line(points):
        lines.append((fit[0], f"ours: {fit[0]}", OURS))
    x = np.array([0, 1.1 * points["distance"].max()])
    for line, label, color in lines:
        axes.plot(x, np.exp(line.slope * x + line.intercept), color=color, label=label, alpha=0.7)
    axes.legend(frameon=False)
    return figure
