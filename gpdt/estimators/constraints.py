"""The compact estimators' parameters as constraints, and what a user's edit breaks of them."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from gpdt.checks import check_integer, check_number
from gpdt.gp.papers.toolbox import MAX_DEPTH
from gpdt.optimize.constraints import (
    Structure,
    Violation,
    find_violations,
    fixed_answers,
    fixed_nodes,
    put_under_first_splits,
)
from gpdt.optimize.monotonic import split_directions
from gpdt.problem.constraints import Constraints, FirstSplit, column_directions, feature_directions
from gpdt.problem.dataset import Dataset
from gpdt.problem.encoding import Encoder
from gpdt.problem.losses import Loss
from gpdt.problem.question import Question
from gpdt.problem.rows import Units
from gpdt.problem.training import Scale, Training
from gpdt.trees.conditions import parse_condition
from gpdt.trees.tree import Tree

LEAF_SHARE, FEWEST_LEAF_ROWS, MOST_LEAF_ROWS = 0.01, 5, 20  # "auto" is that share, within these bounds,
TINY_TABLE_LEAVES = 6  # but leaves any table room for so many leaves
FEW_ROWS, SHORT_DEPTH = 2000, 6  # without a teacher, so few rows gain nothing from longer rules
TIE = 1e-6  # in standard units: float32 must see a row on a user's threshold as not above it


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_limits(max_depth: Any, min_samples_leaf: Any, first_splits: Any, max_leaves: int) -> None:
    if (n_splits := len(_texts(first_splits))) >= max_leaves:
        raise ValueError(f"first_splits make {n_splits + 1:,} leaves, and max_leaves is {max_leaves}.")
    if not (max_depth is None or is_auto(max_depth)):
        check_integer("max_depth, if not 'auto' or None,", max_depth, 1, MAX_DEPTH)
    is_share = isinstance(min_samples_leaf, Real) and 0 < float(min_samples_leaf) < 1
    if not (is_auto(min_samples_leaf) or is_share):
        check_integer("min_samples_leaf, if not 'auto' or a share between 0 and 1,", min_samples_leaf, 1)


def _texts(first_splits: Any) -> list[str]:
    given = [] if first_splits is None else [first_splits] if isinstance(first_splits, str) else first_splits
    if not isinstance(given, list | tuple | np.ndarray | Mapping):
        raise ValueError(f"first_splits must be a list of conditions, such as ['age < 18'], not {given!r}.")
    return given.tolist() if isinstance(given, np.ndarray) else list(given)


def parse_first_splits(first_splits: Any, encoder: Encoder) -> tuple[Encoder, tuple[FirstSplit, ...]]:
    """The splits in the user's units, with no answers, and the encoder with any indicators that they need."""
    splits = []
    for text in _texts(first_splits):
        try:
            encoder, question, yes_is_right = parse_condition(text, encoder)
        except ValueError as error:
            raise ValueError(f"first_splits: {error}") from None
        splits.append(FirstSplit(question, yes_is_right))
    return encoder, tuple(splits)


def find_policy_leaves(first_splits: Any, encoder: Encoder, tree: Tree) -> frozenset[int]:
    """The leaves of a tree in the user's units whose answer `first_splits` fixes."""
    if not isinstance(first_splits, Mapping):
        return frozenset()
    splits = zip(parse_first_splits(first_splits, encoder)[1], first_splits.values(), strict=True)
    nodes = fixed_answers(tree, tuple(split._replace(answer=answer) for split, answer in splits))
    return frozenset(node for node in nodes if tree.is_leaf[node])


def _read_answer(text: str, answer: Any, training: Training, loss: Loss) -> float | None:
    """A policy's label as a class number, or its number."""
    if answer is None:
        return None
    if training.real.outcome.has_classes:
        labels = training.classes.tolist()
        if not (np.isscalar(answer) and answer in labels):
            raise ValueError(f"first_splits answers {text!r} with {answer!r}, which is not among {labels}.")
        return labels.index(answer)
    check_number(f"The answer to {text!r} in first_splits", answer, 0 if loss.link == "log" else -1e300)
    return float(answer)


def constraints_of(model: Any, training: Training, loss: Loss) -> Constraints:
    """Those of a compact estimator on these rows, with its first splits in the user's units."""
    encoder, total = training.encoder, training.real.weights.sum()
    first_splits = parse_first_splits(model.first_splits, encoder)[1]
    if isinstance(model.first_splits, Mapping):
        first_splits = tuple(
            split._replace(answer=_read_answer(*given, training, loss))
            for split, given in zip(first_splits, model.first_splits.items(), strict=True)
        )
    max_depth, least = model.max_depth, model.min_samples_leaf
    if is_auto(max_depth):
        max_depth = max(math.ceil(math.log2(model.max_leaves)), len(first_splits) - 1) + 3
        if max_depth > SHORT_DEPTH and model.teacher is None and total < FEW_ROWS:
            max_depth -= 1
    if is_auto(least):
        usual = min(max(LEAF_SHARE * total, FEWEST_LEAF_ROWS), MOST_LEAF_ROWS)
        least = min(max(usual, loss.least_rows), total / TINY_TABLE_LEAVES)
    elif not isinstance(least, Integral):
        least = math.ceil(least * total)
    monotonic = feature_directions(directions := column_directions(model.monotonic_cst, encoder), encoder)
    if any(directions) and len(training.classes) > 2:
        raise ValueError(f"monotonic_cst needs two classes, and y has {len(training.classes)}.")
    return Constraints(
        int(model.max_leaves),
        int(max_depth or MAX_DEPTH),
        int(model.features_per_split),
        float(least),
        int(model.features_per_leaf),
        monotonic,
        first_splits,
    )


def rare_class_sizes(real: Dataset, constraints: Constraints) -> np.ndarray:
    """What a row of each class counts for, such that a whole class is enough for a leaf, however rare."""
    totals = real.class_totals()
    return np.maximum(constraints.min_samples_leaf / np.where(totals > 0, totals, np.inf), 1)


def check_feasible(model: Any, constraints: Constraints, real: Dataset) -> None:
    """Refuse constraints that no tree can meet."""
    least, splits = constraints.min_samples_leaf, constraints.first_splits
    if least > real.weights.sum():
        raise ValueError(f"min_samples_leaf is {least:g}, but there are only {real.weights.sum():g} rows.")
    if len(splits) > constraints.max_depth:
        raise ValueError(f"first_splits are {len(splits)} deep, and max_depth is {constraints.max_depth}.")
    if not splits:
        return
    tree = put_under_first_splits(Tree.leaf(0, 1), splits)
    sizes, texts = tree.count(real).sum(axis=1), _texts(model.first_splits)
    for node, text in zip(fixed_nodes(tree, splits), texts, strict=True):
        if constraints.monotonic is not None and np.isnan(
            split_directions(tree, constraints.monotonic)[node]
        ):
            raise ValueError(
                f"The terms of the first split {text!r} go against each other under monotonic_cst."
            )
        fewest = sizes[[tree.left[node], tree.right[node]]].min()
        if fewest < least and not is_auto(model.min_samples_leaf):
            raise ValueError(
                f"The first split {text!r} leaves {fewest:g} rows on one side,"
                f" and min_samples_leaf is {least:g}."
            )
        if not fewest:
            warnings.warn(f"The first split {text!r} sends all the training rows one way.", stacklevel=5)
    if constraints.monotonic is not None:
        _check_answers(tree, texts, constraints, real)


def _check_answers(tree: Tree, texts: list[str], constraints: Constraints, real: Dataset) -> None:
    """A policy on a monotonic column bounds all the rows after it, and must leave them some room."""
    assert constraints.monotonic is not None
    splits, directions = constraints.first_splits, split_directions(tree, constraints.monotonic)
    for at, (node, split) in enumerate(zip(fixed_nodes(tree, splits), splits, strict=True)):
        others = [each.answer for each in splits[at + 1 :] if each.answer is not None]
        others += [0.5] * real.outcome.has_classes
        above = directions[node] * (1 if split.yes_is_right else -1)
        if split.answer is not None and any(above * (split.answer - other) < 0 for other in others):
            raise ValueError(f"The answer of the first split {texts[at]!r} goes against monotonic_cst.")


def scale_question(question: Question, scale: Scale, units: Units) -> Question:
    """A user's question over scaled features."""
    features, weights = (np.array([term[part] for term in question.terms]) for part in range(2))
    largest = np.abs(scaled := weights * scale.half_span[features]).max()
    scaled, bias = scaled / largest, (question.bias / 2 + weights @ scale.half_low[features]) / largest
    bias -= TIE * (np.abs(scaled) @ units.spreads[features] + abs(bias + scaled @ units.centres[features]))
    return question._replace(
        terms=tuple(zip(features.tolist(), scaled.tolist(), strict=True)), bias=float(bias)
    )


def violations_of(tree: Tree, constraints: Constraints, class_sizes: np.ndarray) -> list[Violation]:
    """For a tree in the user's units, with its counts."""
    structure = Structure.of(tree, constraints.first_splits)
    return find_violations(tree, structure, tree.counts[tree.is_leaf] @ class_sizes, constraints)


def describe_violations(
    model: Any, tree: Tree, constraints: Constraints, class_sizes: np.ndarray
) -> Iterator[str]:
    """In words, the first violation of each parameter, and where the rows go against monotonicity."""
    for parameter, at in dict(reversed(violations_of(tree, constraints, class_sizes))).items():
        match parameter:
            case "max_leaves":
                yield f"it has {tree.n_leaves} leaves, and max_leaves is {constraints.max_leaves}"
            case "max_depth":
                yield f"it is {tree.depth} deep, and max_depth is {constraints.max_depth}"
            case "first_splits":
                yield f"it does not start with {_texts(model.first_splits)[at]} of first_splits"
            case "answer":
                yield f"node {at} is split, and so no longer gives the answer that first_splits sets"
            case "min_samples_leaf":
                least = math.ceil(constraints.min_samples_leaf)
                yield f"node {at} has {tree.counts[at].sum():g} rows, and min_samples_leaf is {least}"
            case "monotonic_cst":
                yield f"the terms at node {at} go against each other under monotonic_cst, which now fails"
    if constraints.monotonic is not None:
        directions, totals = split_directions(tree, constraints.monotonic), tree.counts.sum(axis=1)
        rates = (
            tree.counts[:, -1] / np.where(totals > 0, totals, np.nan) if tree.means is None else tree.means
        )
        for node in tree.splits.tolist():
            if directions[node] * (rates[tree.right[node]] - rates[tree.left[node]]) < 0:
                yield f"the rows at node {node} go against monotonic_cst, so its two sides are held level"
