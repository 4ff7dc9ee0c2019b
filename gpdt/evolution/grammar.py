"""The grammar as DEAP sees it, and the way between DEAP's nodes and the kernels' tokens."""

from __future__ import annotations

import random
import zlib
from array import array
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from deap import base, gp

from gpdt.evolution import tokens as tk
from gpdt.evolution.tokens import Forest, Shape, Tokens


class _Type(type):
    """DEAP's crossover draws from a set of types, whose order must not differ between processes."""

    def __hash__(cls) -> int:
        return zlib.crc32(cls.__name__.encode())

    def __subclasscheck__(cls, other: type) -> bool:
        """`PrimitiveTree.from_string` asks whether a plain number may stand for a constant."""
        return other is cls or (cls is Constant and other in (float, int))


class Root(metaclass=_Type):
    """A whole tree, which always starts with a decision."""


class Node(metaclass=_Type):
    """A subtree: a decision, or a class."""

    terminal_kind = tk.LABEL


class Split(metaclass=_Type):
    """The test of a decision."""


class Constant(metaclass=_Type):
    """A coefficient."""

    terminal_kind = tk.NUMBER


class Feature(metaclass=_Type):
    """A column of the encoded data."""

    terminal_kind = tk.FEATURE


TYPES = (Root, Node, Split, Constant, Feature)
PRIMITIVE_KINDS = {
    "root": tk.ROOT,
    "branch": tk.BRANCH,
    "split": tk.SPLIT,
    "add": tk.ADD,
    "sub": tk.SUBTRACT,
    "mul": tk.MULTIPLY,
    "div": tk.DIVIDE,
}


def _split(*arguments: Any) -> Any:
    """c·x + ... + c > 0, for the arguments c, x, ..., c."""
    return sum(c * x for c, x in zip(arguments[:-1:2], arguments[1::2], strict=True)) + arguments[-1] > 0


def _random_constant() -> float:
    return random.uniform(-1, 1)


def _refuse_to_grow(*_: Any, **__: Any) -> None:
    raise TypeError("The grammar is fixed, since kernels and Tree read it. Add a column to X instead.")


def constant(value: float) -> gp.Terminal:
    """The grammar's node for a number."""
    node = object.__new__(_Ephemeral)
    node.value = float(value)
    return node


# One class serves every grammar, and pickles by value: DEAP keeps each class that it makes for ever.
_Ephemeral: Any = gp.MetaEphemeral("constant", _random_constant, Constant)
_Ephemeral.__reduce__ = lambda node: (constant, (node.value,))
_Ephemeral.format = lambda node: repr(float(node.value))  # gp.compile cannot read NumPy's repr


class _Fitness(base.Fitness):
    def __reduce__(self) -> tuple[Any, ...]:
        return _new_fitness, (self.weights,), vars(self)


@cache
def _fitness_class(weights: tuple[float, ...]) -> type:
    return type("Fitness", (_Fitness,), {"weights": weights})


def _new_fitness(weights: Sequence[float]) -> base.Fitness:
    return object.__new__(_fitness_class(tuple(weights)))  # DEAP's constructor only checks, and slowly


class Individual(gp.PrimitiveTree):
    """A DEAP tree with a fitness."""

    def __init__(self, nodes: Iterable[Any], fitness_weights: Sequence[float] = (1.0,)) -> None:
        list.__init__(self, nodes)
        self.fitness = _new_fitness(fitness_weights)


class Grammar(gp.PrimitiveSetTyped):
    """`gp.compile` makes of a tree a function of the features x0, x1, ..., be they numbers or columns."""

    def __init__(self, shape: Shape) -> None:
        super().__init__("tree", [Feature] * shape.n_features, Root, prefix="x")
        self.shape = shape
        decisions: dict[int, Any] = {tk.ROOT: np.where, tk.BRANCH: np.where, tk.SPLIT: _split}
        for name, kind in PRIMITIVE_KINDS.items():
            function = decisions.get(kind, partial(tk.arithmetic, kind))
            arguments = [TYPES[tk.argument_type(kind, place)] for place in range(tk.arity(kind, shape))]
            super().addPrimitive(function, arguments, TYPES[tk.TYPE_OF[kind]], name)
        self.mapping[_Ephemeral.name] = _Ephemeral
        super().addEphemeralConstant(_Ephemeral.name, _random_constant, Constant)
        for label in range(shape.n_classes):
            super().addTerminal(label, Node)
        self._indices = {node.name: index for index, node in enumerate(self.terminals[Feature])}
        primitives = [[self.mapping[name]] for name in PRIMITIVE_KINDS]
        self._nodes = [*primitives, [], self.terminals[Feature], self.terminals[Node]]
        self.addPrimitive = self.addTerminal = self.addEphemeralConstant = _refuse_to_grow

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, (self.shape,)

    def node(self, kind: int, value: float) -> Any:
        return constant(value) if kind == tk.NUMBER else self._nodes[kind][int(value)]

    def nodes(self, tokens: Tokens, start: int, stop: int) -> list[Any]:
        return list(map(self.node, tokens.kinds[start:stop].tolist(), tokens.values[start:stop].tolist()))

    def tokens(self, nodes: Sequence[Any], source: str = "The individual is") -> Tokens:
        """The tokens of a whole tree. `source` starts the error's sentence if the tree is ill-typed."""
        try:
            tokens = self.translate(nodes)
        except TypeError as error:
            raise TypeError(f"{source} an ill-typed tree: {error}.") from None
        if (at := self.judge(tokens)) == len(nodes):
            raise TypeError(f"{source} an ill-typed tree: it ends too soon.")
        if at >= 0:
            found = getattr(nodes[at], "value", nodes[at].name)
            raise TypeError(f"{source} an ill-typed tree: node {at} cannot be {found!r}.")
        return tokens

    def judge(self, tokens: Tokens) -> int:
        length = len(tokens.kinds)
        return tk.judge(tokens, 0, length, self.shape, self.shape.stack(length))

    def translate(self, nodes: Sequence[Any]) -> Tokens:
        """The tokens of any of the grammar's nodes, in whatever order."""
        primitive, indices = gp.Primitive, self._indices
        try:
            kinds = [PRIMITIVE_KINDS[n.name] if type(n) is primitive else n.ret.terminal_kind for n in nodes]
            values = [
                0.0 if type(n) is primitive else indices[n.name] if n.ret is Feature else n.value
                for n in nodes
            ]
            return Tokens(np.frombuffer(bytearray(kinds), np.uint8), np.array(array("d", values)))
        except (AttributeError, KeyError, TypeError, OverflowError) as error:
            raise TypeError(f"it holds what the grammar does not ({error})") from None

    def forest(self, trees: Sequence[Sequence[Any]]) -> Forest:
        """`translate` for a population. Relatives share most of their nodes, so each is translated once."""
        nodes = list(chain.from_iterable(trees))
        places, identities = pd.factorize(np.fromiter(map(id, nodes), np.uint64, len(nodes)))
        somewhere = np.empty(len(identities), np.int64)
        somewhere[places] = np.arange(len(nodes))
        kinds, values = self.translate([nodes[at] for at in somewhere.tolist()])
        return Forest(Tokens(kinds[places], values[places]), np.cumsum([0, *map(len, trees)]))
