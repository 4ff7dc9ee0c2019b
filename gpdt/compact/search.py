"""The moves of the search, on sketches. Each returns a new sketch."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gpdt.compact.flow import Survey, survey, trace
from gpdt.compact.lessons import Lessons, Taught, Units, prefix_order
from gpdt.compact.polish import climb
from gpdt.compact.samples import contrast
from gpdt.compact.sketch import SPLIT, Line, Sketch, subtree_ends
from gpdt.compact.splits import find_line
from gpdt.data.dataset import Dataset
from gpdt.trees.tree import Tree

T = dict(steps=100, first=0.4, last=0.08, rate=0.3, rounds=2, keep=0.7, tries=3, peel=0.6, nrefit=3)


@dataclass(frozen=True, eq=False)
class Search:
    """What is searched for: the tree within `max_leaves` that earns most on `lessons`, less its costs."""

    lessons: Lessons
    units: Units
    width: int
    max_leaves: int
    leaf_cost: float = 0.0
    term_cost: float = 0.0

    @classmethod
    def of(
        cls, data: Dataset, width: int, max_leaves: int, rng: Generator, taught: Taught | None = None
    ) -> Search:
        units = Units.fit(data.X)
        return cls(Lessons.of(data, units, rng, taught), units, width, max_leaves)

    def on_first(self, n_rows: int) -> Search:
        """The same search on a sample of the lessons."""
        columns, gains = (np.ascontiguousarray(array[:, :n_rows]) for array in self.lessons)
        return replace(self, lessons=Lessons(columns, gains / gains.sum()))

    def class_totals(self, tree: Tree) -> np.ndarray:
        """Each class's share of all the lessons, at each node of the tree."""
        totals = np.empty_like(tree.counts)
        totals[prefix_order(tree)] = survey(self.units.to_sketch(tree, self.width), self.lessons).totals
        return totals

    def within_depth(self, sketch: Sketch, max_depth: int) -> Sketch:
        ends, splits = subtree_ends(sketch.labels), sketch.splits
        depths = ((splits < splits[:, None]) & (splits[:, None] < ends[splits])).sum(axis=1)
        for node in splits[depths == max_depth][::-1]:
            sketch = sketch.grafted(node, Sketch.leaf(0, self.width))
        return self.relabelled(sketch)[0]

    def merit(self, sketch: Sketch, seen: Survey | None = None) -> float:
        earned = (seen or survey(sketch, self.lessons)).earnings[0]
        extra_terms = np.count_nonzero(sketch.features[:, 1:] >= 0)
        return float(earned - self.leaf_cost * (sketch.n_leaves - 1) - self.term_cost * extra_terms)

    def relabelled(self, sketch: Sketch) -> tuple[Sketch, Survey]:
        seen = survey(sketch, self.lessons)
        labels = np.where(
            (sketch.labels == SPLIT) | ~seen.totals.any(axis=1), sketch.labels, seen.totals.argmax(axis=1)
        )
        if (labels == sketch.labels).all():
            return sketch, seen
        sketch = sketch._replace(labels=labels)
        return sketch, survey(sketch, self.lessons)

    def grown(self, sketch: Sketch, node: int, n_leaves: int, rng: Generator) -> Sketch:
        """A greedy subtree of up to `n_leaves` in place of `node`. The leaf that errs most is split next."""
        sketch = sketch.grafted(node, Sketch.leaf(0, self.width))
        for extra in range(n_leaves):
            totals = survey(sketch, self.lessons).totals
            sketch = sketch._replace(labels=np.where(sketch.labels == SPLIT, SPLIT, totals.argmax(axis=1)))
            errors = ((totals.sum(axis=1) - totals.max(axis=1)) * (sketch.labels != SPLIT))[
                node : node + 2 * extra + 1
            ]
            if extra == n_leaves - 1 or errors.max() <= self.leaf_cost:
                break
            sketch = self._split_leaf(
                sketch, node + int((errors * rng.uniform(0.5, 1, len(errors))).argmax()), rng
            )
        return sketch

    def _split_leaf(self, sketch: Sketch, node: int, rng: Generator) -> Sketch:
        direction = rng.normal(size=len(self.lessons.gains))
        masses, pulls = contrast(self.lessons, trace(sketch, self.lessons, node)[0], direction, T["rounds"])
        line, _ = find_line(
            self.lessons.columns,
            masses,
            pulls,
            True,
            self._some_features(rng),
            sketch.line(node),
            self.term_cost,
            rng.random(),
        )
        leaf = sketch.subtree(node)
        return sketch.grafted(node, Sketch.split(line, leaf, leaf))

    def _some_features(self, rng: Generator) -> np.ndarray:
        n_features = len(self.lessons.columns)
        count = max(min(n_features, 2 * self.width), min(round(T["keep"] * n_features), 200))
        return rng.permutation(n_features)[:count]

    def refitted(self, sketch: Sketch, node: int, rng: Generator) -> Sketch:
        """The tree with a better line at `node`, if one is found. Only rows whose side matters have a say."""
        benefits, columns, old = trace(sketch, self.lessons, node)[1], self.lessons.columns, sketch.line(node)
        line, _ = find_line(
            columns,
            np.abs(benefits),
            benefits,
            False,
            np.arange(len(columns)),
            old,
            self.term_cost,
            rng.random(),
        )
        return (
            sketch.with_line(node, line)
            if self._worth(line, benefits) > self._worth(old, benefits)
            else sketch
        )

    def _worth(self, line: Line, benefits: np.ndarray) -> float:
        n_terms = np.count_nonzero(line.features >= 0)
        scores = (
            line.coefficients[:n_terms].astype(np.float32) @ self.lessons.columns[line.features[:n_terms]]
        )
        return float(benefits @ (scores > np.float32(-line.coefficients[-1]))) - self.term_cost * max(
            n_terms - 1, 0
        )

    def polished(self, sketch: Sketch, rng: Generator, effort: float = 1) -> Sketch:
        coefficients = climb(
            sketch,
            self.lessons,
            int(T["steps"] * effort),
            T["first"],
            T["last"],
            T["rate"],
            rng.integers(2**20),
        )
        return sketch._replace(coefficients=coefficients)

    def extended(self, sketch: Sketch, rng: Generator) -> Sketch:
        """The tree with one more split: the best of a few that cut a class's leaf off some node's rows."""
        totals = survey(sketch, self.lessons).totals
        is_leaf, ends = sketch.labels != SPLIT, subtree_ends(sketch.labels)
        missed = totals * (is_leaf[:, None] & (sketch.labels[:, None] != np.arange(totals.shape[1])))
        odds = missed.ravel() ** 1.5
        if not odds.any():
            return sketch
        options = []
        for cell in rng.choice(
            len(odds), min(T["tries"], np.count_nonzero(odds)), replace=False, p=odds / odds.sum()
        ):
            node, label = divmod(int(cell), totals.shape[1])
            if rng.random() > T["peel"]:
                options.append(self.relabelled(self._split_leaf(sketch, node, rng)))
                continue
            above = (ends[: node + 1] > node).nonzero()[0]
            node = above[-min(rng.geometric(0.4), len(above))]
            leaf = Sketch.leaf(label, self.width)
            option = self.refitted(
                sketch.grafted(node, Sketch.split(leaf.line(0), leaf, sketch.subtree(node))), node, rng
            )
            options.append((option, survey(option, self.lessons)))
        return max(options, key=lambda option: self.merit(*option))[0]

    def trimmed(self, sketch: Sketch, n_leaves: int, rng: Generator | None = None) -> tuple[Sketch, float]:
        """The tree within `n_leaves`, without the splits that do not pay, and its merit."""
        while True:
            sketch, seen = self.relabelled(sketch)
            if sketch.n_leaves == 1:
                return sketch, self.merit(sketch, seen)
            splits, ends = sketch.splits, subtree_ends(sketch.labels)
            heirs = np.array([splits + 1, ends[splits + 1]])
            dropped = (ends[splits] - splits - ends[heirs] + heirs) // 2
            losses = seen.earnings[splits] - seen.stand_ins[heirs]
            prices = losses / (
                dropped
                if losses.min() <= self.leaf_cost
                else np.minimum(dropped, max(1, sketch.n_leaves - n_leaves))
            )
            if sketch.n_leaves <= n_leaves and (losses / dropped).min() > self.leaf_cost:
                return sketch, self.merit(sketch, seen)
            if sketch.n_leaves <= n_leaves:
                prices = losses / dropped
            elif rng is not None:
                prices = prices * rng.lognormal(0, 1, prices.shape)
            side, place = divmod(int(prices.argmin()), len(splits))
            sketch = sketch.grafted(splits[place], sketch.subtree(heirs[side, place]))
