"""Every split's scatter plot, laid out as the tree or in a grid."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from gpdt.checks import check_choice
from gpdt.export.captions import class_name, colour, question, wrapped
from gpdt.export.model import Model
from gpdt.export.wording import count_of
from gpdt.plots.canvas import INK, drawing
from gpdt.plots.layout import BORDER, GAP, shown_splits
from gpdt.plots.scatter import axes_of_split, draw_split
from gpdt.plots.tree import PADDING, Box, Sheet, draw_tree
from gpdt.problem.inputs import as_labels

PLOT_SIZE = (1.95, 1.55)  # inches
GRID_COLUMNS = 3
MAX_LEGEND_CLASSES = 24


def plot_splits(
    model: Any,
    X: Any,
    y: Any,
    *,
    layout: Literal["tree", "grid"] = "tree",
    max_leaves: int = 16,
    figure: Figure | None = None,
) -> Figure:
    """Draw each split over its own features, with the rows of X that reach it, its line and its margin.

    Past `max_leaves`, the subtrees with the fewest rows are folded. The picture goes into `figure`, if given.
    """
    check_choice("layout", layout, ["tree", "grid"])
    view = Model.of(model)
    splits, encoded = shown_splits(view, max_leaves), model._encode(X)
    labels = as_labels(y, len(encoded))
    codes = pd.Index(model.classes_).get_indexer(labels)
    if (codes < 0).any():
        raise ValueError(f"y has the label {labels[codes < 0].tolist()[0]!r}, which the model never saw.")
    is_correct = view.tree.predict(encoded) == codes
    reaching = {node: rows for node, rows, _ in view.tree.partition(encoded) if node in splits}
    with drawing(figure) as figure:
        sheet = Sheet(figure)
        panels: dict[int, Box] = {}
        for node in splits:
            rows = reaching[node]
            panels[node] = Panel(sheet, view, node, encoded[rows], codes[rows], is_correct[rows])
        room = _add_legend(figure, view)
        if layout == "tree" or not panels:
            draw_tree(sheet, view, panels, room)
        else:
            _draw_grid(sheet, list(panels.values()), room)
    return figure


class Panel(Box):
    """A split's box, with its scatter plot under the text."""

    def __init__(
        self, sheet: Sheet, model: Model, node: int, X: np.ndarray, y: np.ndarray, is_correct: np.ndarray
    ) -> None:
        super().__init__(sheet, question(model, node, 38), count_of(len(y), "row"))
        self.text_height = self.size[1]
        across, up = axes_of_split(model, node, X, y)
        self.axes = sheet.figure.add_axes(sheet.share(0, 0, *PLOT_SIZE))
        draw_split(self.axes, model, node, across, up, y, is_correct)
        for axis, content, width in ((self.axes.xaxis, across, 30), (self.axes.yaxis, up, 24)):
            axis.set_label_text(wrapped(content.title, width), size=8)
            axis.set_tick_params(length=2, pad=2, labelsize=7)
            axis.labelpad = 2
            if content.lanes:
                names = [_shortened(name, len(content.lanes)) for name in content.lanes]
                axis.set_ticks(range(len(names)), names, parse_math=False)
            else:
                is_whole = bool((content.values % 1 == 0).all())
                axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_whole))
        # The labels' room is measured, so that names of any length fit.
        inner, outer = self.axes.get_window_extent(), self.axes.get_tightbbox()
        assert outer is not None
        dpi = sheet.figure.dpi
        self.width, height = outer.width / dpi, outer.height / dpi
        self.inset = ((inner.x0 - outer.x0) / dpi, (outer.y1 - inner.y1) / dpi)
        self.size = (max(self.size[0], self.width + 2 * PADDING), self.text_height + height + PADDING)

    def place(self, x: float, top: float) -> None:
        super().place(x, top)
        left = x - self.width / 2 + self.inset[0]
        self.axes.set_position(self.sheet.share(left, top + self.text_height + self.inset[1], *PLOT_SIZE))


def _shortened(name: str, n_lanes: int) -> str:
    lines = wrapped(name, 14).split("\n")
    kept = max(8 // n_lanes, 1)
    return "\n".join(lines[:kept]) + ("…" if len(lines) > kept else "")


def _add_legend(figure: Figure, model: Model) -> tuple[float, float]:
    """Add the legend at the bottom, and return the width and the height that it needs."""
    classes = model.classes[:MAX_LEGEND_CLASSES]
    names = [wrapped(class_name(model, label), 24) for label in classes] + ["split", "margin"]
    handles = [Line2D([], [], color=colour(label), marker="o", linestyle="") for label in range(len(classes))]
    keys = [*handles, Line2D([], [], color=INK, linewidth=1.2), Patch(color=INK, alpha=0.16, linewidth=0)]
    legend = figure.legend(keys, names, loc="lower center", ncols=min(len(names), 6), handlelength=1.4)
    extent = legend.get_window_extent()
    return extent.width / figure.dpi + 2 * BORDER, extent.height / figure.dpi + PADDING


def _draw_grid(sheet: Sheet, panels: list[Box], room: tuple[float, float]) -> None:
    cell = tuple(np.max([panel.size for panel in panels], axis=0))
    step, n_columns = np.add(cell, GAP), min(len(panels), GRID_COLUMNS)
    width = max(n_columns * step[0] + GAP, room[0])
    sheet.resize(width, math.ceil(len(panels) / n_columns) * step[1] + GAP + room[1])
    for place, panel in enumerate(panels):
        row, column = divmod(place, n_columns)
        panel.size = cell
        panel.place(width / 2 + (column - (n_columns - 1) / 2) * step[0], GAP + row * step[1])
