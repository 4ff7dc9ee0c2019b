"""The (1+1)-ES that widens each split's margin (margin paper, section 3.2)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpdt.checks import check_integer, check_number, draw_seed
from gpdt.compiled import inlined, lean_kernel
from gpdt.margin.accuracy import DecidedRows, correct_weight
from gpdt.margin.discriminants import Rows, visit
from gpdt.margin.objective import Scratch, score_rows, split_margin
from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree

IN_TURN_PROBABILITY = 0.7
ROWS_PER_CALL = 50_000_000  # summed over steps; Python sees Ctrl-C only between calls


def maximize_margins(
    tree: Tree,
    data: Dataset,
    *,
    iterations: int = 10_000,
    sigma: float = 0.01,
    keep_accuracy: bool = True,
    random_state: Any = None,
) -> Tree:
    """Widen each split's margin (Eq. 8) with a (1+1) evolution strategy, root first.

    A split that asks for a set of categories stays as it is, and so does each side for missing values.

    Parameters
    ----------
    tree : Tree
    data : Dataset
        The training rows, in the tree's units.
    iterations : int
        Steps in all, shared equally among the splits.
    sigma : float
        The standard deviation of a step in one coefficient.
    keep_accuracy : bool
        Whether a step that lowers the training accuracy is refused, and not just penalised.
    random_state : int, NumPy generator or None

    Returns
    -------
    Tree
        With moved splits, and the counts and probabilities of `data`. Leaves keep their classes.
    """
    check_integer("iterations", iterations, 0)
    check_number("sigma", sigma, 0)
    rng = np.random.default_rng(draw_seed(random_state))
    weights, bias, splits = tree.weights.copy(), tree.bias.copy(), tree.splits.tolist()
    for split, line, rows in visit(tree, data):
        if _is_set(line, rows):
            continue
        n_steps = (iterations + len(splits) - 1 - splits.index(split.node)) // len(splits)
        # A line's scale is arbitrary, but the steps' is not. A power of two changes no row's side.
        line *= 2.0 ** -round(math.log2(math.hypot(*split.weights)))
        scratch, per_call = Scratch.of(rows), max(1, ROWS_PER_CALL // max(len(rows.weights), 1000))
        closest, sides = np.full((2, *rows.pairs.shape), -1), np.empty(len(rows.weights), bool)
        decided = DecidedRows.of(line, rows)
        for done in range(0, n_steps, per_call):
            decided = decided if np.array_equal(decided.line, line) else DecidedRows.of(line, rows)
            steps = random_steps(min(per_call, n_steps - done), len(line), sigma, rng)
            _hill_climb(
                line, steps, rows, bool(keep_accuracy), decided, scratch, sides, closest[0], closest[1]
            )
        weights[split.node, tree.features[split.node] >= 0], bias[split.node] = line[:-1], line[-1]
    return replace(tree, weights=weights, bias=bias).recounted(data)


def _is_set(line: np.ndarray, rows: Rows) -> bool:
    """Whether a split asks if any of several exclusive indicators is on. Unequal weights would hide that."""
    is_even = len(line) > 2 and bool((line[:-1] == -2 * line[-1]).all())
    return is_even and bool(np.isin(rows.points, (0, 1)).all() and rows.points.sum(axis=0).max() <= 1)


def random_steps(n_steps: int, n_coefficients: int, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Each step adds N(0, sigma) to the next coefficient in turn, or to a random subset of them."""
    in_turn = rng.random(n_steps) < IN_TURN_PROBABILITY
    is_next = (np.cumsum(in_turn)[:, None] - 1) % n_coefficients == np.arange(n_coefficients)
    lots = rng.random((n_steps, n_coefficients))
    in_subset = lots <= np.maximum(lots.min(axis=1, keepdims=True), 0.5)  # never empty
    return rng.normal(0, sigma, lots.shape) * np.where(in_turn[:, None], is_next, in_subset)


@lean_kernel
def _hill_climb(
    line: np.ndarray,
    steps: np.ndarray,
    rows: Rows,
    keep_accuracy: bool,
    decided: DecidedRows,
    scratch: Scratch,
    sides: np.ndarray,
    closest: np.ndarray,
    closest_if_moved: np.ndarray,
) -> None:
    """The parent `line` has one child a step, and gives way to it if the child's margin is larger."""
    score_rows(line, rows, scratch.scores)
    _note_sides(scratch.scores, sides)
    margin = split_margin(line, rows, scratch, closest, closest[0, 0] < 0)
    accuracy = child_accuracy = correct_weight(line, decided)
    for step in range(len(steps)):
        child = steps[step]
        for place in range(len(line)):
            child[place] += line[place]
        if keep_accuracy:
            child_accuracy = correct_weight(child, decided)
            if child_accuracy < accuracy - decided.tie:
                continue
        score_rows(child, rows, scratch.scores)
        rows_moved = _any_moved(scratch.scores, sides)
        _copy(closest, closest_if_moved)
        child_margin = split_margin(child, rows, scratch, closest_if_moved, rows_moved)
        if np.isfinite(child_margin) and not child_margin <= margin:  # the parent's may be NaN
            margin, accuracy = child_margin, max(accuracy, child_accuracy)
            _copy(closest_if_moved, closest)
            _note_sides(scratch.scores, sides)
            for place in range(len(line)):
                line[place] = child[place]


@inlined
def _note_sides(scores: np.ndarray, sides: np.ndarray) -> None:
    for row in range(len(scores)):
        sides[row] = scores[row] > 0


@inlined
def _any_moved(scores: np.ndarray, sides: np.ndarray) -> bool:
    moved = False
    for row in range(len(scores)):
        moved |= sides[row] != (scores[row] > 0)
    return moved


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for pair in range(len(source)):
        target[pair, 0], target[pair, 1] = source[pair, 0], source[pair, 1]
