"""The question that a split must answer, as a weighted sample of the rows that have a stake in it."""

from typing import NamedTuple

import numpy as np

from gpdt.compact.flow import dot
from gpdt.compact.lessons import Lessons
from gpdt.compiled import helper, vector_kernel

POWER_ROUNDS = 2


class Sample(NamedTuple):
    """A split earns the `pulls` of the rows that pass or, with `by_variance`, the variance it explains."""

    rows: np.ndarray
    masses: np.ndarray
    pulls: np.ndarray
    by_variance: bool


@helper
def thinned(masses: np.ndarray, pulls: np.ndarray, by_variance: bool, size: int, offset: float) -> Sample:
    """At most `size` rows, drawn in proportion to their masses and reweighted so that sums stay fair."""
    total, count = 0.0, 0
    for row in range(len(masses)):
        total += masses[row]
        count += masses[row] > 0
    step = total / size if count > size else 0.0
    rows, kept, level = np.empty(min(count, size + 1) + 1, np.uint32), 0, offset * step
    for row in range(len(masses)):
        level += min(masses[row], step)
        is_drawn = (level >= step) & (masses[row] > 0)
        rows[kept] = row
        kept += is_drawn
        level -= step * is_drawn
    new_masses, new_pulls = np.empty(kept, np.float32), np.empty(kept, np.float32)
    for place in range(kept):
        row = rows[place]
        new_masses[place] = max(masses[row], step)
        new_pulls[place] = pulls[row] / masses[row] * new_masses[place]
    return Sample(rows[:kept], new_masses, new_pulls, by_variance)


@vector_kernel
def contrast(lessons: Lessons, reach: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The masses of the rows reached, and their pulls along the mix of classes that varies most among them.

    Rounds of power iteration turn `direction` toward that mix. With two classes, variance along it is Gini's.
    """
    n_classes, n_rows = lessons.gains.shape
    masses, pulls = np.zeros(n_rows, np.float32), np.empty(n_rows, np.float32)
    shares, mix = np.empty(n_rows, np.float32), direction.copy()
    for label in range(n_classes):
        gains = lessons.gains[label]
        for row in range(n_rows):
            masses[row] += reach[row] * gains[row]
    total = dot(masses, reach, n_rows) + 1e-30
    for remaining in range(POWER_ROUNDS, -1, -1):
        length = 1e-60
        for label in range(n_classes):
            length += mix[label] ** 2
        for row in range(n_rows):
            pulls[row] = 0
        for label in range(n_classes):
            gains, weight = lessons.gains[label], np.float32(mix[label] / np.sqrt(length))
            for row in range(n_rows):
                pulls[row] += weight * reach[row] * gains[row]
        mean = np.float32(dot(pulls, reach, n_rows) / total)
        for row in range(n_rows):
            pulls[row] -= mean * masses[row]
            shares[row] = pulls[row] / (masses[row] + np.float32(1e-30))
        for label in range(n_classes if remaining else 0):
            mix[label] = dot(shares, lessons.gains[label], n_rows)
    return masses, pulls
