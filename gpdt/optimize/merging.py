"""A teacher's rows can earn leaves that a reader cannot tell apart. These are merged."""

from dataclasses import replace

import numpy as np

from gpdt.optimize import steps, tuning
from gpdt.optimize.fit import Fit
from gpdt.problem.problem import Penalties


def merge_alike_leaves(fit: Fit) -> Fit:
    """The tree without the leaves that the real rows do not tell apart, or that only grade a border."""
    problem, noise = fit.problem, fit.problem.penalties.noise
    penalties = Penalties(leaf=tuning.DISTINCT_NOISE * noise, coefficient=noise, noise=noise)
    judge = replace(problem.on_real_rows(), loss=problem.loss.proper, penalties=penalties)
    tree = steps.prune(Fit(fit.tree, judge)).tree
    if problem.data.outcome.has_classes and problem.loss.costs is None and not fit.models:
        tree = _merge_borders(Fit(tree, replace(problem, loss=problem.loss.proper))).tree
    return Fit(tree, problem)


def _merge_borders(fit: Fit) -> Fit:
    """Drop the leaves that save little, where the tree is so nearly exact that they only follow its borders.

    There, a few rows and the teacher's blur around them are enough to pay for a leaf. A class keeps its last.
    """
    explained = 1 - fit.losses.sum() / Fit(steps.LEAF, fit.problem).losses.sum()
    least = tuning.BLUR_NOISE * fit.problem.penalties.noise * explained**tuning.EXACTNESS_POWER
    while len(fit.nodes) > 1:
        labels = fit.values.argmax(axis=1)
        parents = fit.structure.parents[fit.nodes]
        # The sibling of such a leaf stays too, since its rows would dilute that leaf.
        is_last = np.isin(parents, parents[np.bincount(labels)[labels] == 1])
        costs = np.where(is_last | fit.structure.is_fixed[parents], np.inf, fit.dropping_costs())
        for leaf in costs.argsort()[: np.count_nonzero(costs < least)]:
            smaller = steps.drop_leaves(fit, fit.nodes[leaf])
            if np.isin(labels, smaller.values.argmax(axis=1)).all():  # its rows may swamp a leaf further down
                fit = smaller
                break
        else:
            break
    return fit
