"""Fitness and size by generation, and accuracy against leaves."""

from __future__ import annotations

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpdt.export.captions import COLOURS
from gpdt.plots.canvas import GREY, drawing


def plot_evolution(model: Any, *, figure: Figure | None = None) -> Figure:
    """Draw fitness and size by generation, of an evolved model or a result of `evolve`."""
    logbook = getattr(model, "logbook_", getattr(model, "logbook", None))
    if not logbook:
        raise ValueError(
            f"This {type(model).__name__} has no generations to draw: it is unfitted, or not evolved."
        )
    log = pd.DataFrame(list(logbook))
    marker = "o" if len(log) == 1 else ""
    with drawing(figure) as figure:
        for axes, title, suffix in zip(_panels(figure, 2), ("fitness", "leaves"), ("", "_size"), strict=True):
            axes.plot(log["gen"], log["best" + suffix], color=COLOURS[0], marker=marker, label="best tree")
            axes.plot(
                log["gen"], log["mean" + suffix], color=GREY, marker=marker, lw=1, label="population mean"
            )
            axes.set(xlabel="generation", ylabel=title)
        figure.axes[-2].legend()
        figure.axes[-1].set_ylim(bottom=0)
        figure.axes[-1].yaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


def plot_size_curve(curve: pd.DataFrame, *, figure: Figure | None = None) -> Figure:
    """Draw the table that `size_curve` returns: accuracy against leaves, with its standard error."""
    if not {"leaves", "accuracy", "standard_error"} <= set(getattr(curve, "columns", ())):
        raise TypeError("plot_size_curve takes the table that size_curve(model, X, y) returns.")
    leaves, accuracy, error = curve["leaves"], curve["accuracy"], curve["standard_error"]
    with drawing(figure) as figure:
        (axes,) = _panels(figure, 1)
        axes.fill_between(
            leaves, accuracy - error, accuracy + error, color=COLOURS[0], alpha=0.15, linewidth=0
        )
        axes.plot(leaves, accuracy, color=COLOURS[0], marker="o", markersize=4)
        axes.set(xlabel="leaves, at most", ylabel="accuracy on unseen rows")
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return figure


def _panels(figure: Figure, count: int) -> list[Axes]:
    figure.set_size_inches(3 + 2.5 * count, 2.8)
    figure.set_layout_engine("constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y", alpha=0.3)
    return panels
