"""One generation. Each stage runs compiled while its aliases are stock, and calls them once they are not."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from deap import base

from gpdt.checks import check_integer, check_number
from gpdt.evolution import seeds, selection, stock, variation
from gpdt.evolution.aliases import (
    as_individual,
    check_keywords,
    check_tree,
    checked_forest,
    is_stock,
    is_thread_safe,
    offspring,
    selected,
    stock_keywords,
    surviving,
)
from gpdt.evolution.fitness import Scorer
from gpdt.evolution.grammar import Individual
from gpdt.evolution.population import Population
from gpdt.evolution.seeds import WHOLE_GENERATION, call_in_slot
from gpdt.evolution.tokens import CONSTANT_DEPTH, Forest


class Stages:
    """A toolbox as it stands at the start of a run. `map_tasks` spreads the scoring over threads."""

    def __init__(self, toolbox: base.Toolbox, map_tasks: Callable[..., Any] = map) -> None:
        self.toolbox, self.map_tasks = toolbox, map_tasks
        self.weights = tuple(toolbox.fitness_weights)
        check_number("crossover_probability", toolbox.crossover_probability, 0, 1)
        check_keywords(toolbox)
        # Each of these is None or False where an alias has been replaced.
        self.stock_population = is_stock(toolbox, population=stock.new_population)
        self.stock_start = self.stock_population and is_stock(toolbox, individual=stock.ramped_individual)
        self.tournament = stock_keywords(toolbox, "select", stock.select_tournament)
        self.mutation = stock_keywords(toolbox, "mutate", stock.mutate) if _varies_by_stock(toolbox) else None
        self.scorer = _stock_scorer(toolbox)
        self.stock_clone = is_stock(toolbox, clone=stock.clone)
        self.stock_survival = is_stock(toolbox, survive=stock.survive_elitist)
        stages = self.stock_start, self.tournament, self.mutation, self.scorer, self.stock_survival
        self.is_all_stock = all(stages)
        if self.tournament:
            check_integer("tournament_size", self.tournament.get("tournament_size"), 1)
        if self.mutation:
            check_number("subtree_probability", self.mutation.get("subtree_probability"), 0, 1)

    def first_generation(self, size: int, seed: int) -> Population:
        with self._seeded(seed):
            return self._evaluate(self._populate(size, seed))

    def next_generation(self, population: Population, size: int, seed: int) -> Population:
        with self._seeded(seed):
            parents = self._select(population, size, seed)
            children = self._evaluate(self._vary(parents, seed))
            return self._survive(population, children, seed)

    def rescored(self, population: Population, seed: int) -> np.ndarray:
        """The fitness that these trees have now."""
        with self._seeded(seed):
            return self._evaluate(replace(population, objects=None)).fitness

    def _seeded(self, seed: int) -> AbstractContextManager[None]:
        return nullcontext() if self.is_all_stock else seeds.for_aliases(seed)

    def _map_for(self, *aliases: str) -> Callable[..., Any]:
        return self.map_tasks if all(is_thread_safe(self.toolbox, alias) for alias in aliases) else map

    def _populate(self, size: int, seed: int) -> Population:
        pset = self.toolbox.pset
        if self.stock_start:
            genomes = variation.random_genomes(pset.shape, size, seed)
            return Population.unevaluated(pset, self.weights, genomes, np.arange(size))
        if self.stock_population:
            trees = stock.new_population(size, toolbox=self.toolbox, map_tasks=self._map_for("individual"))
            return self._admit("individual", trees)
        return self._admit("population", self.toolbox.population(n=size))

    def _select(self, population: Population, count: int, seed: int) -> Population:
        if self.tournament:
            draw = seeds.alias_seed(seeds.derive(seed, WHOLE_GENERATION), seeds.SELECT, 0)
            size = int(self.tournament["tournament_size"])
            winners = selection.tournaments(population.merits, population.sizes, count, size, draw)
            return population.take(winners)
        return self._chosen("select", selected(self.toolbox, population.individuals(), count), population)

    def _vary(self, parents: Population, seed: int) -> Population:
        toolbox = self.toolbox
        mated = variation.choose_mates(len(parents), toolbox.crossover_probability, seed)
        if self.mutation:
            probability = float(self.mutation["subtree_probability"])
            genomes, children = variation.breed(parents.genomes, parents.members, mated, probability, seed)
            return Population.unevaluated(toolbox.pset, self.weights, genomes, children)
        return self._vary_by_aliases(parents.individuals(), mated, seed)

    def _vary_by_aliases(self, parents: list[Individual], mated: np.ndarray, seed: int) -> Population:
        toolbox, aliases = self.toolbox, np.where(mated, "mate", "mutate").tolist()

        def children_at(slot: int) -> Sequence[Any]:
            alias, family = aliases[slot], parents[slot : slot + 1 + (aliases[slot] == "mate")]
            return offspring(alias, getattr(toolbox, alias)(*map(self._clone, family)), len(family))

        firsts = [slot for slot, alias in enumerate(aliases) if alias == "mutate" or slot % 2 == 0]
        map_families = self._map_for(*set(aliases)) if self.stock_clone else map
        families = map_families(lambda slot: call_in_slot(seed, slot, children_at, slot), firsts)
        trees = list(chain.from_iterable(families))
        forest, too_deep = checked_forest(toolbox, aliases, trees)
        if len(too_deep):
            for slot in too_deep:
                trees[slot] = self._clone(parents[slot])
            forest = toolbox.pset.forest(trees)
        return self._packed(trees, forest)

    def _evaluate(self, population: Population) -> Population:
        if self.scorer:
            scores = self.scorer.score(population.genomes, population.members, self.map_tasks)
            return population.evaluated(scores)
        individuals = population.individuals()
        for individual in individuals:
            del individual.fitness.values
        map_trees = self._map_for("evaluate") if is_stock(self.toolbox, map=map) else self.toolbox.map
        results = list(map_trees(self.toolbox.evaluate, individuals))
        if len(results) != len(individuals):
            raise ValueError(
                f"toolbox.map returned {len(results)} results for {len(individuals)} individuals."
            )
        return population.evaluated(_checked_fitness(results, len(self.weights)))

    def _survive(self, parents: Population, children: Population, seed: int) -> Population:
        if self.stock_survival:
            kept = selection.survivors(children.merits, children.sizes, len(parents))
            return children.take(kept).joined(parents.take([parents.fittest]))
        generations = parents.individuals(), children.individuals()
        survivors = self._admit(
            "survive", call_in_slot(seed, seeds.SURVIVAL, surviving, self.toolbox, *generations)
        )
        if all(individual.fitness.valid for individual in survivors.individuals()):
            values = [individual.fitness.values for individual in survivors.individuals()]
            return replace(survivors, fitness=_checked_fitness(values, len(self.weights), "survive"))
        return self._evaluate(survivors)

    def _clone(self, individual: Individual) -> Individual:
        copy = self.toolbox.clone(individual)
        if not self.stock_clone:
            check_tree(self.toolbox, "clone", copy)
        return copy

    def _chosen(self, alias: str, returned: Any, population: Population) -> Population:
        places = {id(individual): place for place, individual in enumerate(population.individuals())}
        if isinstance(returned, list) and returned and all(id(tree) in places for tree in returned):
            return population.take([places[id(tree)] for tree in returned])
        return self._admit(alias, returned)

    def _admit(self, alias: str, returned: Any) -> Population:
        if not isinstance(returned, list | tuple) or not returned:
            raise TypeError(
                f"toolbox.{alias} must return a list of at least one individual, not {returned!r}."
            )
        forest, too_deep = checked_forest(self.toolbox, [alias] * len(returned), returned)
        if len(too_deep):
            raise ValueError(
                f"toolbox.{alias} returned a tree deeper than max_depth={self.toolbox.pset.shape.max_depth},"
                f" or a constant with more than {CONSTANT_DEPTH} levels of arithmetic."
            )
        return self._packed(returned, forest)

    def _packed(self, trees: Sequence[Any], forest: Forest) -> Population:
        population = Population.of_forest(self.toolbox.pset, self.weights, forest)
        return replace(population, objects=[as_individual(self.toolbox, tree) for tree in trees])


def _stock_scorer(toolbox: base.Toolbox) -> Scorer | None:
    scorer = getattr(toolbox.evaluate, "func", toolbox.evaluate)
    if not (isinstance(scorer, Scorer) and is_stock(toolbox, map=map)):
        return None
    return scorer if len(toolbox.fitness_weights) == 1 + scorer.counts_leaves else None


def _varies_by_stock(toolbox: base.Toolbox) -> bool:
    mates_by_stock = not toolbox.crossover_probability or is_stock(toolbox, mate=stock.mate_subtrees)
    return mates_by_stock and is_stock(
        toolbox,
        clone=stock.clone,
        expr=stock.random_subtree,
        mutate_subtree=stock.mutate_subtree,
        mutate_point=stock.mutate_point,
    )


def _checked_fitness(results: list[Any], n_objectives: int, alias: str = "evaluate") -> np.ndarray:
    for result in results:
        try:
            values = np.array(result, np.float64)
        except (TypeError, ValueError):
            values = np.empty(0)
        if values.shape != (n_objectives,) or np.isnan(values).any():
            raise ValueError(
                f"toolbox.{alias} gave the fitness {result!r}. It must be a tuple of {n_objectives} "
                "number(s), one for each of toolbox.fitness_weights, and never NaN."
            )
    return np.array(results, np.float64)
