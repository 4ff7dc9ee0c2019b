"""No more tree than earns its keep: dropping the leaves and terms that only luck speaks for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gpdt.compact import moves
from gpdt.compact.search import Search
from gpdt.compact.sketch import Sketch
from gpdt.problem.dataset import Dataset

LEAF_LUCK, TERM_LUCK = 3.0, 2.0  # the standard errors that the best of many tries gains on noise
DOUBT = 1.0  # the merit, in real rows, that is given up for fewer leaves,
DOUBTED_ROWS = 2  # if they set no more real rows right than this
TERM_DOUBT = 0.2  # the same for a split's further terms, if they set none right


def one_row(data: Dataset) -> float:
    """One row's share of the weight, but not so much that a tiny table can afford no split."""
    return 1 / max(data.weights.sum(), 100)


class _Judged(NamedTuple):
    sketch: Sketch
    merit: float
    hits: np.ndarray  # the weight of each real row that the tree gets right, and 0 for the others


def with_fewer_leaves(sketch: Sketch, search: Search, data: Dataset, rng: Generator) -> Sketch:
    first = kept = smaller = _judged(sketch, search, data)
    # Two leaves may go together where one cannot.
    while smaller.sketch.n_leaves > max(1, kept.sketch.n_leaves - 2):
        smaller = _judged(moves.shrink(search, smaller.sketch, rng), search, data)
        if _is_luck(kept, smaller, search, data, LEAF_LUCK):
            first = kept = smaller
        elif _is_close(first, smaller, DOUBT * one_row(data), DOUBTED_ROWS):
            kept = smaller
    return kept.sketch


def with_fewer_terms(sketch: Sketch, search: Search, data: Dataset, rng: Generator) -> Sketch:
    narrow = replace(search, term_cost=1.0)  # more than any term can earn
    kept, doubt = _judged(sketch, search, data), TERM_DOUBT * one_row(data)
    for node in np.flatnonzero((sketch.features[:, 1:] >= 0).any(axis=1)).tolist():
        plainer = _judged(narrow.refitted(kept.sketch, node, rng), search, data)
        if _is_luck(kept, plainer, search, data, TERM_LUCK) or _is_close(kept, plainer, doubt, 0):
            kept = plainer
    return kept.sketch


def _judged(sketch: Sketch, search: Search, data: Dataset) -> _Judged:
    is_right = search.units.to_tree(sketch, data.n_classes).predict(data.X) == data.y
    return _Judged(sketch, search.merit(sketch), data.weights * is_right)


def _is_close(tree: _Judged, simpler: _Judged, doubt: float, rows: int) -> bool:
    return round(tree.hits.sum() - simpler.hits.sum()) <= rows and tree.merit - simpler.merit <= doubt


def _is_luck(tree: _Judged, simpler: _Judged, search: Search, data: Dataset, errors: float) -> bool:
    """Whether luck on the real rows, by McNemar's test, explains all the merit that the simpler one lacks.

    A tree that hardly errs has little noise to be lucky with.
    """
    gains, total = tree.hits - simpler.hits, data.weights.sum()
    at_stake = min(np.abs(gains).sum(), total - tree.hits.sum()).clip(0)
    luck = np.clip(gains.sum(), 0, errors * np.sqrt(at_stake))
    return bool(tree.merit - simpler.merit <= search.real_share * luck / total)
