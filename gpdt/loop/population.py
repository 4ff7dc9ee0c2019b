"""A population keeps its trees in the form that the stock operators work on.

DEAP's individuals are made of them only when someone asks.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from gpdt.loop import selection
from gpdt.loop.individual import CaseWeights, Individual, objectives


class Trees(Protocol):
    """A sequence of trees, in any form. Its methods change no tree."""

    @property
    def sizes(self) -> np.ndarray:
        """The number of DEAP's nodes in each tree."""

    def n_leaves(self) -> np.ndarray: ...

    def nodes(self) -> list[list[Any]]:
        """Each tree as DEAP's nodes."""

    def take(self, indices: np.ndarray | list[int]) -> Self: ...

    def joined(self, other: Self) -> Self: ...

    def detached(self) -> Self:
        """The same trees, such that breeding from them writes to nothing that these hold."""

    def tokens(self) -> tuple[np.ndarray, np.ndarray]:
        """The kinds and the values of all the trees' nodes, end to end."""


@dataclass(eq=False)
class Population:
    trees: Any  # Trees
    weights: tuple[float, ...]  # of a fitness's values
    fitness: np.ndarray  # (trees, values); NaN until evaluated
    objects: list[Individual] | None = None  # kept once made, with whatever users' operators put on them

    @classmethod
    def unevaluated(
        cls, trees: Trees, weights: tuple[float, ...], objects: list[Individual] | None = None
    ) -> Population:
        return cls(trees, weights, np.full((len(trees.sizes), len(weights)), np.nan), objects)

    def __len__(self) -> int:
        return len(self.fitness)

    @cached_property
    def objectives(self) -> np.ndarray:
        """(trees, objectives), weighted so that higher is better."""
        return objectives(self.fitness * self.weights, self.weights)

    @cached_property
    def scores(self) -> np.ndarray:
        """One number for each tree, in the order of their fitnesses."""
        return selection.scalar_scores(self.objectives)

    @cached_property
    def fittest(self) -> int:
        return selection.fittest(self.scores, self.trees.sizes)

    def reported(self) -> np.ndarray:
        """Each tree's fitness as one number: the first objective, or the mean of the cases."""
        if isinstance(self.weights, CaseWeights):
            return np.average(self.fitness, axis=1, weights=np.abs(self.weights))
        return self.fitness[:, 0]

    def individuals(self) -> list[Individual]:
        if self.objects is None:
            self.objects = [Individual(nodes, self.weights) for nodes in self.trees.nodes()]
            self._hand_out_fitness()
        return list(self.objects)

    def evaluated(self, fitness: np.ndarray) -> Population:
        population = Population(self.trees, self.weights, fitness, self.objects)
        population._hand_out_fitness()
        return population

    def take(self, indices: np.ndarray | list[int]) -> Population:
        objects = self.objects and [self.objects[index] for index in np.asarray(indices).tolist()]
        return Population(self.trees.take(indices), self.weights, self.fitness.take(indices, axis=0), objects)

    def joined(self, other: Population) -> Population:
        """These trees, and then the other's."""
        objects = None if self.objects is None else self.objects + other.individuals()
        fitness = np.concatenate([self.fitness, other.fitness])
        return Population(self.trees.joined(other.trees), self.weights, fitness, objects)

    def __reduce__(self) -> tuple[Any, ...]:
        return Population, (self.trees, self.weights, self.fitness, self.objects)

    def _hand_out_fitness(self) -> None:
        if self.objects:
            weighted = map(tuple, (self.fitness * self.weights).tolist())
            for individual, values in zip(self.objects, weighted, strict=True):
                individual.fitness.wvalues = values
