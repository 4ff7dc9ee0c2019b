"""The stock `post_evolution`: simplify, widen the margins, prune by R(λ)."""

from deap import base

from gpdt.data.dataset import Dataset
from gpdt.evolution.seeds import next_seed
from gpdt.margin import maximize_margins, tree_margin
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
    data = emphasised(data, toolbox)

    def noted(step: str, tree: Tree) -> Tree:
        measures = {
            "accuracy": tree.accuracy(data),
            "margin": tree_margin(tree, data),
            "leaves": tree.n_leaves,
        }
        toolbox.steps.append({"step": step, **measures})
        return tree

    tree = noted("simplified", simplify(noted("evolved", tree), data))
    if margin_iterations:
        widened = maximize_margins(
            tree,
            data,
            iterations=margin_iterations,
            sigma=margin_sigma,
            keep_accuracy=keep_accuracy,
            random_state=next_seed("post_evolution"),
        )
        tree = noted("widened", simplify(widened, data))  # a line that moves can leave a branch dead
    if toolbox.prune_lambda is not None:
        tree = noted("pruned", prune_stability(tree, data, toolbox.prune_lambda))
    return tree


def emphasised(data: Dataset, toolbox: base.Toolbox) -> Dataset:
    """The rows weighted so that the hook, which guards accuracy, guards the toolbox's fitness."""
    return data.reweighted(data.weights * toolbox.class_emphasis[data.y])
