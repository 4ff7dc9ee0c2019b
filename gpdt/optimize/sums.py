"""A teacher's smooth labels make weighted sums cheap. A classifier keeps only those that clearly pay."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gpdt.optimize import steps, tuning
from gpdt.optimize.fit import Fit
from gpdt.optimize.splits import best_question
from gpdt.problem.problem import Penalties


def replace_weak_sums(fit: Fit, rng: Generator) -> Fit:
    """The tree with the best plain split in place of each sum that does not clearly beat it.

    A sum stays if the real rows alone would pay for it, as they must without a teacher, or if it gets more
    rows right. A tree that is bred for unequal costs is left as it is.
    """
    problem, variables = fit.problem, fit.problem.variables
    if problem.real_share == 1 or not problem.data.outcome.has_classes or problem.loss.costs is not None:
        return fit
    penalties = Penalties(column=tuning.COLUMN_NOISE * problem.penalties.noise)
    judge = replace(problem.on_real_rows(), loss=problem.loss.proper, penalties=penalties)
    for node in steps.free_splits(fit).tolist():
        features = [feature for feature, _ in fit.tree.terms(node)]
        if len(features) < 2 or variables.is_indicator[features[0]]:
            continue
        if proposal := best_question(steps.split_statistics(fit, node), problem, rng, sums=False):
            plain = Fit(fit.tree.with_question(node, proposal.question), problem)
            allowed = tuning.COLUMN_ACCURACY * (variables.columns_in_sum[features].sum() - 1)
            is_as_accurate = _measure_accuracy(fit) - _measure_accuracy(plain) < allowed
            if is_as_accurate and not plain.violations and Fit(plain.tree, judge).beats(Fit(fit.tree, judge)):
                fit = plain
    return fit


def _measure_accuracy(fit: Fit) -> float:
    """Over real and synthetic rows. A teacher's label counts by its probability."""
    rows, labels = fit.problem.rows, fit.predictions().argmax(axis=0)
    return float(rows.targets[labels, np.arange(len(labels))] @ rows.weights) / fit.problem.total_weight
