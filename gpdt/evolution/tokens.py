"""The margin paper's grammar (section 4.2) for kernels: an expression is its nodes in prefix order.

Root     ::= root(Split, Node, Node)
Node     ::= branch(Split, Node, Node) | label
Split    ::= Constant * Feature + ... + Constant > 0
Constant ::= Constant (+ - * /) Constant | number
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpdt.compiled import inlined, int64, lean_kernel
from gpdt.evolution.lanes import copy
from gpdt.evolution.seeds import below, derive, uniform

# Checkpoints store these kinds, so their numbers never change.
ROOT, BRANCH, SPLIT, ADD, SUBTRACT, MULTIPLY, DIVIDE, NUMBER, FEATURE, LABEL = range(10)
ROOT_TYPE, NODE_TYPE, SPLIT_TYPE, CONSTANT_TYPE, FEATURE_TYPE = range(5)
TYPE_OF = np.array([ROOT_TYPE, NODE_TYPE, SPLIT_TYPE, *[CONSTANT_TYPE] * 5, FEATURE_TYPE, NODE_TYPE])

CONSTANT_DEPTH = 2  # levels of arithmetic in one constant
ARITHMETIC_PROBABILITY = 0.1
REGROWN_DEPTH = 2  # decisions in a subtree that mutation grows
LARGEST_CONSTANT = 1e100
SOUND, TOO_DEEP = -1, -2


class Shape(NamedTuple):
    """What a grammar's trees are made of. Depths count decisions."""

    n_features: int
    n_classes: int
    terms: int
    init_depth: int
    max_depth: int

    @property
    def longest_decision(self) -> int:
        """The most tokens of a branch and its split."""
        return 2 + self.terms + (self.terms + 1) * (2 ** (CONSTANT_DEPTH + 1) - 1)

    def longest_tree(self, depth: int) -> int:
        return 2**depth * (self.longest_decision + 1)

    def stack(self, length: int) -> np.ndarray:
        """Scratch space for a kernel that walks this many tokens."""
        return np.empty(2 * (length + 2 * self.terms + 3), np.int64)


class Tokens(NamedTuple):
    kinds: np.ndarray
    values: np.ndarray  # a number's value, a feature's index or a label's class; else 0

    @classmethod
    def empty(cls, length: int) -> "Tokens":
        return cls(np.empty(length, np.uint8), np.empty(length))


class Forest(NamedTuple):
    """Whole trees end to end: tree i is tokens[bounds[i]:bounds[i + 1]]."""

    tokens: Tokens
    bounds: np.ndarray

    @classmethod
    def of(cls, trees: Sequence[Tokens]) -> "Forest":
        tokens = Tokens(*map(np.concatenate, zip(*trees, strict=True)))
        return cls(tokens, np.cumsum([0, *(len(tree.kinds) for tree in trees)]))

    def verdicts(self, shape: Shape) -> np.ndarray:
        """What `judge` says of each tree."""
        verdicts = np.empty(len(self.bounds) - 1, np.int64)
        _judge_all(self, shape, shape.stack(np.diff(self.bounds).max()), verdicts)
        return verdicts


@inlined
def arity(kind: int, shape: Shape) -> int:
    if kind >= NUMBER:
        return 0
    return 3 if kind <= BRANCH else 2 * shape.terms + 1 if kind == SPLIT else 2


@inlined
def argument_type(kind: int, place: int) -> int:
    if kind <= BRANCH:
        return SPLIT_TYPE if place == 0 else NODE_TYPE
    return FEATURE_TYPE if kind == SPLIT and place % 2 else CONSTANT_TYPE


@inlined
def arithmetic(kind: int, a: float, b: float) -> float:
    """One operation on constants. Division by 0 gives 1, and the result is always finite."""
    if kind == DIVIDE:
        result = a / b if b != 0 else 1.0
    else:
        result = a + b if kind == ADD else a - b if kind == SUBTRACT else a * b
    return min(max(result, -LARGEST_CONSTANT), LARGEST_CONSTANT)


@inlined
def subtree_end(kinds: np.ndarray, start: int, shape: Shape) -> int:
    wanted = 1
    while wanted:
        wanted += arity(kinds[start], shape) - 1
        start += 1
    return start


@inlined
def copy_tokens(source: Tokens, start: int, stop: int, target: Tokens, at: int) -> int:
    """Copy a stretch of tokens to `at`, and return where it ends."""
    copy(source.kinds, start, target.kinds, at, stop - start)
    copy(source.values, start, target.values, at, stop - start)
    return at + stop - start


@lean_kernel
def is_within_limits(
    kinds: np.ndarray, start: int, stop: int, depth: int, shape: Shape, stack: np.ndarray
) -> bool:
    """Whether a well-typed subtree that hangs under `depth` decisions keeps to both caps on depth."""
    stack[0], top = depth, 1
    for at in range(start, stop):
        top -= 1
        kind = kinds[at]
        level = 0 if kind == SPLIT else stack[top] + 1  # of decisions above a split, of arithmetic in it
        if kind < NUMBER and level > (shape.max_depth if kind <= BRANCH else CONSTANT_DEPTH):
            return False
        for _ in range(arity(kind, shape)):
            stack[top] = level
            top += 1
    return True


@lean_kernel
def judge(tokens: Tokens, start: int, stop: int, shape: Shape, stack: np.ndarray) -> int:
    """SOUND, TOO_DEEP, or where a whole tree first breaks the grammar (its length, if it ends early)."""
    stack[0], top = ROOT_TYPE, 1
    for at in range(start, stop):
        kind, value = tokens.kinds[at], tokens.values[at]
        if top == 0 or top > stop - start or kind > LABEL or TYPE_OF[kind] != stack[top - 1]:
            return at - start
        choices = shape.n_features if kind == FEATURE else shape.n_classes
        if not np.isfinite(value) or (kind >= FEATURE and not (0 <= value < choices and value == int(value))):
            return at - start
        top -= 1
        for place in range(arity(kind, shape) - 1, -1, -1):
            stack[top] = argument_type(kind, place)
            top += 1
    if top:
        return stop - start
    return SOUND if is_within_limits(tokens.kinds, start, stop, int64(0), shape, stack) else TOO_DEEP


@lean_kernel
def _judge_all(forest: Forest, shape: Shape, stack: np.ndarray, verdicts: np.ndarray) -> None:
    for tree in range(len(verdicts)):
        verdicts[tree] = judge(forest.tokens, forest.bounds[tree], forest.bounds[tree + 1], shape, stack)


@inlined
def _random_node(type_: int, depth: int, full: bool, shape: Shape, seed: int) -> tuple[int, float]:
    if type_ == CONSTANT_TYPE:
        if depth > 0 and uniform(derive(seed, 0)) < ARITHMETIC_PROBABILITY:
            return ADD + below(seed, 4), 0.0
        return NUMBER, 2 * uniform(seed) - 1
    if type_ == FEATURE_TYPE:
        return FEATURE, float(below(seed, shape.n_features))
    if type_ == NODE_TYPE:
        if depth > 0 and (full or uniform(derive(seed, 0)) < 0.5):
            return BRANCH, 0.0
        return LABEL, float(below(seed, shape.n_classes))
    return ROOT if type_ == ROOT_TYPE else SPLIT, 0.0


@inlined
def _grow(out: Tokens, type_: int, depth: int, full: bool, shape: Shape, seed: int, stack: np.ndarray) -> int:
    """Write a random subtree of any type, and return its length. The stack holds (type, depth) pairs."""
    stack[0], stack[1], top, length = type_, depth, 2, 0
    while top:
        top -= 2
        kind, value = _random_node(stack[top], stack[top + 1], full, shape, derive(seed, length))
        out.kinds[length], out.values[length] = kind, value
        length += 1
        depth_below = CONSTANT_DEPTH if kind == SPLIT else stack[top + 1] - 1
        for place in range(arity(kind, shape) - 1, -1, -1):
            stack[top], stack[top + 1] = argument_type(kind, place), depth_below
            top += 2
    return length


@lean_kernel
def grow_tree(out: Tokens, shape: Shape, seed: int, stack: np.ndarray) -> int:
    """Ramped half-and-half: any depth up to `init_depth`, and full half of the time."""
    depth, full = 1 + below(derive(seed, 0), shape.init_depth), uniform(derive(seed, 1)) < 0.5
    return _grow(out, ROOT_TYPE, depth, full, shape, derive(seed, 2), stack)


@lean_kernel
def grow_subtree(out: Tokens, type_: int, shape: Shape, seed: int, stack: np.ndarray) -> int:
    depth = CONSTANT_DEPTH if type_ == CONSTANT_TYPE else below(seed, min(REGROWN_DEPTH, shape.max_depth) + 1)
    return _grow(out, type_, depth, False, shape, derive(seed, 0), stack)


@inlined
def other_node(kind: int, value: float, shape: Shape, seed: int) -> tuple[int, float]:
    """Point mutation of an operator or a terminal: another of its sort, where there is another."""
    if kind == NUMBER:
        return NUMBER, 2 * uniform(seed) - 1
    if kind < NUMBER:
        return ADD + (kind - ADD + 1 + below(seed, 3)) % 4, 0.0
    choices = shape.n_features if kind == FEATURE else shape.n_classes
    other = below(seed, choices - 1)
    return kind + 0, float(other + (other >= value and choices > 1))
