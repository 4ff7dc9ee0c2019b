"""One split as a scatter plot: the rows that reach it, its line and its margin."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gpdt.export.captions import colour
from gpdt.export.mixed import state, weighted_sum
from gpdt.export.model import Model
from gpdt.export.wording import words
from gpdt.plots.canvas import INK

MAX_POINTS = 2_000  # of one panel
MAX_BUBBLES = 40  # with more distinct values than this, the rows of a lane are spread out instead
MAX_CLASS_LANES = 8


class Axis(NamedTuple):
    title: str
    values: np.ndarray
    weight: float  # in the split; 0 for an axis that only keeps the classes apart
    lanes: list[str] | None = None  # the names of the values 0, 1, ... if these are not quantities


def axes_of_split(model: Model, node: int, X: np.ndarray, y: np.ndarray) -> tuple[Axis, Axis]:
    """Two axes in which the split is exactly a line: its first term, and the sum of the others."""
    terms, columns = model.terms(node), [X[:, feature] for feature, _ in model.tree.terms(node)]
    single = []
    for (feature, weight), values in zip(terms[:2], columns, strict=False):
        lanes = (
            None if feature.kind == "number" else [state(model, feature, holds) for holds in (False, True)]
        )
        single.append(Axis(words(model.column(feature).name), values, weight, lanes))
    if len(terms) == 2:
        return single[0], single[1]
    if len(terms) > 2:
        rest = sum(weight * values for (_, weight), values in zip(terms[1:], columns[1:], strict=True))
        summed = Axis(weighted_sum(model, terms[1:]), np.asarray(rest), 1.0)
        return (summed, single[0]) if single[0].lanes else (single[0], summed)
    present, lane = np.unique(y, return_inverse=True)
    if not 0 < len(present) <= MAX_CLASS_LANES:
        return single[0], Axis("", np.zeros(len(y)), 0.0, [""])
    names = [words(model.classes[label]) for label in present]
    return single[0], Axis(words(model.target or "class"), lane.astype(float), 0.0, names)


def draw_split(
    axes: Axes, model: Model, node: int, across: Axis, up: Axis, y: np.ndarray, is_correct: np.ndarray
) -> None:
    """The margin reaches to the nearest row on each side among those that the tree gets right."""
    threshold = model.threshold(node)
    scores = across.weight * across.values + up.weight * up.values - threshold
    below, above = scores[is_correct & (scores <= 0)], scores[is_correct & (scores > 0)]
    margin = (below.max() if below.size else 0.0, above.min() if above.size else 0.0)
    limits = _limits(across), _limits(up)
    heights = np.array(limits[1]) if up.lanes is None else np.repeat(np.arange(len(up.lanes)), 2)
    # In a lane the other term is constant, so the line is a step.
    drawn = heights if up.lanes is None else heights + np.tile([-0.5, 0.5], len(up.lanes))
    line, low, high = ((threshold + score - up.weight * heights) / across.weight for score in (0, *margin))
    if up.lanes and not across.lanes:  # a lane's threshold may lie far outside the picture
        room = limits[0][1] - limits[0][0]
        line, low, high = np.clip([line, low, high], limits[0][0] - room, limits[0][1] + room)
    if across.lanes:
        line = np.where(line < 0, -0.5, np.where(line < 1, 0.5, 1.5))
    else:
        axes.fill_betweenx(drawn, low, high, color=INK, alpha=0.16, linewidth=0, gid="margin")
    edges = min(limits[0][0], line.min()), max(limits[0][1], line.max())
    for child, edge in zip(model.children(node), edges, strict=True):
        tint = colour(model.tree.labels[child])
        axes.fill_betweenx(drawn, edge, line, color=tint, alpha=0.09, linewidth=0, zorder=0)
    axes.plot(line, drawn, color=INK, linewidth=1.2, zorder=3, gid="split")
    _draw_rows(axes, across, up, y)
    axes.set(xlim=limits[0], ylim=limits[1])


def _limits(axis: Axis) -> tuple[float, float]:
    if axis.lanes:
        return -0.5, len(axis.lanes) - 0.5
    low, high = (axis.values.min(), axis.values.max()) if axis.values.size else (0.0, 1.0)
    room = 0.1 * (high - low) or 0.1 * abs(low) or 1
    return low - room, high + room


def _draw_rows(axes: Axes, across: Axis, up: Axis, y: np.ndarray) -> None:
    """Rows keep their true places. Those that share one make a disc whose rings have the classes' areas."""
    if not len(y):
        return
    random = np.random.default_rng(0)
    rows = random.permutation(len(y))[:MAX_POINTS]
    points = np.column_stack([across.values[rows], up.values[rows], y[rows]])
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
    colours = [colour(int(label)) for label in points[:, 2]]
    axes.scatter(
        points[:, 0],
        points[:, 1],
        np.maximum(unit * areas, 4),
        colours,
        edgecolors="white",
        lw=0.25,
        rasterized=True,
        gid="rows",
    )
