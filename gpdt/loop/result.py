"""The end of a run: its best tree goes through the hook."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpdt.loop import seeds
from gpdt.loop.hook import HookData, Step, tree_and_steps
from gpdt.loop.run import Run
from gpdt.loop.toolbox import BaseToolbox
from gpdt.trees.tree import Tree

HURRIED_ROWS = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Result(Run):
    """A finished run."""

    tree: Tree  # the best individual after the hook, in the units of `toolbox.data`
    steps: list[Step]  # the accuracy, margin and leaves after each step of the stock hook
    stopped_by: str  # "generations", "callback", "patience", "max_time" or "interrupt"
    _make_model: Callable[[Result], Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the toolbox, with its rows and its user's closures."""
        return vars(self) | {"_make_model": None}

    def to_model(self) -> Any:
        """Make a fitted estimator of `tree`.

        Returns
        -------
        estimator
            It predicts from tables in the user's units, and has rules, plots, exports and files.
        """
        if self._make_model is None:
            raise ValueError(
                "to_model needs a result of evolve on a toolbox from make_toolbox, and not a copy of one."
            )
        return self._make_model(self)


def finish(toolbox: BaseToolbox, run: Run, stopped_by: str) -> Result:
    """Put the run's best tree through the hook, which after Ctrl-C is told to hurry."""
    if stopped_by != "interrupt":
        try:
            tree, steps = hooked(toolbox, run)
        except KeyboardInterrupt:
            stopped_by = "interrupt"
    if stopped_by == "interrupt":
        tree, steps = hooked(toolbox, run, hurried=True)
        message = f"Interrupted after generation {run.generation}; keeping the best tree so far."
        warnings.warn(message, stacklevel=3)
    return result_of(run, tree, steps, stopped_by)


def hooked(toolbox: BaseToolbox, run: Run, *, hurried: bool = False) -> tuple[Tree, list[Step]]:
    """The best tree after the hook, and the steps that the hook reports."""
    rows = toolbox.data.sample(HURRIED_ROWS if hurried else None, np.random.default_rng(run._seed))
    stages = toolbox.stages()
    evolved = stages.tree(run.best)
    data = HookData(
        evolved.extended(rows), hurried=hurried, is_users_fitness=stages.is_users_fitness(run.best)
    )
    with seeds.for_aliases(seeds.derive(run._seed, -1)):
        tree = toolbox.post_evolution(evolved.recounted(data), data)
    if not isinstance(tree, Tree):
        raise TypeError(f"toolbox.post_evolution must return a gpdt.Tree, not {type(tree).__name__}.")
    tree, steps = tree_and_steps(tree)
    return (replace(tree, derived=evolved.derived) if evolved.derived and not tree.derived else tree), steps


def result_of(run: Run, tree: Tree, steps: list[Step], stopped_by: str) -> Result:
    return Result(**vars(run.state()), tree=tree, steps=steps, stopped_by=stopped_by)
