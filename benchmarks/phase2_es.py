"""The margin paper's ES once more, with a switch at each place where the paper can be read in two ways."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numba import njit
from scipy.spatial.distance import cdist

from gpdt import Dataset, Tree
from gpdt.margin import Discriminant, discriminants
from gpdt.margin.objective import EPSILON
from gpdt.margin.strategy import random_steps


class Reading(NamedTuple):
    """The defaults are gpdt's reading."""

    epsilon: float = EPSILON
    in_all_features: bool = False  # where the closest pair is sought
    needs_tree: bool = True  # a row is correct only if the whole tree gets it right
    needs_side: bool = True  # and only if it is on its class's side of the line
    guard: bool = True
    rescale: bool = True  # bring ‖w‖ near 1 before the first step
    order: Literal["root first", "leaves first", "in rounds"] = "root first"


class Problem(NamedTuple):
    """The rows that reach one split."""

    points: np.ndarray  # (rows, the split's features and a 1)
    y: np.ndarray
    weights: np.ndarray
    correct_if: np.ndarray  # (rows, sides): whether the tree gets the row right if it goes that way
    class_pairs: np.ndarray
    row_pairs: np.ndarray  # for each class pair in turn, all pairs of its rows, the closest first
    starts: np.ndarray  # of each class pair in `row_pairs`


def widen(tree: Tree, data: Dataset, seed: int, reading: Reading) -> Tree:
    rng, splits = np.random.default_rng(seed), discriminants(tree)
    turns = {"root first": splits, "leaves first": splits[::-1], "in rounds": splits * 5}[reading.order]
    for split in turns:
        line = np.array([*(weight for _, weight in tree.terms(split.node)), tree.bias[split.node]])
        if reading.rescale:
            line *= 2.0 ** -round(math.log2(math.hypot(*line[:-1])))
        steps = random_steps(10_000 // len(turns), len(line), 0.01, rng)
        switches = reading.epsilon, reading.needs_tree, reading.needs_side
        line = _climb(line, steps, _problem(tree, data, split, reading), reading.guard, switches)
        tree = with_line(tree, split.node, line)
    return tree


def reaching(tree: Tree, data: Dataset, node: int) -> tuple[Dataset, np.ndarray]:
    """The rows that reach a split, and whether each of its two subtrees gets them right."""
    rows = data.take(next(rows for at, rows, _ in tree.partition(data.X) if at == node))
    subtrees = (tree.rewired(tree.left, tree.right, side[node]) for side in (tree.left, tree.right))
    return rows, np.column_stack([subtree.predict(rows.X) == rows.y for subtree in subtrees])


def with_line(tree: Tree, node: int, line: np.ndarray) -> Tree:
    weights, bias = tree.weights.copy(), tree.bias.copy()
    weights[node, tree.features[node] >= 0], bias[node] = line[:-1], line[-1]
    return replace(tree, weights=weights, bias=bias)


def _problem(tree: Tree, data: Dataset, split: Discriminant, reading: Reading) -> Problem:
    rows, correct_if = reaching(tree, data, split.node)
    points = rows.X[:, split.features]
    space = rows.X if reading.in_all_features else points
    row_pairs = []
    for pair in split.class_pairs:
        a, b = (np.flatnonzero(rows.y == label) for label in pair)
        first, second = np.divmod(np.argsort(cdist(space[a], space[b]), axis=None), max(len(b), 1))
        row_pairs.append(np.column_stack([a[first], b[second]]))
    starts = np.cumsum([0, *map(len, row_pairs)])
    points = np.ascontiguousarray(np.c_[points, np.ones(len(rows))])
    return Problem(
        points, rows.y, rows.weights, correct_if, np.array(split.class_pairs), np.vstack(row_pairs), starts
    )


@njit(error_model="numpy")
def _climb(line: np.ndarray, steps: np.ndarray, problem: Problem, guard: bool, switches: tuple) -> np.ndarray:
    accuracy, margin = _judge(line, problem, -np.inf, switches)
    for step in steps:
        child_accuracy, child_margin = _judge(line + step, problem, accuracy if guard else -np.inf, switches)
        if child_margin > margin:
            line, accuracy, margin = line + step, child_accuracy, child_margin
    return line


@njit(error_model="numpy")
def _judge(line: np.ndarray, problem: Problem, least_accuracy: float, switches: tuple) -> tuple[float, float]:
    """The weight of the correct rows, and the mean of Eq. 8 over the class pairs (-inf if there is none)."""
    epsilon, needs_tree, needs_side = switches
    points, y, weights, correct_if, class_pairs, row_pairs, starts = problem
    distances = points @ line / np.sqrt(np.sum(line[:-1] ** 2))
    accuracy = 0.0
    for row in range(len(y)):
        accuracy += weights[row] * correct_if[row, int(distances[row] > 0)]
    if accuracy < least_accuracy:
        return accuracy, -np.inf
    total, n_pairs, is_correct = 0.0, 0, np.zeros(len(y), np.bool_)
    for pair, (a, b) in enumerate(class_pairs):
        sv_a, sv_b, penalty, size = np.inf, np.inf, 0.0, 0.0
        for row in range(len(y)):
            if y[row] != a and y[row] != b:
                continue
            distance, goes_right = abs(distances[row]), distances[row] > 0
            by_tree, by_side = correct_if[row, int(goes_right)], goes_right == (y[row] == b)
            is_correct[row] = (by_tree | (not needs_tree)) & (by_side | (not needs_side))
            size += weights[row]
            penalty += weights[row] * distance * (not (by_tree if needs_tree else by_side))
            sv_a = min(sv_a, distance if is_correct[row] & (y[row] == a) else np.inf)
            sv_b = min(sv_b, distance if is_correct[row] & (y[row] == b) else np.inf)
        if sv_a + sv_b < np.inf:
            place = starts[pair]
            while not (is_correct[row_pairs[place, 0]] & is_correct[row_pairs[place, 1]]):
                place += 1
            cpd_a, cpd_b = abs(distances[row_pairs[place, 0]]), abs(distances[row_pairs[place, 1]])
            total += (cpd_a + cpd_b) / (abs(cpd_a - cpd_b) + 2 * epsilon) + sv_a + sv_b - penalty / size
            n_pairs += 1
    return accuracy, total / n_pairs if n_pairs else -np.inf
