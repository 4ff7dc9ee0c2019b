"""The stock `post_evolution`: simplify, widen the margins, prune by R(λ)."""

from typing import Any

from deap import base

from gpdt.evolution.seeds import next_seed
from gpdt.margin import maximize_margins, tree_margin
from gpdt.problem.dataset import Dataset
from gpdt.pruning import prune_stability
from gpdt.trees.simplify import simplify
from gpdt.trees.tree import Tree


def post_evolution(
    tree: Tree,
    data: Dataset,
    *,
    toolbox: base.Toolbox,
    margin_iterations: int,
    margin_sigma: float,
    keep_accuracy: bool,
) -> Tree:
    """λ is `toolbox.prune_lambda` at the time of the call. Each step is noted in `toolbox.steps`."""
    request = tree, data, margin_iterations, margin_sigma, keep_accuracy, next_seed("post_evolution")
    data = emphasised(data, toolbox)
    if toolbox._last_unpruned[0] != request:  # choosing λ has often done this much already
        toolbox._last_unpruned = request, *_unpruned(tree, data, *request[2:])
    _, tree, steps = toolbox._last_unpruned
    toolbox.steps += steps
    if toolbox.prune_lambda is not None:
        tree = prune_stability(tree, data, toolbox.prune_lambda)
        toolbox.steps.append(_measured("pruned", tree, data))
    return tree


def _unpruned(
    tree: Tree, data: Dataset, iterations: int, sigma: float, keep_accuracy: bool, seed: int
) -> tuple[Tree, list[dict[str, Any]]]:
    steps = [_measured("evolved", tree, data)]
    tree = simplify(tree, data)
    steps.append(_measured("simplified", tree, data))
    if iterations:
        tree = maximize_margins(
            tree, data, iterations=iterations, sigma=sigma, keep_accuracy=keep_accuracy, random_state=seed
        )
        tree = simplify(tree, data)  # a line that moves can leave a branch dead
        steps.append(_measured("widened", tree, data))
    return tree, steps


def _measured(step: str, tree: Tree, data: Dataset) -> dict[str, Any]:
    return {
        "step": step,
        "accuracy": tree.accuracy(data),
        "margin": tree_margin(tree, data),
        "leaves": tree.n_leaves,
    }


def emphasised(data: Dataset, toolbox: base.Toolbox) -> Dataset:
    """The rows weighted so that the hook, which guards accuracy, guards the toolbox's fitness."""
    return data.reweighted(data.weights * toolbox.class_emphasis[data.y])
