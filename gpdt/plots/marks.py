"""Rows as marks: their colours, and their places along an axis."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array

from gpdt.export.captions import COLOURS, colour

MAX_POINTS = 2_000  # of one panel
MAX_BUBBLES = 40  # with more distinct values than this, the rows of a lane are spread out instead
LOW_TO_HIGH = LinearSegmentedColormap.from_list("", [COLOURS[0], "#b9bec4", COLOURS[1]])


class Axis(NamedTuple):
    title: str
    values: np.ndarray
    weight: float = 0.0  # in the split; 0 for an axis that only shows the target
    lanes: list[str] | None = None  # the names of the values 0, 1, ... if these are not quantities

    def limits(self) -> tuple[float, float]:
        if self.lanes:
            return -0.5, len(self.lanes) - 0.5
        low, high = (self.values.min(), self.values.max()) if self.values.size else (0.0, 1.0)
        room = 0.1 * (high - low) or 0.1 * abs(low) or 1
        return low - room, high + room


class Palette(NamedTuple):
    """The colours of classes or, given its `steps` from low through middle to high, of a quantity."""

    steps: np.ndarray | None = None

    def __call__(self, y: np.ndarray) -> np.ndarray:
        if self.steps is None:
            return to_rgba_array([colour(int(label)) for label in y])
        return LOW_TO_HIGH(np.interp(y, self.steps, [0, 0.5, 1]))


def draw_rows(axes: Axes, across: np.ndarray, up: Axis, y: np.ndarray, palette: Palette) -> None:
    """Rows keep their true places. Those that share one make a disc whose rings have the classes' areas."""
    if not len(y):
        return
    random = np.random.default_rng(0)
    rows = random.permutation(len(y))[:MAX_POINTS]
    points = np.column_stack([across[rows], up.values[rows], y[rows]]).astype(np.float64)
    if up.lanes and len(np.unique(points[:, :2], axis=0)) > MAX_BUBBLES:
        points[:, 1] += random.uniform(-0.36, 0.36, len(points))
    points, counts = np.unique(points, axis=0, return_counts=True)
    spots = np.unique(points[:, :2], axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((counts, spots))  # at each spot the rarest class is the innermost
    totals = np.cumsum(counts[order])
    areas = totals - (totals - counts[order])[np.searchsorted(spots[order], spots[order])]
    unit = min(np.clip(160 / np.sqrt(len(rows)), 5, 16), 420 / areas.max())
    largest_first = np.lexsort((random.random(len(areas)), -areas))
    points, areas = points[order][largest_first], areas[largest_first]
    sizes, colours = np.maximum(unit * areas, 4), palette(points[:, 2])
    axes.scatter(
        points[:, 0], points[:, 1], sizes, colours, edgecolors="white", lw=0.25, rasterized=True, gid="rows"
    )
