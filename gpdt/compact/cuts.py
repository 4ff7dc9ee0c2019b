"""The best cut along one direction, and the best direction in a plane."""

from typing import NamedTuple

import numpy as np

from gpdt.compact.flow import ONE, ZERO
from gpdt.compact.samples import Sample
from gpdt.compiled import helper, lean_helper

BINS = 48
ANGLES = 8  # tried over half a turn, before the best is narrowed down
NOTHING = -1e30


class Cut(NamedTuple):
    """The test `along * first + across * second + bias > 0` on two directions, and what it earns."""

    score: float
    along: float
    across: float
    bias: float


class Scratch(NamedTuple):
    bins: np.ndarray
    masses: np.ndarray
    pulls: np.ndarray


@helper
def new_scratch(n_rows: int) -> Scratch:
    return Scratch(
        np.empty(n_rows, np.uint32), np.empty(BINS + 1, np.float32), np.empty(BINS + 1, np.float32)
    )


@lean_helper
def scan(first: np.ndarray, second: np.ndarray, guess: Cut, sample: Sample, scratch: Scratch) -> Cut:
    """The best bias and sign for the direction of `guess`, from a histogram of its scores.

    Scores are squashed by z / (1 + |z|), so the bins are finest around the guess and still hold every row.
    """
    along, across, bias = np.float32(guess.along), np.float32(guess.across), np.float32(guess.bias)
    bins, masses, pulls, middle = scratch.bins, scratch.masses, scratch.pulls, np.float32(BINS / 2)
    for row in range(len(sample.rows)):
        score = along * first[row] + across * second[row] + bias
        bins[row] = np.int32(middle + middle * score / (ONE + abs(score)))
    for place in range(BINS + 1):
        masses[place] = pulls[place] = 0
    if sample.by_variance:
        for row in range(len(sample.rows)):
            masses[bins[row]] += sample.masses[row]
            pulls[bins[row]] += sample.pulls[row]
    else:
        for row in range(len(sample.rows)):
            pulls[bins[row]] += sample.pulls[row]
    all_mass = all_pull = mass = pull = 0.0
    for place in range(BINS + 1):
        all_mass, all_pull = all_mass + masses[place], all_pull + pulls[place]
    best, sign, low, high = NOTHING, 1.0, 1, 1
    for edge in range(1, BINS):
        mass, pull = mass + masses[edge - 1], pull + pulls[edge - 1]
        if edge > 1 and masses[edge - 1] == 0 and pulls[edge - 1] == 0:
            high += high == edge - 1  # among equal cuts, take the middle one
            continue
        if sample.by_variance:
            balance = mass * (all_mass - mass)
            score = (pull * all_mass - all_pull * mass) ** 2 / (all_mass * (balance + 1e-6 * all_mass**2))
        else:
            score = max(pull, all_pull - pull)
        if score > best:
            best, sign, low, high = score, (1.0 if all_pull - pull >= pull else -1.0), edge, edge
    threshold = (_unsquashed(low) + _unsquashed(high)) / 2
    return Cut(best, sign * guess.along, sign * guess.across, sign * (guess.bias - threshold))


@lean_helper
def _unsquashed(edge: int) -> float:
    squashed = 2 * edge / BINS - 1
    return squashed / (1 - abs(squashed))


@lean_helper
def locate(values: np.ndarray, masses: np.ndarray) -> tuple[float, float]:
    """The weighted mean, and the mean distance from it."""
    total = moment = distance = ZERO
    for row in range(len(values)):
        total, moment = total + masses[row], moment + masses[row] * (values[row] - values[0])
    mean = values[0] + moment / total
    for row in range(len(values)):
        distance += masses[row] * abs(values[row] - mean)
    return np.float64(mean), np.float64(distance / total)


@lean_helper
def cut_along(values: np.ndarray, sample: Sample, scratch: Scratch) -> Cut:
    mean, spread = locate(values, sample.masses)
    if spread < 1e-12:
        return Cut(NOTHING, 1.0, 0.0, 0.0)
    return scan(values, values, Cut(0.0, 1 / spread, 0.0, -mean / spread), sample, scratch)


@lean_helper
def zoom(values: np.ndarray, sample: Sample, scratch: Scratch) -> Cut:
    """The best cut of scores that are already cut at 0, with ever finer bins around it."""
    cut = Cut(NOTHING, 1 / (locate(values, sample.masses)[1] + 1e-12), 0.0, 0.0)
    for factor in (1.0, 8.0, 8.0):
        finer = scan(values, values, Cut(0.0, factor * cut.along, 0.0, factor * cut.bias), sample, scratch)
        if finer.score <= cut.score:
            break
        cut = finer
    return cut


@lean_helper
def turn(first: np.ndarray, second: np.ndarray, is_new: bool, sample: Sample, scratch: Scratch) -> Cut:
    """The best cut in the plane of two directions: at any angle if `second` is new, else near `first` > 0.

    Angles are spread evenly after whitening, or the difference of two close features would slip between them.
    """
    mean, spread = locate(first, sample.masses)
    other_mean, other_spread = locate(second, sample.masses)
    square = product = residue = total = ZERO
    centre, other_centre = np.float32(mean), np.float32(other_mean)
    for row in range(len(first)):
        square += sample.masses[row] * (first[row] - centre) ** 2
        product += sample.masses[row] * (first[row] - centre) * (second[row] - other_centre)
    slope = product / (square + np.float32(1e-30))
    for row in range(len(first)):
        residue += sample.masses[row] * abs(second[row] - other_centre - slope * (first[row] - centre))
        total += sample.masses[row]
    best, best_angle, rest = Cut(NOTHING, 1.0, 0.0, 0.0), 0.0, residue / total
    if spread < 1e-12 or rest <= 1e-4 * other_spread + 1e-12:
        return best
    n_spread, step = (ANGLES, np.pi / ANGLES) if is_new else (1, np.pi / ANGLES / 2)
    centre_angle = 0.0
    for trial in range(n_spread + (2 if is_new else 8)):
        if trial < n_spread:
            angle = trial * step
        elif (trial - n_spread) % 2 == 0:
            centre_angle, step = best_angle, step / 2
            angle = centre_angle + step
        else:
            angle = centre_angle - step
        across = np.sin(angle) / rest
        along = np.cos(angle) / spread - across * slope
        if is_new:
            guess = Cut(0.0, along, across, -along * mean - across * other_mean)
        else:
            guess = Cut(0.0, 3 * along, 3 * across, -3 * across * (other_mean - slope * mean))
        cut = scan(first, second, guess, sample, scratch)
        if cut.score > best.score:
            best, best_angle = cut, angle
    return best
