"""A run is a plain state that `advance` moves on. Callbacks, checkpoints and islands all work on it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from deap import tools

from gpdt.evolution.generation import Stages
from gpdt.evolution.grammar import Individual
from gpdt.evolution.population import Population
from gpdt.evolution.seeds import derive

Record = dict[str, float]
COLUMNS = ["gen", "evaluations", "best", "mean", "best_size", "mean_size"]
MIGRANT_SHARE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A search after `generation` generations. Generation 0 is the random start."""

    generation: int
    _seed: int
    _settings: dict[str, Any]  # what a run that continues this one must share with it
    _islands: tuple[Population, ...]
    _champion: Population  # the best tree so far, which a user's `survive` may not have kept
    _improved_at: int
    _records: list[Record]  # shared with the later states of the run, so read only up to `generation`

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at generation {self.generation}, fitness {self._champion.fitness[0]}>"

    @property
    def best(self) -> Individual:
        """The fittest individual so far, and among equals the smallest."""
        return self._champion.individuals()[0]

    @cached_property
    def population(self) -> list[Individual]:
        return [individual for island in self._islands for individual in island.individuals()]

    @cached_property
    def front(self) -> list[Individual]:
        """The smallest individual at each fitness that no other beats in every objective, fittest first."""
        smallest = {tree.fitness.wvalues: tree for tree in sorted(self.population, key=len, reverse=True)}
        front = tools.sortNondominated(list(smallest.values()), len(smallest), first_front_only=True)[0]
        return sorted(front, key=lambda tree: tree.fitness.wvalues, reverse=True)

    @cached_property
    def logbook(self) -> tools.Logbook:
        """Each generation's best and mean fitness (the first objective), and its sizes in leaves."""
        logbook = tools.Logbook()
        logbook.header = list(COLUMNS)
        logbook.extend(map(dict, self._records[: self.generation + 1]))
        return logbook


class _Census(NamedTuple):
    """One generation of one island."""

    evaluations: int
    n_trees: int
    total_fitness: float
    total_leaves: int
    best_standing: tuple[float, ...]  # the higher the better: weighted objectives, then minus the size
    best_fitness: float
    best_leaves: int


class _Voyage(NamedTuple):
    """Some generations of one island."""

    population: Population
    censuses: list[_Census]
    champion: Population
    found_at: int  # the champion's place among the censuses


def begin(stages: Stages, sizes: Sequence[int], seed: int, settings: dict[str, Any]) -> Run:
    islands = [stages.first_generation(size, _generation_seed(seed, at, 0)) for at, size in enumerate(sizes)]
    censuses = [_census(island, len(island)) for island in islands]
    champion = max((island.take([island.fittest]) for island in islands), key=_standing)
    return Run(0, seed, settings, tuple(islands), champion, 0, [_record(0, censuses)])


def advance(stages: Stages, run: Run, sizes: Sequence[int], stop: int, starmap: Callable[..., Any]) -> Run:
    """The run at generation `stop`. `starmap(function, tasks)` runs the islands, here or elsewhere."""
    generations = range(run.generation + 1, stop + 1)
    tasks = [
        (stages, island, size, [_generation_seed(run._seed, at, generation) for generation in generations])
        for at, (island, size) in enumerate(zip(run._islands, sizes, strict=True))
    ]
    voyages: list[_Voyage] = list(starmap(_sail, tasks))
    del run._records[run.generation + 1 :]
    standing = _standing(run._champion)
    improved_at, record = run._improved_at, standing[:-1]
    for generation, *censuses in zip(generations, *(voyage.censuses for voyage in voyages), strict=True):
        run._records.append(_record(generation, censuses))
        if (reached := max(census.best_standing[:-1] for census in censuses)) > record:
            improved_at, record = generation, reached
    # The earliest of equals, so that it does not matter how many generations one call covers.
    find = max(voyages, key=lambda voyage: (voyage.censuses[voyage.found_at].best_standing, -voyage.found_at))
    champion = find.champion if find.censuses[find.found_at].best_standing > standing else run._champion
    islands = tuple(voyage.population for voyage in voyages)
    return Run(stop, run._seed, run._settings, islands, champion, improved_at, run._records)


def migrate(run: Run) -> Run:
    """Around a ring, copies of each island's best trees take the places of the next one's worst."""
    rankings = [np.lexsort((island.sizes, -island.merits)) for island in run._islands]
    count = max(1, round(MIGRANT_SHARE * min(map(len, rankings))))
    islands = [
        island.take(rankings[at][:-count]).joined(run._islands[at - 1].take(rankings[at - 1][:count]))
        for at, island in enumerate(run._islands)
    ]
    return replace(run, _islands=tuple(islands))


def _sail(stages: Stages, population: Population, size: int, generation_seeds: list[int]) -> _Voyage:
    censuses, found_at = list[_Census](), 0
    for at, seed in enumerate(generation_seeds):
        population = stages.next_generation(population, size, seed)
        censuses.append(_census(population, size))
        if at == 0 or censuses[at].best_standing > censuses[found_at].best_standing:
            champion, found_at = population.take([population.fittest]), at
    return _Voyage(population, censuses, champion, found_at)


def _generation_seed(seed: int, island: int, generation: int) -> int:
    return derive(derive(seed, island), generation)


def _standing(population: Population, index: int = 0) -> tuple[float, ...]:
    weighted = map(operator.mul, population.fitness[index].tolist(), population.weights)
    return (*weighted, -population.sizes.item(index))


def _census(population: Population, evaluations: int) -> _Census:
    leaves, fitness = population.genomes.n_leaves(population.members), population.fitness[:, 0]
    totals, best = (len(leaves), float(fitness.sum()), int(leaves.sum())), population.fittest
    return _Census(evaluations, *totals, _standing(population, best), fitness.item(best), leaves.item(best))


def _record(generation: int, censuses: list[_Census]) -> Record:
    best = max(censuses, key=lambda census: census.best_standing)
    evaluations, n_trees, fitness, leaves = map(sum, zip(*(census[:4] for census in censuses), strict=True))
    values = generation, evaluations, best.best_fitness, fitness / n_trees, best.best_leaves, leaves / n_trees
    return dict(zip(COLUMNS, values, strict=True))
