"""The search for one split: screen features on a small sample, then tune the finalists on a large one."""

import numpy as np

from gpdt.compact.cuts import NOTHING, Cut, Scratch, cut_along, locate, new_scratch, turn, zoom
from gpdt.compact.flow import ONE, ZERO, dot
from gpdt.compact.samples import Sample, thinned
from gpdt.compact.sketch import Line
from gpdt.compiled import helper, int64, lean_helper, vector_kernel

SMALL_SAMPLE, LARGE_SAMPLE = 512, 4096
SHORTLIST = 40  # features whose pairs are screened
N_PAIRS, N_ANCHORS, N_PARTNERS, N_FINALISTS = 5, 2, 2, 2


@vector_kernel
def find_line(
    columns: np.ndarray,
    masses: np.ndarray,
    pulls: np.ndarray,
    by_variance: bool,
    allowed: np.ndarray,
    current: Line,
    term_cost: float,
    offset: float,
) -> Line:
    """The best line found over the `allowed` features, where each term but the first has a cost.

    Lines that keep all but one term of `current` are among those tried. Without any, it returns `current`.
    """
    large = thinned(masses, pulls, by_variance, LARGE_SAMPLE, offset)
    if len(large.rows) == 0:
        return current
    small = thinned(large.masses, large.pulls, by_variance, SMALL_SAMPLE, offset)
    for place in range(len(small.rows)):
        small.rows[place] = large.rows[small.rows[place]]
    scratch = new_scratch(len(large.rows))
    lines, scores = _screen(columns, small, allowed, current, scratch)
    best, best_score = current, NOTHING
    for finalist in range(1 + N_FINALISTS):  # the best single feature is always among them
        at = _take_best(scores) if finalist else 0
        if at < 0 or len(lines) == 0:
            break
        scores[at] = NOTHING
        line = lines[at]
        for _ in range(len(line.features)):
            line, score = _tune(columns, large, line, scratch)
            score -= term_cost * (_n_terms(line) - 1)
            if score > best_score:
                best, best_score = line, score
            if finalist != 1 or _n_terms(line) == len(line.features):
                break
            wider, wider_score = _widen(columns, small, allowed, line, 2 * N_PARTNERS, scratch)
            if wider_score == NOTHING or _n_terms(wider) == _n_terms(line):
                break
            line = wider
    return best


@helper
def _screen(
    columns: np.ndarray, sample: Sample, allowed: np.ndarray, current: Line, scratch: Scratch
) -> tuple[list[Line], np.ndarray]:
    """Candidate lines, of which the first is the best on one feature, and their scores."""
    width = len(current.features)
    singles, shortlist = np.empty(len(allowed)), np.empty(min(SHORTLIST, len(allowed)), np.int64)
    for place in range(len(allowed)):
        singles[place] = cut_along(_gather(columns[allowed[place]], sample), sample, scratch).score
    count = 0
    for _ in range(len(shortlist)):
        place = _take_best(singles)
        shortlist[count] = allowed[place]
        count += place >= 0
    shortlist = shortlist[:count]
    lines, scores = [current][:0], np.full(1 + N_ANCHORS + N_PAIRS + width, NOTHING)
    if count == 0:
        return lines, scores
    lines.append(_recut(columns, sample, _single(shortlist[0], width), scratch))
    if width == 1:
        return lines, scores
    anchors = [_single(shortlist[rank], width) for rank in range(min(N_ANCHORS, count))]
    for term in range(_n_terms(current)):
        anchors.append(_without(current, term) if _n_terms(current) > 1 else current)
    for anchor in anchors:
        base = _recut(columns, sample, anchor, scratch)
        line, score = _widen(columns, sample, shortlist, base, int64(N_PARTNERS), scratch)
        _enter(lines, scores, line, score)
    merits = _pair_merits(columns, sample, shortlist)
    for _ in range(N_PAIRS):
        pair = _take_best(merits)
        if pair >= 0:
            base = _single(shortlist[pair // count], width)
            line, score = _turned(columns, sample, base, shortlist[pair % count], scratch)
            _enter(lines, scores, line, score)
    return lines, scores


@helper
def _enter(lines: list[Line], scores: np.ndarray, line: Line, score: float) -> None:
    """Add a candidate. Of two on the same features only the better stays in the running."""
    for at in range(1, len(lines)):
        n_shared = 0
        for feature in line.features:
            n_shared += feature >= 0 and _place_of(lines[at], feature) >= 0
        if n_shared == _n_terms(line) == _n_terms(lines[at]):
            if score > scores[at]:
                lines[at], scores[at] = line, score
            return
    scores[len(lines)] = score
    lines.append(line)


@helper
def _pair_merits(columns: np.ndarray, sample: Sample, features: np.ndarray) -> np.ndarray:
    """How well each pair of features explains the pulls by least squares, which is Fisher's criterion."""
    count, size = len(features), len(sample.rows)
    values, roots = np.empty((count + 1, size), np.float32), np.sqrt(sample.masses)
    for place in range(count + 1):
        column = _gather(columns[features[place]], sample) if place < count else sample.pulls / sample.masses
        mean, spread = locate(column, sample.masses)
        centre, scale, unit = np.float32(mean), np.float32(1 / (spread + 1e-12)), values[place]
        for row in range(size):
            unit[row] = roots[row] * min(max((column[row] - centre) * scale, np.float32(-5)), np.float32(5))
        scale = np.float32(1 / np.sqrt(dot(unit, unit, size) + 1e-30))
        for row in range(size):
            unit[row] *= scale
    links, merits = np.empty(count), np.full(count * count, NOTHING)
    for first in range(count):
        links[first] = dot(values[first], values[count], size)
        for second in range(first):
            overlap = dot(values[first], values[second], size)
            explained = links[first] ** 2 + links[second] ** 2 - 2 * overlap * links[first] * links[second]
            merits[first * count + second] = explained / (1.0001 - overlap**2)
    return merits


@helper
def _widen(
    columns: np.ndarray, sample: Sample, features: np.ndarray, base: Line, n_tried: int, scratch: Scratch
) -> tuple[Line, float]:
    """The line with one more term, tried on the features that best explain the pulls close to it."""
    scores, size = _project(columns, sample, base), len(sample.rows)
    sharpness = np.float32(2 / (locate(scores, sample.masses)[1] + 1e-12))
    masses, pulls = np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(size):
        closeness = ONE / (ONE + min(abs(scores[row] * sharpness), np.float32(1e4)) ** 2)
        masses[row], pulls[row] = closeness * sample.masses[row], closeness * sample.pulls[row]
    merits = np.full(len(features), NOTHING)
    for place in range(len(features)):
        if _place_of(base, features[place]) < 0:
            column = _gather(columns[features[place]], sample)
            centre, link, square = np.float32(locate(column, masses)[0]), ZERO, ZERO
            for row in range(size):
                link += pulls[row] * (column[row] - centre)
                square += masses[row] * (column[row] - centre) ** 2
            merits[place] = np.float64(link) ** 2 / (square + 1e-30)
    best, best_score = base, NOTHING
    for _ in range(n_tried):
        place = _take_best(merits)
        if place >= 0:
            line, score = _turned(columns, sample, base, features[place], scratch)
            if score > best_score:
                best, best_score = line, score
    return best, best_score


@helper
def _tune(columns: np.ndarray, sample: Sample, line: Line, scratch: Scratch) -> tuple[Line, float]:
    for term in range(1, _n_terms(line)):
        line = _turned(columns, sample, line, line.features[term], scratch)[0]
    cut = zoom(_project(columns, sample, line), sample, scratch)
    return _combined(line, line.features[0], cut), cut.score


@helper
def _turned(
    columns: np.ndarray, sample: Sample, base: Line, feature: int, scratch: Scratch
) -> tuple[Line, float]:
    is_new = _place_of(base, feature) < 0
    cut = turn(_project(columns, sample, base), _gather(columns[feature], sample), is_new, sample, scratch)
    return _combined(base, feature, cut), cut.score


@helper
def _recut(columns: np.ndarray, sample: Sample, line: Line, scratch: Scratch) -> Line:
    return _combined(line, line.features[0], cut_along(_project(columns, sample, line), sample, scratch))


@helper
def _combined(base: Line, feature: int, cut: Cut) -> Line:
    """The line of a cut in the plane of `base` and one feature, with 1 as its largest weight."""
    features, coefficients = base.features.copy(), base.coefficients.copy()
    for place in range(len(coefficients)):
        coefficients[place] *= cut.along
    coefficients[-1] += cut.bias
    if cut.across != 0:
        place = _place_of(base, feature) if _place_of(base, feature) >= 0 else _n_terms(base)
        features[place] = feature
        coefficients[place] += cut.across
    largest = 1e-30
    for place in range(len(features)):
        largest = max(largest, abs(coefficients[place]))
    for place in range(len(coefficients)):
        coefficients[place] /= largest
    return Line(features, coefficients)


@helper
def _single(feature: int, width: int) -> Line:
    line = Line(np.full(width, -1), np.zeros(width + 1))
    line.features[0], line.coefficients[0] = feature, 1.0
    return line


@helper
def _without(line: Line, term: int) -> Line:
    features, coefficients, last = line.features.copy(), line.coefficients.copy(), _n_terms(line) - 1
    features[term], coefficients[term] = features[last], coefficients[last]
    features[last], coefficients[last] = -1, 0.0
    return Line(features, coefficients)


@helper
def _gather(column: np.ndarray, sample: Sample) -> np.ndarray:
    values = np.empty(len(sample.rows), np.float32)
    for place in range(len(values)):
        values[place] = column[sample.rows[place]]
    return values


@helper
def _project(columns: np.ndarray, sample: Sample, line: Line) -> np.ndarray:
    scores = np.full(len(sample.rows), np.float32(line.coefficients[-1]))
    for term in range(_n_terms(line)):
        column, weight = columns[line.features[term]], np.float32(line.coefficients[term])
        for place in range(len(scores)):
            scores[place] += weight * column[sample.rows[place]]
    return scores


@lean_helper
def _n_terms(line: Line) -> int:
    count = 0
    for feature in line.features:
        count += feature >= 0
    return count


@lean_helper
def _place_of(line: Line, feature: int) -> int:
    for place in range(len(line.features)):
        if line.features[place] == feature:
            return place
    return -1


@lean_helper
def _take_best(scores: np.ndarray) -> int:
    """The place of the best score, which is then struck out; or -1 if none is left."""
    best, best_score = -1, NOTHING
    for place in range(len(scores)):
        if scores[place] > best_score:
            best, best_score = place, scores[place]
    if best >= 0:
        scores[best] = NOTHING
    return best
