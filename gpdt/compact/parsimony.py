"""No more tree than earns its keep: dropping the leaves and terms that only luck speaks for."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gpdt.compact import moves
from gpdt.compact.search import Search
from gpdt.compact.sketch import Sketch
from gpdt.data.dataset import Dataset

LEAF_LUCK, TERM_LUCK = 3.0, 2.0  # the standard errors that the best of many tries gains on noise
DOUBT = 1.0  # the merit, in real rows, that is given up for fewer leaves,
DOUBTED_ROWS = 2  # if they set no more real rows right than this
TERM_DOUBT = 0.2  # the same for a split's further terms, if they set none right


def one_row(data: Dataset) -> float:
    """One row's share of the weight, but not so much that a tiny table can afford no split."""
    return 1 / max(data.weights.sum(), 100)


def with_fewer_leaves(sketch: Sketch, search: Search, data: Dataset, rng: Generator) -> Sketch:
    first = smaller = sketch
    while smaller.n_leaves > max(1, sketch.n_leaves - 2):  # two leaves may go together where one cannot
        smaller = moves.shrink(search, smaller, rng)
        if _is_luck(sketch, smaller, search, data, LEAF_LUCK):
            first = sketch = smaller
        elif _is_close(first, smaller, search, data, DOUBT, DOUBTED_ROWS):
            sketch = smaller
    return sketch


def with_fewer_terms(sketch: Sketch, search: Search, data: Dataset, rng: Generator) -> Sketch:
    narrow = replace(search, term_cost=1.0)  # more than any term can earn
    for node in np.flatnonzero((sketch.features[:, 1:] >= 0).any(axis=1)).tolist():
        plainer = narrow.refitted(sketch, node, rng)
        rivals = sketch, plainer, search, data
        if _is_luck(*rivals, TERM_LUCK) or _is_close(*rivals, TERM_DOUBT, 0):
            sketch = plainer
    return sketch


def _is_close(
    sketch: Sketch, simpler: Sketch, search: Search, data: Dataset, doubt: float, rows: int
) -> bool:
    rows_lost = round(_hits(sketch, search, data).sum() - _hits(simpler, search, data).sum())
    return rows_lost <= rows and search.merit(sketch) - search.merit(simpler) <= doubt * one_row(data)


def _is_luck(sketch: Sketch, simpler: Sketch, search: Search, data: Dataset, errors: float) -> bool:
    """Whether luck on the real rows, by McNemar's test, explains all the merit that the simpler one lacks.

    A tree that hardly errs has little noise to be lucky with.
    """
    hits = _hits(sketch, search, data)
    gains, total = hits - _hits(simpler, search, data), data.weights.sum()
    luck = np.clip(gains.sum(), 0, errors * np.sqrt(min(np.abs(gains).sum(), total - hits.sum()).clip(0)))
    return bool(search.merit(sketch) - search.merit(simpler) <= search.real_share * luck / total)


def _hits(sketch: Sketch, search: Search, data: Dataset) -> np.ndarray:
    return data.weights * (search.units.to_tree(sketch, data.n_classes).predict(data.X) == data.y)
