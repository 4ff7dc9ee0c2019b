"""The best tree at each smaller size."""

from numpy.random import Generator

from gpdt.optimize import steps
from gpdt.optimize.fit import Fit
from gpdt.optimize.sums import replace_weak_sums
from gpdt.trees.tree import Tree

REFITS_PER_SIZE = 2


def find_smaller_trees(fit: Fit, rng: Generator, *, hurried: bool) -> list[Tree]:
    """Trees of fewer leaves than this one, smallest first, each of less cost than the one before.

    One chain of trees shrinks from the top. Up to half the size, another grows from the better of both at
    the size below. When `hurried`, the first is all, and is not refitted.
    """
    problem, n_leaves = fit.problem, len(fit.nodes)
    sizes, shrunk = range(1 + len(problem.constraints.first_splits), n_leaves), {}
    for size in reversed(sizes):
        fit = steps.prune(fit, n_leaves=size)
        shrunk[size] = (fit := fit if hurried else _improve(fit, rng)).tree, fit.cost
    found: list[tuple[Tree, float]] = []
    for size in sizes:
        rivals = [*found[-1:], shrunk[size]]
        if found and not hurried and size <= n_leaves / 2:
            fit = _improve(steps.prune(steps.add_split(Fit(found[-1][0], problem), rng)), rng)
            rivals.append((fit.tree, fit.cost))
        best = min(rivals, key=lambda rival: rival[1])
        found = [*(each for each in found if each[0].n_leaves < best[0].n_leaves), best]
    return [tree for tree, _ in found]


def _improve(fit: Fit, rng: Generator) -> Fit:
    fit = steps.refit_splits(fit, rng, steps.draw_splits(fit, REFITS_PER_SIZE, rng))
    return replace_weak_sums(steps.refine(fit, rng), rng)
