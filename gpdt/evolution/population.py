"""A population is packed genomes. DEAP's individuals are made of them only when someone asks."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpdt.evolution import selection
from gpdt.evolution import tokens as tk
from gpdt.evolution.genomes import Genomes, Room, append, gather, pack, unpack
from gpdt.evolution.grammar import Grammar, Individual
from gpdt.evolution.tokens import Forest, Tokens


@dataclass(eq=False)
class Population:
    grammar: Grammar
    weights: tuple[float, ...]  # of the objectives
    genomes: Genomes
    members: np.ndarray  # each tree's number in `genomes`
    fitness: np.ndarray  # (trees, objectives); NaN until evaluated
    objects: list[Individual] | None = None  # kept once made, with whatever users' operators put on them

    @classmethod
    def unevaluated(
        cls, grammar: Grammar, weights: Sequence[float], genomes: Genomes, members: np.ndarray
    ) -> Population:
        return cls(grammar, tuple(weights), genomes, members, np.full((len(members), len(weights)), np.nan))

    @classmethod
    def of_forest(cls, grammar: Grammar, weights: Sequence[float], forest: Forest) -> Population:
        members = np.arange(len(forest.bounds) - 1)
        return cls.unevaluated(grammar, weights, pack(forest, grammar.shape), members)

    def __len__(self) -> int:
        return len(self.members)

    def __reduce__(self) -> tuple[Any, ...]:
        """Islands travel without their store's spare room."""
        genomes, members = gather(self.genomes, self.members, Room(0, 0, 0, 0))
        arrays = genomes.trimmed(), members, self.fitness
        return _arrived, (self.grammar, self.weights, arrays, self.objects)

    @cached_property
    def merits(self) -> np.ndarray:
        return selection.merits(self.fitness * self.weights)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.genomes.sizes.take(self.members)

    @cached_property
    def fittest(self) -> int:
        return selection.fittest(self.merits, self.sizes)

    def tokens(self) -> list[Tokens]:
        return [unpack(self.genomes, member) for member in self.members.tolist()]

    def individuals(self) -> list[Individual]:
        if self.objects is None:
            pieces: dict[int, list[Any]] = {}  # trees share the nodes of a gene, as clones do
            made = {member: self._nodes(member, pieces) for member in set(self.members.tolist())}
            self.objects = [Individual(made[member], self.weights) for member in self.members.tolist()]
            self._hand_out_fitness()
        return list(self.objects)

    def evaluated(self, fitness: np.ndarray) -> Population:
        population = Population(self.grammar, self.weights, self.genomes, self.members, fitness, self.objects)
        population._hand_out_fitness()
        return population

    def take(self, indices: np.ndarray | list[int]) -> Population:
        objects = None if self.objects is None else [self.objects[index] for index in indices]
        members, fitness = self.members.take(indices), self.fitness.take(indices, axis=0)
        return Population(self.grammar, self.weights, self.genomes, members, fitness, objects)

    def joined(self, other: Population) -> Population:
        """These trees, and then the other's."""
        genomes, members, others = self.genomes, self.members, other.members
        if other.genomes is not genomes:
            size = int(other.sizes.sum())
            if not genomes.has_room(wanted := Room(len(other), size, size, size)):
                genomes, members = gather(genomes, members, wanted)
            others = append(other.genomes, others, genomes)
        members = np.concatenate([members, others])
        objects = None if self.objects is None else self.objects + other.individuals()
        fitness = np.concatenate([self.fitness, other.fitness])
        return Population(self.grammar, self.weights, genomes, members, fitness, objects)

    def _hand_out_fitness(self) -> None:
        if self.objects:
            for individual, values in zip(self.objects, (self.fitness * self.weights).tolist(), strict=True):
                individual.fitness.wvalues = tuple(values)

    def _nodes(self, member: int, pieces: dict[int, list[Any]]) -> list[Any]:
        genomes, nodes = self.genomes, []
        for gene in genomes.sequence[genomes.bounds[member] : genomes.bounds[member + 1]].tolist():
            if gene not in pieces:
                pieces[gene] = self.grammar.nodes(
                    genomes.tokens, genomes.spans[gene], genomes.spans[gene + 1]
                )
            nodes += pieces[gene]
        nodes[0] = self.grammar.node(tk.ROOT, 0)
        return nodes


def _arrived(grammar: Grammar, weights: tuple[float, ...], arrays: Any, objects: Any) -> Population:
    """joblib and Dask may hand over read-only arrays, for which every kernel would be compiled again."""
    genomes, members, fitness = deepcopy(arrays)
    return Population(grammar, weights, genomes, members, fitness, objects)
