"""The compact toolbox: the stock one, with aliases that look at the data."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpdt.compact import moves, operators
from gpdt.compact.parsimony import one_row, with_fewer_leaves, with_fewer_terms
from gpdt.compact.search import Search
from gpdt.compact.teacher import teach
from gpdt.evolution import hook
from gpdt.evolution.seeds import next_seed
from gpdt.evolution.toolbox import Toolbox, build_toolbox
from gpdt.problem.dataset import Dataset
from gpdt.problem.training import Training
from gpdt.trees.simplify import simplify
from gpdt.trees.tree import Tree

LEAF_PRICE = 0.07  # a leaf must earn this much of one real row,
LEAF_FLOOR = 1e-4  # and this share of all of them
TERM_PRICE = 0.25  # of a leaf's, for each term of a split but the first
CROSSOVER_PROBABILITY = 0.2
TOURNAMENT_SIZE = 2


def build_compact_toolbox(
    training: Training,
    data: Dataset,
    *,
    max_leaves: int,
    features_per_split: int,
    teacher: Any,
    rng: np.random.Generator,
) -> Toolbox:
    """`toolbox.data` holds the real rows. Only the operators and the fitness see the made-up ones."""
    toolbox = build_toolbox(
        training,
        data,
        tournament_size=TOURNAMENT_SIZE,
        crossover_probability=CROSSOVER_PROBABILITY,
        max_depth=max_leaves - 1,
        features_per_split=features_per_split,
        prune_lambda=None,
    )
    search = Search.of(
        data, int(features_per_split), int(max_leaves), rng, teach(teacher, data, training.encoder, rng)
    )
    leaf_cost = LEAF_PRICE * one_row(data) + LEAF_FLOOR
    toolbox._search = replace(search, leaf_cost=leaf_cost, term_cost=TERM_PRICE * leaf_cost)
    toolbox.register("individual", operators.greedy_individual, toolbox=toolbox)
    toolbox.register("mutate", operators.mutate_guided, toolbox=toolbox)
    toolbox.register("mate", operators.mate_regions, toolbox=toolbox)
    toolbox.register("evaluate", Merit(toolbox))
    toolbox.register("survive", operators.survive_distinct)
    toolbox.register("post_evolution", post_evolution, toolbox=toolbox)
    return toolbox


class Merit:
    """The compact `evaluate`: expected accuracy, less the costs of size. Trees over the budget come last."""

    is_thread_safe = True

    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox, self.search = toolbox, operators.search_of(toolbox)
        # A checkpoint holds this, so that no run resumes with another budget or teacher.
        digest = hashlib.sha256(self.search.lessons.gains.data).hexdigest()[:8]
        self.description = f"merit at max_leaves={self.search.max_leaves} with the teacher's answers {digest}"

    def __call__(self, individual: Sequence[Any]) -> tuple[float]:
        sketch = self.search.units.to_sketch(self.toolbox.to_tree(individual), self.search.width)
        return (self.search.merit(sketch) - max(0, sketch.n_leaves - self.search.max_leaves),)


def post_evolution(tree: Tree, data: Dataset, *, toolbox: Toolbox, margin_iterations: int = 0) -> Tree:
    """Refit, drop what does not pay, run the stock hook, and take the probabilities from the lessons."""
    search = operators.search_of(toolbox)
    sketch = search.units.to_sketch(tree, search.width)
    # A tree bred for another fitness is left as it is, if it fits.
    if (
        isinstance(getattr(toolbox.evaluate, "func", None), Merit)
        or simplify(tree, data).n_leaves > search.max_leaves
    ):
        rng = np.random.default_rng(next_seed("post_evolution"))
        sketch = moves.sweep(search, sketch, rng)
        if len(data) == len(toolbox.data):  # else Ctrl-C has asked for haste
            sketch = with_fewer_terms(with_fewer_leaves(sketch, search, data, rng), search, data, rng)
        tree = search.units.to_tree(sketch, data.n_classes).recounted(data)
    tree = hook.post_evolution(
        tree,
        data,
        toolbox=toolbox,
        margin_iterations=margin_iterations,
        margin_sigma=0.01,
        keep_accuracy=True,
    )
    return search.with_probabilities(tree, data)
