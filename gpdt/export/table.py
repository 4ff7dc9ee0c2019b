"""The rules as a table, with their figures on the training rows or on others."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from gpdt.export.leaves import formula
from gpdt.export.model import Model, encoded_rows
from gpdt.export.phrases import conditions
from gpdt.problem.inputs import as_frequencies
from gpdt.trees.tree import Tree

QUANTILE = 0.975  # the intervals are of 95%


def rules(model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None) -> pd.DataFrame:
    """List a fitted tree's rules, one for each leaf.

    Parameters
    ----------
    model : fitted gpdt estimator
    X : data frame or array of shape (rows, columns), optional
        The rows that the figures are of. By default, the training rows.
    y : array of shape (rows,), optional
        Their targets. With `X` alone, what needs them is NaN.
    sample_weight : array of shape (rows,), optional
        Their frequencies.

    Returns
    -------
    DataFrame
        `rule`, `node` (as in `apply`), `conditions` (a list of texts that all hold), `prediction`, `rows`
        and `share`. A classifier adds the `probability` of `label`, which is the last of two classes or else
        the predicted one, its `observed` rate with a 95% Wilson interval from `low` to `high`, and `lift`,
        that rate over the rate in all rows. A regressor adds the targets' `mean`, its 95% interval from `low`
        to `high`, and their `spread` (standard deviation). With linear leaves there is also `formula`, and
        the prediction and the probability are those of the rule's rows on average.
    """
    view = Model.of(model)
    tree, leaves = view.tree, view.leaves
    expected = tree.probabilities if tree.values is None else tree.values[:, None]
    totals = tree.counts.sum(axis=1)
    observed: Tree | None = tree
    if X is not None:
        data = None if y is None else encoded_rows(model, X, y, sample_weight)
        encoded, observed = (model._encode(X), None) if data is None else (data.X, tree.counted(data))
        reached, weights = tree.apply(encoded), as_frequencies(sample_weight, len(encoded))
        totals = tree.summed_up(np.bincount(reached, weights, tree.n_nodes))
        expected = expected.copy()
        for leaf in leaves:
            if (linear := view.linear(leaf)) and totals[leaf]:
                rows = np.flatnonzero(reached == leaf)
                expected[leaf] = np.average(linear.outputs(encoded, rows), axis=0, weights=weights[rows])
    elif y is not None or sample_weight is not None:
        raise ValueError("rules was given y or sample_weight without the rows X that they belong to.")
    with np.errstate(all="ignore"):  # a rule without rows has no rate
        table = {
            "rule": view.rule_numbers[leaves],
            "node": leaves,
            "conditions": [conditions(view, leaf) for leaf in leaves],
            "prediction": model.classes_[tree.decide(expected[leaves])]
            if view.classes
            else expected[leaves, 0],
            "rows": totals[leaves],
            "share": totals[leaves] / totals[0],
        }
        if view.classes:
            shown = np.ones(len(leaves), int) if len(view.classes) == 2 else tree.decide(expected[leaves])
            table |= {"label": model.classes_[shown], "probability": expected[leaves, shown]}
            table |= _rates(observed.counts if observed else np.nan * tree.counts, leaves, shown)
        else:
            table |= _means(observed, leaves)
    if tree.linear:
        table["formula"] = ["; ".join(formula(view, leaf)) for leaf in leaves]
    frame = pd.DataFrame(table)
    is_whole = ((totals % 1 == 0) & (totals < 2**53)).all()
    return frame.astype({"rows": np.int64}) if is_whole else frame


def _rates(counts: np.ndarray, leaves: list[int], shown: np.ndarray) -> dict[str, np.ndarray]:
    n, z = counts[leaves].sum(axis=1), ndtri(QUANTILE)
    rate = counts[leaves, shown] / n
    middle = (n * rate + z**2 / 2) / (n + z**2)
    reach = z * np.sqrt(n * rate * (1 - rate) + z**2 / 4) / (n + z**2)
    low, high = np.clip(middle - reach, 0, rate), np.clip(middle + reach, rate, 1)
    return {"observed": rate, "low": low, "high": high, "lift": rate * counts[0].sum() / counts[0, shown]}


def _means(tree: Tree | None, leaves: list[int]) -> dict[str, np.ndarray]:
    if tree is None or tree.means is None or tree.spreads is None:
        return dict.fromkeys(("mean", "low", "high", "spread"), np.full(len(leaves), np.nan))
    n = tree.counts[leaves, 0]
    mean, spread = (np.where(n > 0, each[leaves], np.nan) for each in (tree.means, tree.spreads))
    reach = stdtrit(n - 1, QUANTILE) * spread / np.sqrt(n - 1)
    return {"mean": mean, "low": mean - reach, "high": mean + reach, "spread": spread}
