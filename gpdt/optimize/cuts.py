"""The best cut of a histogram, and the histograms of variables and of weighted sums.

Each row has a mass, a pull and a size. A cut earns the pulls of the rows that it sends right or,
`by_variance`, the variance of pull per mass that it explains; the side where that is higher is the right.
"""

from typing import NamedTuple

import numpy as np

from gpdt.compiled import helper, lean_helper, vector_kernel
from gpdt.problem.rows import BINS

MASS, PULL, SIZE = range(3)
NOTHING = -1e30
MOST_BINS = 104  # of a categorical column: its categories, the rare ones, the missing ones, and none of these
ONE = np.float32(1)


class Goal(NamedTuple):
    by_variance: bool
    least_left: float  # size
    least_right: float


class Cut(NamedTuple):
    """With `sign` 1 the rows above `threshold` go right, and with -1 those below."""

    score: float
    threshold: float  # in a histogram, the number of bins below it
    sign: float
    missing_right: bool


@helper
def scan(histogram: np.ndarray, n_bins: int, goal: Goal, direction: float, bin_penalty: float) -> Cut:
    """The best cut of bins in order. Bin `n_bins` holds the missing values, which may join either side.

    A `direction` other than 0 is the only sign allowed. Each bin but one on the shorter side has a penalty.
    """
    mass = pull = size = 0.0
    for place in range(n_bins + 1):
        mass, pull, size = (
            mass + histogram[place, MASS],
            pull + histogram[place, PULL],
            size + histogram[place, SIZE],
        )
    missing_mass, missing_pull, missing_size = (
        histogram[n_bins, 0],
        histogram[n_bins, 1],
        histogram[n_bins, 2],
    )
    has_missing = missing_mass + missing_size > 0
    best, low, high, best_sign, missing_right = NOTHING, 0, 0, 1.0, False
    low_mass = low_pull = low_size = 0.0
    for edge in range(0 if has_missing else 1, n_bins):
        if edge:
            if histogram[edge - 1, MASS] + histogram[edge - 1, SIZE] == 0:
                high += 0 < high == edge - 1  # among equal cuts, take the middle one
                continue
            low_mass += histogram[edge - 1, MASS]
            low_pull += histogram[edge - 1, PULL]
            low_size += histogram[edge - 1, SIZE]
        for joins in range(1 + has_missing):  # whether the missing values join the bins below
            below_mass, below_pull = low_mass + joins * missing_mass, low_pull + joins * missing_pull
            if goal.by_variance:
                contrast = pull * below_mass - mass * below_pull
                score = contrast**2 / (mass * (below_mass * (mass - below_mass) + 1e-7 * mass**2) + 1e-30)
                sign = 1.0 if contrast >= 0 else -1.0
                if edge and sign == -direction:
                    continue
            else:
                sign = direction if edge and direction else 1.0 if pull >= 2 * below_pull else -1.0
                score = pull - below_pull if sign > 0 else below_pull
            score -= bin_penalty * (min(edge, n_bins - edge) - 1)
            if score > best:
                below = low_size + joins * missing_size
                left, right = (below, size - below) if sign > 0 else (size - below, below)
                if left >= goal.least_left and right >= goal.least_right:
                    best, low, high, best_sign = score, edge, edge, sign
                    missing_right = (sign > 0) != joins if has_missing else right > left
    return Cut(best, (low + high) / 2, best_sign, missing_right)


@vector_kernel
def thin(stats: np.ndarray, offset: float, places: np.ndarray, kept: np.ndarray) -> int:
    """Draw about `len(places)` rows of `stats` in proportion to their stakes, and reweight them to match.

    Fill `places` and `kept`, and return how many were drawn. A sample's sizes are its masses.
    """
    masses = pulls = np.float32(0)
    for row in range(stats.shape[1]):
        masses, pulls = masses + stats[MASS, row], pulls + abs(stats[PULL, row])
    draws = 1e9 if stats.shape[1] < len(places) else (len(places) - 2) / 2
    per_mass, per_pull = np.float32(draws / (masses + 1e-11)), np.float32(draws / (pulls + 1e-11))
    count, level = 0, offset
    for row in range(stats.shape[1]):
        chance = min(float(per_mass * stats[MASS, row] + per_pull * abs(stats[PULL, row])), 1.0)
        places[count], kept[SIZE, count] = row, chance
        level += chance
        count = min(int(level), len(places) - 1)
    for place in range(count):
        factor = ONE / (kept[SIZE, place] + np.float32(1e-20))
        kept[MASS, place] = kept[SIZE, place] = factor * stats[MASS, places[place]]
        kept[PULL, place] = factor * stats[PULL, places[place]]
    return count


@vector_kernel
def add_up_bins(bins: np.ndarray, rows: np.ndarray, stats: np.ndarray, histograms: np.ndarray) -> None:
    """Add the rows' masses and pulls to each variable's histogram."""
    for place in range(len(rows)):
        own, mass, pull = bins[rows[place]], stats[MASS, place], stats[PULL, place]
        for variable in range(len(own)):
            histograms[variable, own[variable], MASS] += mass
            histograms[variable, own[variable], PULL] += pull


@vector_kernel
def cut_variables(
    histograms: np.ndarray,
    is_category: np.ndarray,
    directions: np.ndarray,
    goal: Goal,
    category_penalty: float,
    orders: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Fill a row of `cuts` with each variable's best. A category's is of the bins as `orders` lists them.

    Ordering categories by pull per mass finds the best set (Fisher, 1958).
    """
    ordered = np.zeros((MOST_BINS + 1, 3), np.float32)
    for variable in range(len(histograms)):
        histogram, order, n_bins, penalty = histograms[variable], orders[variable], BINS + 0, 0.0
        if is_category[variable]:
            n_bins, penalty = _sort_categories(histogram, order), category_penalty
            for statistic in range(3):
                ordered[n_bins, statistic] = 0
                for place in range(n_bins):
                    ordered[place, statistic] = histogram[order[place], statistic]
            histogram = ordered
        cut = scan(histogram, n_bins, goal, directions[variable], penalty)
        cuts[variable, 0], cuts[variable, 1], cuts[variable, 2] = cut.score, cut.threshold, cut.sign


@lean_helper
def _sort_categories(histogram: np.ndarray, order: np.ndarray) -> int:
    """List the bins that have a mass in `order`, by insertion, and return their number."""
    count = 0
    for category in range(MOST_BINS):
        if histogram[category, MASS] > 0:
            at, mean = count, histogram[category, PULL] / histogram[category, MASS]
            while at and histogram[order[at - 1], PULL] > mean * histogram[order[at - 1], MASS]:
                order[at] = order[at - 1]
                at -= 1
            order[at] = category
            count += 1
    return count


@helper
def cut_near(
    scores: np.ndarray, stats: np.ndarray, goal: Goal, direction: float, centre: float, scale: float
) -> Cut:
    """The best cut of the rows' scores, from bins that are finest at `centre` and still hold every row.

    A score past 1e19 is a missing value. The threshold is NOTHING if only those are cut off.
    """
    histogram, bins = np.zeros((BINS + 1, 3), np.float32), np.empty(len(scores), np.uint32)
    middle, offset, slope = np.float32(BINS / 2), np.float32(centre), np.float32(scale)
    for row in range(len(scores)):
        distance = min(max(slope * (scores[row] - offset), np.float32(-1e4)), np.float32(1e4))
        place = np.int32(middle + middle * distance / (ONE + abs(distance)))
        bins[row] = np.int32(BINS) if scores[row] > np.float32(1e19) else place
    for row in range(len(scores)):
        histogram[bins[row], MASS] += stats[MASS, row]
        histogram[bins[row], PULL] += stats[PULL, row]
        histogram[bins[row], SIZE] += stats[SIZE, row]
    cut = scan(histogram, BINS + 0, goal, direction, 0.0)
    squashed = 2 * cut.threshold / BINS - 1
    threshold = centre + squashed / (1 - abs(squashed)) / scale if cut.threshold else NOTHING
    return Cut(cut.score, threshold, cut.sign, cut.missing_right)


@vector_kernel
def zoom(
    scores: np.ndarray, stats: np.ndarray, goal: Goal, direction: float, centre: float, n_zooms: int
) -> Cut:
    """The best cut near `centre`, by ever finer bins. It lies midway between the scores on its two sides."""
    best, scale = Cut(NOTHING, centre, 1.0, False), 3 / (1 + abs(centre))
    for _ in range(n_zooms):
        cut = cut_near(scores, stats, goal, direction, best.threshold, scale)
        best, scale = cut if cut.score > best.score else best, 16 * scale
        if best.threshold == NOTHING:
            return best
    threshold, below, above = np.float32(best.threshold), np.float32(-1e19), np.float32(1e19)
    for row in range(len(scores)):
        below = max(below, scores[row] if scores[row] < threshold else below)
        above = min(above, scores[row] if scores[row] >= threshold else above)
    is_between = max(-below, above) < np.float32(1e19)
    return Cut(
        best.score if is_between else NOTHING, (np.float64(below) + above) / 2, best.sign, best.missing_right
    )
