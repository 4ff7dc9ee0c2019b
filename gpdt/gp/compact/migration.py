"""Compact populations as earlier releases stored them."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from gpdt.gp.guided.stages import GuidedStages, PhenotypeList
from gpdt.loop.population import Population
from gpdt.optimize import moves


class TreeList(PhenotypeList):
    """A population inside a pickled result of `evolve`. `gpdt.moved` leads here."""

    size_of = attrgetter("n_leaves")


class MigratingStages(GuidedStages):
    """The compact toolbox's stages, which also go on from checkpoints that had another fitness."""

    def find_outdated_settings(self, stored: dict[str, Any], version: int) -> Sequence[str]:
        """Formats 1 and 2 had other penalties and other defaults."""
        is_compact = "merit at" in stored.get("evaluate", "") or "mutate_guided" in stored.get("mutate", "")
        is_compact = is_compact or "teacher and rules" in stored.get("evaluate", "")
        outdated = "population_size", "crossover_probability", "select", "mutate", "evaluate"
        return outdated if version <= 2 and is_compact else ()

    def migrate(self, population: Population, size: int, seed: int) -> Population:
        """Its splits could also mix numbers with categories, and its leaves be of any size."""
        problem, rng = self.toolbox.problem, np.random.default_rng(seed)
        trees = [moves.finish(tree, problem, rng, hurried=True) for tree in population.trees.phenotypes()]
        return super().migrate(self._from_phenotypes(trees), size, seed)
