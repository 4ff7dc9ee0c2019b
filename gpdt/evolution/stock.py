"""The stock aliases, on DEAP's individuals.

They draw through the same functions as the compiled generation, and look each other up when called.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from deap import base

from gpdt.checks import check_integer
from gpdt.evolution import selection, variation
from gpdt.evolution import tokens as tk
from gpdt.evolution.aliases import as_individual, check_tree, offspring, stock_keywords
from gpdt.evolution.grammar import PRIMITIVE_KINDS, TYPES, Grammar, Individual
from gpdt.evolution.seeds import below, call_in_slot, derive, next_seed, uniform
from gpdt.evolution.tokens import Tokens


def ramped_individual(*, toolbox: base.Toolbox) -> Individual:
    """A random tree by ramped half-and-half."""
    pset = toolbox.pset
    grown = Tokens.empty(longest := pset.shape.longest_tree(pset.shape.init_depth))
    length = tk.grow_tree(grown, pset.shape, next_seed("individual"), pset.shape.stack(longest))
    return Individual(pset.nodes(grown, 0, length), toolbox.fitness_weights)


def new_population(n: int, *, toolbox: base.Toolbox, map_tasks: Callable[..., Any] = map) -> list[Individual]:
    """`n` trees from `toolbox.individual`."""
    seed = next_seed("population")
    trees = list(map_tasks(lambda slot: call_in_slot(seed, slot, toolbox.individual), range(n)))
    for tree in trees:
        check_tree(toolbox, "individual", tree)
    return [as_individual(toolbox, tree) for tree in trees]


def random_subtree(pset: Grammar, type_: type | None = None) -> list[Any]:
    """A small random expression of any of the grammar's types."""
    grown = Tokens.empty(longest := pset.shape.longest_tree(tk.REGROWN_DEPTH))
    wanted = TYPES.index(type_ or pset.ret)
    return pset.nodes(
        grown, 0, tk.grow_subtree(grown, wanted, pset.shape, next_seed("expr"), pset.shape.stack(longest))
    )


def select_tournament(individuals: Sequence[Individual], k: int, *, tournament_size: int) -> list[Individual]:
    """The winners of `k` tournaments. Among equals the smaller tree wins."""
    check_integer("tournament_size", tournament_size, 1)
    winners = selection.tournaments(*_standing(individuals), k, tournament_size, next_seed("select"))
    return [individuals[winner] for winner in winners]


def survive_elitist(parents: Sequence[Individual], children: Sequence[Individual]) -> list[Individual]:
    """The children and the best parent, which displaces the worst child if the population is full."""
    kept = selection.survivors(*_standing(children), len(parents))
    return [*(children[index] for index in kept), parents[selection.fittest(*_standing(parents))]]


def mutate(individual: Individual, *, toolbox: base.Toolbox, subtree_probability: float) -> tuple[Individual]:
    """One mutation: `toolbox.mutate_subtree` with this probability, and else `toolbox.mutate_point`."""
    is_subtree = uniform(next_seed("mutate")) < subtree_probability
    alias, stock = ("mutate_subtree", mutate_subtree) if is_subtree else ("mutate_point", mutate_point)
    returned = getattr(toolbox, alias)(individual)
    if stock_keywords(toolbox, alias, stock) is not None:
        return returned
    (child,) = offspring(alias, returned, 1)
    check_tree(toolbox, alias, child)
    return (as_individual(toolbox, child),)


def mutate_subtree(individual: Individual, *, toolbox: base.Toolbox) -> tuple[Individual]:
    """Regrow the subtree of any one node from `toolbox.expr`, unless the tree would get too deep."""
    index = below(next_seed("mutate_subtree"), len(individual))
    _graft(individual, index, toolbox.expr(pset=toolbox.pset, type_=individual[index].ret), toolbox, "expr")
    return (individual,)


def mutate_point(individual: Individual, *, toolbox: base.Toolbox) -> tuple[Individual]:
    """Replace one number, operator, feature or class by another."""
    pset, draw = toolbox.pset, next_seed("mutate_point")
    while PRIMITIVE_KINDS.get(individual[index := below(draw, len(individual))].name, tk.NUMBER) <= tk.SPLIT:
        draw = derive(draw, 0)
    kinds, values = pset.translate([individual[index]])
    individual[index] = pset.node(*tk.other_node(kinds.item(), values.item(), pset.shape, derive(draw, 1)))
    return (individual,)


def mate_subtrees(
    first: Individual, second: Individual, *, toolbox: base.Toolbox
) -> tuple[Individual, Individual]:
    """Swap two subtrees of one type. A tree that would get too deep stays as it is."""
    kinds = [toolbox.pset.tokens(tree).kinds for tree in (first, second)]
    here, there = variation.crossover_sites(kinds[0], kinds[1], next_seed("mate"))
    given, received = first[first.searchSubtree(here)], second[second.searchSubtree(there)]
    _graft(first, here, received, toolbox, "mate")
    _graft(second, there, given, toolbox, "mate")
    return first, second


def clone(individual: Individual) -> Individual:
    """What `deepcopy` gives, sooner. The copy shares its nodes: replace a node, and never change one."""
    if type(individual) is not Individual or len(vars(individual)) > 1 or len(vars(individual.fitness)) > 1:
        return deepcopy(individual)
    copy = Individual(individual, individual.fitness.weights)
    copy.fitness.wvalues = individual.fitness.wvalues
    return copy


def _standing(individuals: Sequence[Individual]) -> tuple[np.ndarray, np.ndarray]:
    if not individuals or not all(individual.fitness.valid for individual in individuals):
        raise ValueError("Selection needs at least one individual, and each must have been evaluated.")
    weighted = np.array([individual.fitness.wvalues for individual in individuals], np.float64)
    return selection.merits(weighted), np.array([len(individual) for individual in individuals])


def _graft(
    individual: Individual, index: int, subtree: list[Any], toolbox: base.Toolbox, source: str
) -> None:
    pset, old = toolbox.pset, individual.searchSubtree(index)
    if len(subtree) > 1 or stock_keywords(toolbox, "expr", random_subtree) is None:
        tokens = pset.tokens(
            [*individual[: old.start], *subtree, *individual[old.stop :]], f"toolbox.{source} made"
        )
        # Other operators, outside `evolve`, may have left the tree too deep already.
        if pset.judge(tokens) == tk.TOO_DEEP and pset.judge(pset.tokens(individual)) == tk.SOUND:
            return
    list.__setitem__(individual, old, subtree)
