"""`evolve`: the generational loop, then the hook."""

from __future__ import annotations

import itertools
import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from gpdt.checks import check_integer, check_number, draw_seed
from gpdt.interrupts import safe_interrupts
from gpdt.loop import resuming, seeds
from gpdt.loop.aliases import warn_of_unused
from gpdt.loop.checkpoint import save_checkpoint
from gpdt.loop.control import RunControl, checked_control
from gpdt.loop.hook import HookData, Step, tree_and_steps
from gpdt.loop.run import Run, advance, begin, migrate
from gpdt.loop.stages import Stages
from gpdt.loop.toolbox import BaseToolbox, replacements
from gpdt.loop.watching import observer, progress_bar
from gpdt.threads import thread_map
from gpdt.trees.tree import Tree

MAX_POPULATION = 100_000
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


@safe_interrupts()
def evolve(
    toolbox: BaseToolbox,
    *,
    population_size: int = 1000,
    generations: int = 100,
    start: Run | None = None,
    control: RunControl | None = None,
    stats: Any = None,
    halloffame: Any = None,
    max_time: float | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = None,
) -> Result:
    """Evolve trees with the toolbox's aliases, and finish the best with its hook.

        population = evaluate(population(n))
        for each generation:
            parents = select(population, n)
            children = evaluate(mate or mutate(clone(parents)))
            population = survive(population, children)
        tree = post_evolution(best, data)

    Ctrl-C keeps the best tree so far.

    Parameters
    ----------
    toolbox : Toolbox
        From `make_toolbox`.
    population_size, generations : int
    start : result of `evolve`, optional
        A run to go on from, up to `generations` in all.
    control : RunControl, optional
        Callback, patience, checkpoint and islands.
    stats : deap.tools.Statistics or MultiStatistics, optional
        Compiled on each generation's population, into the logbook.
    halloffame : deap.tools.HallOfFame or ParetoFront, optional
        Updated with each generation's population.
    max_time : float, optional
        Seconds after which no new generation starts.
    n_jobs : int, optional
        Threads, or with islands, joblib's workers. The tree does not depend on it.
    verbose : int
        Above 0, show a progress bar.
    random_state : int or generator, optional

    Returns
    -------
    Result
        With `tree`, `best`, `population`, `front`, `logbook`, `generation`, `steps`, `stopped_by` and
        `to_model()`.
    """
    if not isinstance(toolbox, BaseToolbox):
        raise TypeError(f"evolve needs a toolbox from gpdt.make_toolbox, not {type(toolbox).__name__}.")
    limits = control, max_time, n_jobs, verbose
    observe = observer(stats, halloffame)
    run, stopped_by = search(toolbox, population_size, generations, start, *limits, random_state, observe)
    make_model = toolbox.make_model and partial(toolbox.make_model, copy(toolbox))
    return replace(finish(toolbox, run, stopped_by), _make_model=make_model)


def search(
    toolbox: BaseToolbox,
    population_size: int,
    generations: int,
    start: Run | None = None,
    control: RunControl | None = None,
    max_time: float | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = None,
    observe: Callable[[Run], None] | None = None,
) -> tuple[Run, str]:
    """`evolve` without the hook: the last state of the run, and what stopped it."""
    control = checked_control(control)
    check_integer("population_size", population_size, 2 * control.islands, MAX_POPULATION)
    check_integer("generations", generations, 0)
    if max_time is not None:
        check_number("max_time", max_time, 0)
    deadline = time.monotonic() + (math.inf if max_time is None else max_time)
    sizes = [int(population_size + island) // control.islands for island in range(control.islands)]
    stride = control.migration_interval if control.islands > 1 else 1
    for alias in (replaced := replacements(toolbox)).values():
        alias.was_called = False

    with _workers(toolbox, control, n_jobs) as (stages, starmap), progress_bar(generations, verbose) as show:
        is_stored = bool(control.checkpoint and Path(control.checkpoint).exists())
        run = _first_state(stages, sizes, generations, start, control, random_state)
        first, stored_generation, saved_at = run.generation, run.generation if is_stored else -1, -math.inf
        try:
            if observe:
                observe(run)
            while True:
                show(run)
                is_due = control.checkpoint and time.monotonic() - saved_at >= control.checkpoint_seconds
                if control.checkpoint and is_due and run.generation > stored_generation:
                    save_checkpoint(run, control.checkpoint)
                    stored_generation, saved_at = run.generation, time.monotonic()
                if stopped_by := _reason_to_stop(run, generations, control, deadline):
                    break
                is_migrating = control.islands > 1 and run.generation > 0 and run.generation % stride == 0
                stop = min(generations, (run.generation // stride + 1) * stride)
                state = migrate(run) if is_migrating else run
                for generation in range(run.generation + 1, stop + 1) if observe else [stop]:
                    run = state = advance(stages, state, sizes, generation, starmap)
                    if observe:
                        observe(run)
        except KeyboardInterrupt:
            stopped_by = "interrupt"
    if control.checkpoint and run.generation > stored_generation:
        save_checkpoint(run, control.checkpoint)
    if run.generation > first:
        unused = {name for name, alias in replaced.items() if not alias.was_called}
        warn_of_unused(toolbox, unused - {"individual"} if start or is_stored else unused)
    return run, stopped_by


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


def _first_state(
    stages: Stages,
    sizes: list[int],
    generations: int,
    start: Run | None,
    control: RunControl,
    random_state: Any,
) -> Run:
    settings = resuming.settings_of(stages.toolbox, sum(sizes), control)
    seed = None if random_state is None else draw_seed(random_state)
    if control.checkpoint and Path(control.checkpoint).exists():
        return resuming.from_checkpoint(control.checkpoint, stages, settings, sizes, seed, generations)
    if start is None:
        return begin(stages, sizes, draw_seed(seed), settings)
    return resuming.from_result(start, stages, settings, seed, generations)


def _reason_to_stop(run: Run, generations: int, control: RunControl, deadline: float) -> str:
    if control.callback and control.callback(run):
        return "callback"
    if run.generation >= generations:
        return "generations"
    if control.patience and run.generation - run._improved_at >= control.patience:
        return "patience"
    return "max_time" if time.monotonic() >= deadline else ""


@contextmanager
def _workers(toolbox: BaseToolbox, control: RunControl, n_jobs: int | None) -> Iterator[tuple[Stages, Any]]:
    """One population spends `n_jobs` on threads; islands spend it on joblib's workers."""
    with thread_map(n_jobs) as map_tasks:
        if control.islands == 1:
            yield toolbox.stages(map_tasks), itertools.starmap
        else:
            parallel = Parallel(n_jobs)
            yield (
                toolbox.stages(),
                lambda function, tasks: parallel(delayed(function)(*task) for task in tasks),
            )
