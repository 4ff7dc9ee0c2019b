"""Fitness against size, as two objectives."""

from collections.abc import Sequence
from copy import copy

from deap import tools

from gpdt.evolution.fitness import Scorer
from gpdt.evolution.grammar import Individual
from gpdt.evolution.toolbox import Toolbox


def trade_off_size(toolbox: Toolbox) -> None:
    """A `configure` function for NSGA-II on (fitness, leaves). The result's `front` holds the trade-offs."""
    scorer = copy(getattr(toolbox.evaluate, "func", None))
    if not isinstance(scorer, Scorer):
        raise ValueError(
            "trade_off_size adds the leaves to the stock evaluate, which this toolbox has replaced."
        )
    scorer.counts_leaves = True
    toolbox.fitness_weights = (1.0, -1.0)
    toolbox.register("evaluate", scorer)
    toolbox.register("select", tools.selRandom)  # a tournament would breed from the accurate end alone
    toolbox.register("survive", survive_nsga2)


def survive_nsga2(parents: Sequence[Individual], children: Sequence[Individual]) -> list[Individual]:
    """The best of both generations by DEAP's `selNSGA2`.

    One tree stands for each fitness, a child if there is one, or copies of the front would fill the population.
    """
    everyone, size = [*parents, *children], len(parents)
    distinct = list({tree.fitness.wvalues: tree for tree in everyone}.values())
    return [*tools.selNSGA2(distinct, size, nd="log"), *parents][:size]
