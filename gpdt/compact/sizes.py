"""The best tree at each smaller size."""

from dataclasses import replace

from numpy.random import Generator

from gpdt.compact import moves
from gpdt.compact.search import Search
from gpdt.compact.sketch import Sketch
from gpdt.problem.dataset import Dataset
from gpdt.trees.simplify import simplify
from gpdt.trees.tree import Tree

ROWS = 16_384  # of the lessons, and of the real rows, that the smaller trees are fitted to


def smaller_trees(tree: Tree, search: Search, data: Dataset, rng: Generator, *, hurried: bool) -> list[Tree]:
    """Trees of fewer leaves than this one, smallest first, each better on the lessons than the one before."""
    search, found = search.on_first(ROWS), {}
    for sketch in _smaller_sketches(search, search.units.to_sketch(tree, search.width), rng, hurried):
        smaller = simplify(search.units.to_tree(sketch, data.n_classes), data)
        found[smaller.n_leaves] = search.with_probabilities(smaller, data)
    return [found[size] for size in sorted(found)]


def _smaller_sketches(search: Search, sketch: Sketch, rng: Generator, hurried: bool) -> list[Sketch]:
    """One chain of trees shrinks from the top, and another grows from the better of both at the size below.
    When `hurried`, the first is all, and is not refitted.
    """
    sizes, shrunk = range(1, sketch.n_leaves), {}
    for size in reversed(sizes):
        sketch = search.trimmed(sketch, size)[0]
        shrunk[size] = sketch = (
            sketch if hurried else moves.refit(replace(search, max_leaves=size), sketch, rng)
        )
    found: dict[int, Sketch] = {}
    for size in sizes:
        rivals = [*list(found.values())[-1:], shrunk[size]]
        if found and not hurried:
            rivals.append(
                moves.settle(replace(search, max_leaves=size), search.extended(rivals[0], rng), rng)
            )
        best = max(rivals, key=search.merit)
        found = {leaves: tree for leaves, tree in found.items() if leaves < best.n_leaves} | {
            best.n_leaves: best
        }
    return list(found.values())
