"""The shape that Python and SQL share: chains of tests, each with the expression that `predict` computes."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from gpdt.export.model import Model
from gpdt.export.wording import signed_sum
from gpdt.problem.features import Feature


def chain(model: Model, node: int) -> Iterator[tuple[tuple[int, bool] | None, int]]:
    """The (split, way) tests to try in turn, each with its subtree, and last None with the leaf that is left.

    Only the smaller side of a split nests, so even a very deep tree stays within every parser's limit.
    """
    while children := model.children(node):
        (smaller, right), (larger, _) = sorted(children, key=lambda child: model.sizes[child[0]])
        yield (node, right), smaller
        node = larger
    yield None, node


def inequality(
    model: Model, node: int, right: bool, value: Callable[[Feature], str], literal: Callable[[float], str]
) -> str:
    """The terms in the tree's own order, so that the sum rounds as it does in `predict`."""
    total = signed_sum(
        (value(feature) if abs(weight) == 1 else f"{literal(abs(weight))} * {value(feature)}", weight)
        for feature, weight in model.terms(node)
    )
    return f"{total} {'>' if right else '<='} {literal(model.threshold(node))}"
