"""What the operators do, on sketches. Each move ends with a tree that is polished and within the budget."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gpdt.compact.search import Search
from gpdt.compact.sketch import Sketch

Mutation = Callable[[Search, Sketch, Generator], Sketch]

OVERGROWTH = 2  # leaves past the budget, so that trimming has a choice
REFITTED_SPLITS = 3
SHRINK_TRIES = 4


def seed(search: Search, rng: Generator) -> Sketch:
    sketch = search.grown(Sketch.leaf(0, search.width), 0, search.max_leaves + OVERGROWTH, rng)
    return settle(search, search.polished(sketch, rng), rng)


def refit(search: Search, sketch: Sketch, rng: Generator) -> Sketch:
    for node in np.sort(rng.permutation(sketch.splits)[:REFITTED_SPLITS]):
        sketch = search.refitted(sketch, node, rng)
    return settle(search, sketch, rng)


def regrow(search: Search, sketch: Sketch, rng: Generator) -> Sketch:
    node = rng.choice(sketch.splits) if sketch.n_leaves > 1 else 0
    sketch = search.grown(sketch, node, sketch.subtree(node).n_leaves + 1, rng)
    return settle(search, search.polished(sketch, rng), rng)


def move(search: Search, sketch: Sketch, rng: Generator) -> Sketch:
    if sketch.n_leaves >= search.max_leaves and rng.random() < 0.5:
        sketch = search.trimmed(sketch, sketch.n_leaves - 1, rng)[0]
    return settle(search, search.extended(sketch, rng), rng)


def cross(search: Search, host: Sketch, donor: Sketch, rng: Generator) -> Sketch:
    node = int(rng.integers(1, len(host.labels))) if host.n_leaves > 1 else 0
    return settle(search, host.grafted(node, donor), rng)


def settle(search: Search, sketch: Sketch, rng: Generator) -> Sketch:
    """The tree within the budget, and polished if that helps."""
    sketch, merit = search.trimmed(sketch, search.max_leaves, rng)
    polished, polished_merit = search.trimmed(search.polished(sketch, rng), search.max_leaves)
    return polished if polished_merit > merit else sketch


def sweep(search: Search, sketch: Sketch, rng: Generator) -> Sketch:
    """Refit every split, root first."""
    for node in sketch.splits:
        sketch = search.refitted(sketch, node, rng)
    return settle(search, sketch, rng)


def shrink(search: Search, sketch: Sketch, rng: Generator) -> Sketch:
    """The best of a few tries at a tree with fewer leaves."""
    tighter = replace(search, max_leaves=sketch.n_leaves - 1)
    tries = []
    for _ in range(SHRINK_TRIES):
        tried = refit(tighter, tighter.trimmed(sketch, tighter.max_leaves, rng)[0], rng)
        if tried.n_leaves < tighter.max_leaves:  # more went than had to
            tried = settle(tighter, tighter.extended(tried, rng), rng)
        tries.append(refit(tighter, tried, rng))
    return max(tries, key=search.merit)
