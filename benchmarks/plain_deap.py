"""The speed baseline: the margin paper's phase I as a capable DEAP user would write it.

It has typed primitives, `gp.compile`, NumPy over whole columns, and DEAP's own selection and cloning.
"""

import random
from typing import Any

import numpy as np
from deap import base, creator, gp, tools

POPULATION, TOURNAMENT, SUBTREE_PROBABILITY = 1000, 12, 0.6
INIT_DEPTH, MAX_DEPTH = 3, 6  # decision levels

creator.create("AccuracyThenSize", base.Fitness, weights=(1.0, -1.0))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.AccuracyThenSize)


class Expr: ...


class Split: ...


class Constant: ...


class Feature: ...


def constant() -> float:
    return random.uniform(-1, 1)


def make_pset(n_features: int, n_classes: int) -> gp.PrimitiveSetTyped:
    pset = gp.PrimitiveSetTyped("tree", [Feature] * n_features, Expr)
    pset.addPrimitive(np.where, [Split, Expr, Expr], Expr, name="branch")
    pset.addPrimitive(
        lambda a, x, b, y, c: a * x + b * y + c > 0,
        [Constant, Feature, Constant, Feature, Constant],
        Split,
        name="split",
    )
    for name, function in [
        ("add", float.__add__),
        ("sub", float.__sub__),
        ("mul", float.__mul__),
        ("div", lambda a, b: a / b if b else 1.0),
    ]:
        pset.addPrimitive(function, [Constant, Constant], Constant, name=name)
    pset.addEphemeralConstant("constant", constant, Constant)
    for label in range(n_classes):
        pset.addTerminal(label, Expr)
    return pset


def grow(pset: gp.PrimitiveSetTyped, type_: type, depth: int, full: bool = False) -> list[Any]:
    if type_ is Expr:
        inner = depth > 0 and (full or random.random() < 0.5)
    else:
        inner = type_ is Split or (type_ is Constant and depth >= 0 and random.random() < 0.1)
    if not inner:
        terminal = random.choice(pset.terminals[type_])
        return [terminal() if isinstance(terminal, type) else terminal]
    primitive = random.choice(pset.primitives[type_])
    below = depth - 1 if type_ is Expr else 0 if type_ is Split else -1
    return [primitive] + [node for arg in primitive.args for node in grow(pset, arg, below, full)]


def levels(individual: gp.PrimitiveTree) -> int:
    deepest, stack = 0, [0]
    for node in individual:
        level = stack.pop() + (node.name == "branch")
        deepest = max(deepest, level)
        stack.extend([level] * node.arity)
    return deepest


def first_tree(pset: gp.PrimitiveSetTyped, slot: int) -> gp.PrimitiveTree:
    while True:
        nodes = grow(pset, Expr, 1 + slot % INIT_DEPTH, full=slot % 2 == 0)
        if len(nodes) > 1:  # the grammar's root is a split
            return creator.Individual(nodes)


def evolve(X: np.ndarray, y: np.ndarray, generations: int, seed: int) -> list[gp.PrimitiveTree]:
    """The last population."""
    random.seed(seed)
    span = np.ptp(X, axis=0)
    columns = list(np.ascontiguousarray(((X - X.min(axis=0)) / np.where(span, span, 1)).T))
    pset = make_pset(len(columns), y.max() + 1)
    toolbox = base.Toolbox()

    def scored(individual: gp.PrimitiveTree) -> gp.PrimitiveTree:
        individual.fitness.values = np.mean(gp.compile(individual, pset)(*columns) == y), len(individual)
        return individual

    def child_of(parent: gp.PrimitiveTree) -> gp.PrimitiveTree:
        child = toolbox.clone(parent)
        if random.random() < SUBTREE_PROBABILITY:
            gp.mutUniform(child, lambda pset, type_: grow(pset, type_, random.randint(0, 2)), pset)
        else:
            gp.mutNodeReplacement(child, pset)
        return child if levels(child) <= MAX_DEPTH else toolbox.clone(parent)

    population = [scored(first_tree(pset, slot)) for slot in range(POPULATION)]
    for _ in range(generations):
        parents = tools.selTournament(population, POPULATION - 1, TOURNAMENT)
        population = tools.selBest(population, 1) + [scored(child_of(parent)) for parent in parents]
    return population
