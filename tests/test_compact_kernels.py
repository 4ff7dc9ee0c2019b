"""The compact search's kernels beside slow, obvious twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpdt import Dataset, Tree
from gpdt.compact import moves
from gpdt.compact.flow import survey, trace
from gpdt.compact.lessons import Lessons, Units
from gpdt.compact.samples import contrast
from gpdt.compact.search import Search
from gpdt.compact.sketch import SPLIT, Line, Sketch
from gpdt.compact.splits import find_line

SEEDS = st.integers(0, 2**32)


def random_sketch(rng, n_leaves, n_features=4, n_classes=3):
    if n_leaves == 1:
        return Sketch.leaf(rng.integers(n_classes), 2)
    line, first = Line(rng.permutation(n_features)[:2], rng.normal(size=3)), rng.integers(1, n_leaves)
    return Sketch.split(line, random_sketch(rng, first), random_sketch(rng, n_leaves - first))


def random_lessons(rng, n_rows):
    gains = rng.random((3, n_rows), np.float32)
    return Lessons(rng.normal(size=(4, n_rows)).astype(np.float32), gains / gains.sum())


def passes(line, columns):
    used = line.features >= 0
    return line.coefficients[:-1][used] @ columns[line.features[used]] + line.coefficients[-1] > 0


def children(sketch, node):
    return node + 1, node + 1 + len(sketch.subtree(node + 1).labels)


def values(sketch, lessons, node):
    if sketch.labels[node] != SPLIT:
        return lessons.gains[sketch.labels[node]]
    sides = (values(sketch, lessons, child) for child in children(sketch, node))
    return np.where(passes(sketch.line(node), lessons.columns), *sides)


def reaches(sketch, lessons):
    reach = {0: np.ones(lessons.gains.shape[1], bool)}
    for node in sketch.splits:
        passed, (first, second) = passes(sketch.line(node), lessons.columns), children(sketch, node)
        reach[first], reach[second] = reach[node] & passed, reach[node] & ~passed
    return reach


def best_line(columns, benefits, width, term_cost=1e-4):
    nothing, features = Sketch.leaf(0, width).line(0), np.arange(len(columns))
    benefits = (benefits / len(benefits)).astype(np.float32)
    return find_line(
        columns.astype(np.float32), abs(benefits), benefits, False, features, nothing, term_cost, 0.5
    )


@given(SEEDS, st.integers(1, 9), st.sampled_from([1, 7, 512, 1100]))
def test_survey_and_trace_equal_a_walk_of_the_tree(seed, n_leaves, n_rows):
    rng = np.random.default_rng(seed)
    sketch, lessons = random_sketch(rng, n_leaves), random_lessons(rng, n_rows)
    seen, reach = survey(sketch, lessons), reaches(sketch, lessons)
    for node, rows in reach.items():
        assert seen.totals[node] == pytest.approx(lessons.gains[:, rows].sum(axis=1), abs=1e-6)
        assert seen.earnings[node] == pytest.approx(values(sketch, lessons, node)[rows].sum(), abs=1e-6)
        assert np.array_equal(trace(sketch, lessons, node)[0], rows)
    for node in sketch.splits:
        sides = [values(sketch, lessons, child) * reach[node] for child in children(sketch, node)]
        assert seen.stand_ins[list(children(sketch, node))] == pytest.approx(np.sum(sides, axis=1), abs=1e-6)
        assert trace(sketch, lessons, node)[1] == pytest.approx(sides[0] - sides[1], abs=1e-6)


@given(SEEDS)
def test_a_sketch_and_its_tree_answer_alike(seed):
    rng = np.random.default_rng(seed)
    X, sketch = rng.random((200, 4)) ** 3, random_sketch(rng, 6)
    units = Units.fit(X)
    classes = Lessons(units.transform(X).T, np.arange(3)[:, None] * np.ones(200))
    tree = units.to_tree(sketch, 3)
    assert np.array_equal(tree.predict(X), values(sketch, classes, 0))
    renumbered = tree.rewired(tree.left, tree.right)
    assert np.array_equal(tree.predict(X), values(units.to_sketch(renumbered, 2), classes, 0))


@given(SEEDS, st.sampled_from([300, 9000]))
def test_the_line_found_is_nearly_the_best_of_an_exhaustive_search(seed, n_rows):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(2, 2)) @ rng.normal(size=(2, n_rows))
    scores = rng.normal(size=2) @ np.linalg.solve(np.linalg.cholesky(np.cov(columns)), columns)
    benefits = np.sign(scores / scores.std() + rng.uniform(-1, 1) + 0.3 * rng.normal(size=n_rows))
    best = 0
    for angle in np.linspace(0, 2 * np.pi, 60):
        order = np.argsort([np.cos(angle), np.sin(angle)] @ columns)
        best = max(best, benefits[order].cumsum().max())
    assert benefits[passes(best_line(columns, benefits, 2), columns)].sum() >= best - 0.025 * n_rows


def test_the_search_finds_the_difference_of_two_nearly_equal_features_among_many():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(30, 2000))
    columns[17] = columns[4] + 0.01 * rng.normal(size=2000)
    line = best_line(columns, np.sign(columns[17] - columns[4]), 2)
    assert set(line.features) == {4, 17}
    assert np.mean(passes(line, columns) == (columns[17] > columns[4])) > 0.99


@pytest.mark.parametrize("n_needed", [1, 2, 3, 4])
def test_a_line_has_as_many_terms_as_pay(n_needed):
    columns = np.random.default_rng(0).normal(size=(12, 4000))
    line = best_line(columns, np.sign(columns[:n_needed].sum(axis=0) - 0.3), 5, term_cost=0.01)
    assert set(line.features) - {-1} == set(range(n_needed))


def test_with_two_classes_the_contrast_is_the_centred_class():
    gains = np.array([[0.1, 0.2, 0, 0.3], [0, 0, 0.1, 0.3]], np.float32)
    reach = np.array([1, 1, 1, 0], np.float32)
    masses, pulls = contrast(Lessons(gains, gains), reach, np.array([1.0, 0.3]))
    assert masses == pytest.approx([0.1, 0.2, 0.1, 0])
    assert pulls == pytest.approx(2**0.5 * np.array([0.025, 0.05, -0.075, 0]), abs=1e-6)


@pytest.mark.parametrize("stretch", [1, 1000])
def test_polishing_turns_and_shifts_two_lines_to_the_true_ones(stretch):
    rng = np.random.default_rng(0)
    X = rng.random((8000, 2)) * [1, 1 / stretch]
    no, yes = Tree.leaf(0, 2), Tree.leaf(1, 2)

    def wedge(error):
        inner = Tree.split([(0, 1 + error), (1, -stretch)], 0.2, no, yes)
        return Tree.split([(0, 1), (1, stretch)], -0.8 + error, no, inner)

    search = Search.of(Dataset(X, wedge(0).predict(X)), 2, 3, rng)
    rough = search.units.to_sketch(wedge(0.15), 2)
    assert search.merit(rough) < 0.92
    assert search.merit(search.polished(rough, rng)) > 0.99


@given(SEEDS, st.integers(1, 8))
def test_moves_keep_to_the_budget_and_refitting_loses_nothing(seed, max_leaves):
    rng = np.random.default_rng(seed)
    search = Search(random_lessons(rng, 300), Units(np.zeros(4), np.ones(4)), 2, max_leaves, 1e-4, 1e-5)
    first, second = random_sketch(rng, max_leaves), random_sketch(rng, 5)
    assert search.merit(moves.refit(search, first, rng)) >= search.merit(first) - 1e-5
    made = [moves.seed(search, rng), moves.cross(search, first, second, rng)]
    for sketch in made + [move(search, first, rng) for move in (moves.regrow, moves.move, moves.sweep)]:
        assert sketch.n_leaves <= max_leaves and np.isfinite(sketch.coefficients).all()
        assert len(sketch.subtree(0).labels) == len(sketch.labels) == 2 * len(sketch.splits) + 1
