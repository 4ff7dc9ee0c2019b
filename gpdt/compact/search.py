"""What is searched for, and the steps that moves are made of. Each step returns a new sketch."""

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
from gpdt.problem.dataset import Dataset
from gpdt.trees.tree import Tree, estimate_probabilities

GROWTH_FEATURES = 0.7  # the share of the features that a greedy split may choose from
EXTENSION_TRIES = 3
PEEL_PROBABILITY = 0.6
POLISH_STEPS = 100
ROUNDING = 1e-7  # of sums in float32


@dataclass(frozen=True, eq=False)
class Search:
    """The aim is the tree within `max_leaves` that earns most on `lessons`, less its costs."""

    lessons: Lessons
    units: Units
    width: int
    max_leaves: int
    real_share: float = 1.0  # of the lessons' weight
    leaf_cost: float = 0.0
    term_cost: float = 0.0  # of each term of a split but the first

    @classmethod
    def of(
        cls, data: Dataset, width: int, max_leaves: int, rng: Generator, taught: Taught | None = None
    ) -> Search:
        units = Units.fit(data.X)
        return cls(
            Lessons.of(data, units, rng, taught),
            units,
            width,
            max_leaves,
            1 - (taught.share if taught else 0),
        )

    def on_first(self, n_rows: int) -> Search:
        """The same search on a sample of the lessons."""
        columns, gains = (np.ascontiguousarray(array[:, :n_rows]) for array in self.lessons)
        return replace(self, lessons=Lessons(columns, gains / gains.sum()))

    def merit(self, sketch: Sketch, seen: Survey | None = None) -> float:
        earned = (seen or survey(sketch, self.lessons)).earnings[0]
        extra_terms = np.count_nonzero(sketch.features[:, 1:] >= 0)
        return float(earned - self.leaf_cost * (sketch.n_leaves - 1) - self.term_cost * extra_terms)

    def with_probabilities(self, tree: Tree, data: Dataset) -> Tree:
        """The tree with the lessons' class shares at each node, smoothed as if they were rows of `data`."""
        counts, sketch = np.empty_like(tree.counts), self.units.to_sketch(tree, self.width)
        counts[prefix_order(tree)] = survey(sketch, self.lessons).totals * data.weights.sum()
        labels = np.where(tree.is_leaf, tree.labels, counts.argmax(axis=1))
        return replace(tree, probabilities=estimate_probabilities(counts, labels))

    def relabelled(self, sketch: Sketch) -> tuple[Sketch, Survey]:
        """The tree with the best answer at each leaf, and its survey."""
        seen = survey(sketch, self.lessons)
        labels = np.where(sketch.labels == SPLIT, SPLIT, seen.totals.argmax(axis=1))
        if (labels == sketch.labels)[seen.totals.any(axis=1)].all():
            return sketch, seen
        sketch = sketch._replace(labels=labels)
        return sketch, survey(sketch, self.lessons)

    def grown(self, sketch: Sketch, node: int, n_leaves: int, rng: Generator) -> Sketch:
        """A greedy subtree of up to `n_leaves` in place of `node`. A leaf that errs much is split next."""
        sketch = sketch.grafted(node, Sketch.leaf(0, self.width))
        for n_splits in range(n_leaves):
            totals, is_leaf = survey(sketch, self.lessons).totals, sketch.labels != SPLIT
            sketch = sketch._replace(labels=np.where(is_leaf, totals.argmax(axis=1), SPLIT))
            errors = ((totals.sum(axis=1) - totals.max(axis=1)) * is_leaf)[node : node + 2 * n_splits + 1]
            if n_splits == n_leaves - 1 or errors.max() <= self.leaf_cost:
                break
            sketch = self._split_leaf(
                sketch, node + int(np.argmax(errors * rng.uniform(0.5, 1, len(errors)))), rng
            )
        return sketch

    def refitted(self, sketch: Sketch, node: int, rng: Generator) -> Sketch:
        """The tree with a better line at `node`, if one is found. Only rows whose side matters have a say."""
        benefits, old = trace(sketch, self.lessons, node)[1], sketch.line(node)
        features = np.arange(len(self.lessons.columns))
        line = self._find_line(np.abs(benefits), benefits, False, features, old, rng)
        return (
            sketch.with_line(node, line)
            if self._worth(line, benefits) > self._worth(old, benefits)
            else sketch
        )

    def polished(self, sketch: Sketch, rng: Generator) -> Sketch:
        return sketch._replace(
            coefficients=climb(sketch, self.lessons, POLISH_STEPS, int(rng.integers(2**20)))
        )

    def extended(self, sketch: Sketch, rng: Generator) -> Sketch:
        """The tree with one more split, the best of a few tries, each aimed at a class that a leaf misses.

        A try either splits that leaf, or peels the class off the rows of a node on the way to it.
        """
        totals, ends = survey(sketch, self.lessons).totals, subtree_ends(sketch.labels)
        labels, n_classes = sketch.labels[:, None], totals.shape[1]
        odds = (totals * ((labels != SPLIT) & (labels != np.arange(n_classes)))).ravel() ** 1.5
        if not odds.any():
            return sketch
        tries = []
        for cell in rng.choice(
            len(odds), min(EXTENSION_TRIES, int(np.count_nonzero(odds))), False, odds / odds.sum()
        ):
            leaf, label = divmod(int(cell), n_classes)
            if rng.random() < PEEL_PROBABILITY:
                path = np.flatnonzero(ends[: leaf + 1] > leaf)
                node, peeled = path[-min(rng.geometric(0.4), len(path))], Sketch.leaf(label, self.width)
                idle = sketch.grafted(node, Sketch.split(peeled.line(0), peeled, sketch.subtree(node)))
                tries.append(self.relabelled(self.refitted(idle, node, rng)))
            else:
                tries.append(self.relabelled(self._split_leaf(sketch, leaf, rng)))
        return max(tries, key=lambda tried: self.merit(*tried))[0]

    def trimmed(self, sketch: Sketch, n_leaves: int, rng: Generator | None = None) -> tuple[Sketch, float]:
        """The tree within `n_leaves` and without the splits that do not pay, and its merit.

        A split is dropped by handing all its rows to one child. With `rng`, not always the cheapest goes.
        """
        sketch, seen = self.relabelled(sketch)
        while sketch.n_leaves > 1:
            splits, ends = sketch.splits, subtree_ends(sketch.labels)
            heirs = np.array([splits + 1, ends[splits + 1]])
            n_dropped = (ends[splits] - splits - (ends[heirs] - heirs)) // 2
            losses, excess = seen.earnings[splits] - seen.stand_ins[heirs], sketch.n_leaves - n_leaves
            prices = losses / n_dropped
            if prices.min() > self.leaf_cost + ROUNDING:
                if excess <= 0:
                    break
                prices = (
                    losses / np.minimum(n_dropped, excess) * (rng.lognormal(size=heirs.shape) if rng else 1)
                )
            side, place = divmod(int(prices.argmin()), len(splits))
            sketch, seen = self.relabelled(sketch.grafted(splits[place], sketch.subtree(heirs[side, place])))
        return sketch, self.merit(sketch, seen)

    def within_depth(self, sketch: Sketch, max_depth: int) -> Sketch:
        ends, splits = subtree_ends(sketch.labels), sketch.splits
        depths = ((splits < splits[:, None]) & (splits[:, None] < ends[splits])).sum(axis=1)
        for node in splits[depths == max_depth][::-1]:
            sketch = sketch.grafted(node, Sketch.leaf(0, self.width))
        return self.relabelled(sketch)[0]

    def _split_leaf(self, sketch: Sketch, node: int, rng: Generator) -> Sketch:
        """Split by impurity, which leads on where no one split changes an answer. The labels are not set."""
        n_features, leaf = len(self.lessons.columns), sketch.subtree(node)
        reach = trace(sketch, self.lessons, node)[0]
        masses, pulls = contrast(self.lessons, reach, rng.normal(size=len(self.lessons.gains)))
        features = rng.permutation(n_features)[: max(2 * self.width, round(GROWTH_FEATURES * n_features))]
        line = self._find_line(masses, pulls, True, features, leaf.line(0), rng)
        return sketch.grafted(node, Sketch.split(line, leaf, leaf))

    def _find_line(
        self,
        masses: np.ndarray,
        pulls: np.ndarray,
        by_variance: bool,
        features: np.ndarray,
        old: Line,
        rng: Generator,
    ) -> Line:
        return find_line(
            self.lessons.columns, masses, pulls, by_variance, features, old, self.term_cost, rng.random()
        )

    def _worth(self, line: Line, benefits: np.ndarray) -> float:
        used, weights = line.features[line.features >= 0], line.coefficients.astype(np.float32)
        scores = weights[-1] + sum(
            weights[term] * self.lessons.columns[feature] for term, feature in enumerate(used)
        )
        return float((benefits * (scores > 0)).sum()) - self.term_cost * max(len(used) - 1, 0)
