"""The stability paper's Figure 1: the best λ of each set against the distance between its classes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import gpdt
from experiments.datasets import DataSet
from experiments.methods import LAMBDAS
from experiments.tables import Tables, digits


class Line(NamedTuple):
    """ln λ = slope x + intercept."""

    slope: float
    intercept: float

    def __str__(self) -> str:
        return f"exp({self.slope:.2f} x {self.intercept:+.2f})"


PAPERS_LINE = Line(2.64, -7.46)


def best_lambdas(summary: pd.DataFrame, sets: list[DataSet]) -> pd.DataFrame:
    """Each set's λ of least mean test error, the smallest among equals.

    As in the paper, test rows judge it, so these errors are no estimate of anything that a user can get.
    """
    errors = summary.pivot(index="set", columns="method", values="mean").rename(columns=LAMBDAS)
    errors = errors.loc[[data.name for data in sets]].sort_index(axis=1).round(9)
    distances = [gpdt.pruning.class_distance(gpdt.make_toolbox(data.X, data.y).data) for data in sets]
    points = pd.DataFrame(
        {"distance": distances, "lambda": errors.idxmin(axis=1), "error": errors.min(axis=1)}
    )
    return points.reset_index()


def our_line(points: pd.DataFrame) -> tuple[Line, float] | None:
    """The least-squares line and its correlation, if there are three different distances."""
    if points["distance"].nunique() < 3:
        return None
    fit = stats.linregress(points["distance"], np.log(points["lambda"]))
    return Line(fit.slope, fit.intercept), fit.rvalue


def lambda_tables(points: pd.DataFrame) -> Tables:
    caption = f"The lambda of least test error (in %). The paper's line is {PAPERS_LINE}."
    if fit := our_line(points):
        caption += f" Ours is {fit[0]}, with r = {fit[1]:.2f}."
    on_line = np.exp(PAPERS_LINE.slope * points["distance"] + PAPERS_LINE.intercept)
    columns = {
        "distance": digits(points["distance"]),
        "best lambda": digits(points["lambda"], ".2g"),
        "paper's line": digits(on_line, ".2g"),
        "error": digits(points["error"]),
    }
    return {caption: points[["set"]].assign(**columns)}
