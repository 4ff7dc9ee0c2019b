"""`evolve`: the generational loop, then the hook."""

from __future__ import annotations

import itertools
import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from deap import base
from joblib import Parallel, delayed

from gpdt.checks import check_integer, check_number, draw_seed
from gpdt.evolution import seeds
from gpdt.evolution.checkpoint import (
    Header,
    check_continues,
    load_checkpoint,
    read_header,
    save_checkpoint,
    settings_of,
)
from gpdt.evolution.control import RunControl, checked_control
from gpdt.evolution.conversion import genome_to_tree
from gpdt.evolution.generation import Stages
from gpdt.evolution.run import Run, advance, begin, migrate
from gpdt.interrupts import safe_interrupts
from gpdt.problem.dataset import Dataset
from gpdt.threads import thread_map
from gpdt.trees.tree import Tree

MAX_POPULATION = 100_000
HURRIED_ROWS = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Result(Run):
    """A finished run."""

    tree: Tree  # the best individual after the hook, in the units of `toolbox.data`
    steps: list[dict[str, Any]]  # the accuracy, margin and leaves after each step of the stock hook
    stopped_by: str  # "generations", "callback", "patience", "max_time" or "interrupt"


@safe_interrupts()
def evolve(
    toolbox: base.Toolbox,
    *,
    population_size: int = 1000,
    generations: int = 100,
    start: Run | None = None,
    control: RunControl | None = None,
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

    `start` is an earlier result to go on from, up to `generations` in all. Ctrl-C keeps the best tree so far.
    """
    run, stopped_by = search(
        toolbox, population_size, generations, start, control, max_time, n_jobs, verbose, random_state
    )
    return finish(toolbox, run, stopped_by)


def search(
    toolbox: base.Toolbox,
    population_size: int,
    generations: int,
    start: Run | None = None,
    control: RunControl | None = None,
    max_time: float | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = None,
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

    with _workers(toolbox, control, n_jobs) as (stages, starmap), _progress(generations, verbose) as show:
        run = _first_state(stages, sizes, generations, start, control, random_state)
        saved_at = -math.inf
        try:
            while True:
                show(run)
                if control.checkpoint and time.monotonic() - saved_at >= control.checkpoint_seconds:
                    save_checkpoint(run, control.checkpoint)
                    saved_at = time.monotonic()
                if stopped_by := _reason_to_stop(run, generations, control, deadline):
                    break
                is_migrating = control.islands > 1 and run.generation > 0 and run.generation % stride == 0
                stop = min(generations, (run.generation // stride + 1) * stride)
                run = advance(stages, migrate(run) if is_migrating else run, sizes, stop, starmap)
        except KeyboardInterrupt:
            stopped_by = "interrupt"
    if control.checkpoint:
        save_checkpoint(run, control.checkpoint)
    return run, stopped_by


def finish(toolbox: base.Toolbox, run: Run, stopped_by: str) -> Result:
    """Put the run's best tree through the hook. After Ctrl-C the hook gets few enough rows to be quick."""
    if stopped_by != "interrupt":
        try:
            tree = hooked(toolbox, run, toolbox.data)
        except KeyboardInterrupt:
            stopped_by = "interrupt"
    if stopped_by == "interrupt":
        tree = hooked(toolbox, run, toolbox.data.sample(HURRIED_ROWS, np.random.default_rng(run._seed)))
        message = f"Interrupted after generation {run.generation}; keeping the best tree so far."
        warnings.warn(message, stacklevel=3)
    state = {field.name: getattr(run, field.name) for field in fields(Run)}
    return Result(**state, tree=tree, steps=toolbox.steps, stopped_by=stopped_by)


def hooked(toolbox: base.Toolbox, run: Run, data: Dataset) -> Tree:
    evolved = genome_to_tree(run._champion.genomes, run._champion.members[0]).recounted(data)
    toolbox.steps = []
    with seeds.for_aliases(seeds.derive(run._seed, -1)):
        tree = toolbox.post_evolution(evolved, data)
    if not isinstance(tree, Tree):
        raise TypeError(f"toolbox.post_evolution must return a gpdt.Tree, not {type(tree).__name__}.")
    return tree


def _first_state(
    stages: Stages,
    sizes: list[int],
    generations: int,
    start: Run | None,
    control: RunControl,
    random_state: Any,
) -> Run:
    settings = settings_of(stages.toolbox, sum(sizes), control)
    seed = None if random_state is None else draw_seed(random_state)
    if control.checkpoint and Path(control.checkpoint).exists():
        name, header = f"The checkpoint {control.checkpoint}", read_header(control.checkpoint)
        check_continues(header, settings, seed, generations, name)
        return _of_this_fitness(load_checkpoint(control.checkpoint, stages.toolbox, header), stages, name)
    if start is None:
        return begin(stages, sizes, draw_seed(seed), settings)
    if not isinstance(start, Run):
        raise ValueError(f"start must be a result of evolve, or None, not {start!r}.")
    name = "The run to continue"
    check_continues(Header(start.generation, start._seed, start._settings), settings, seed, generations, name)
    if start.generation == generations:
        warnings.warn(
            f"{name} has its {generations} generations. Raise generations to add more.", stacklevel=2
        )
    # The two runs must share nothing that grows.
    islands = tuple(replace(island, genomes=island.genomes.trimmed()) for island in start._islands)
    start = replace(start, _islands=islands, _records=start._records[: start.generation + 1])
    return _of_this_fitness(start, stages, name)


def _of_this_fitness(run: Run, stages: Stages, name: str) -> Run:
    """Settings know `evaluate` by name alone. One that is random, or that `survive` may overrule, passes."""
    if stages.stock_survival and not stages.scorer:
        first, second = (stages.rescored(run._champion, seed) for seed in range(2))
        if np.array_equal(first, second) and not np.allclose(first, run._champion.fitness):
            raise ValueError(
                f"{name} is of another evaluate: its best tree had the fitness"
                f" {run._champion.fitness[0].tolist()}, and now has {first[0].tolist()}."
            )
    return run


def _reason_to_stop(run: Run, generations: int, control: RunControl, deadline: float) -> str:
    if control.callback and control.callback(run):
        return "callback"
    if run.generation >= generations:
        return "generations"
    if control.patience and run.generation - run._improved_at >= control.patience:
        return "patience"
    return "max_time" if time.monotonic() >= deadline else ""


@contextmanager
def _workers(toolbox: base.Toolbox, control: RunControl, n_jobs: int | None) -> Iterator[tuple[Stages, Any]]:
    """One population spends `n_jobs` on threads that score it; islands spend it on joblib's workers."""
    with thread_map(n_jobs) as map_tasks:
        if control.islands == 1:
            yield Stages(toolbox, map_tasks), itertools.starmap
        else:
            parallel = Parallel(n_jobs)
            yield (
                Stages(toolbox),
                lambda function, tasks: parallel(delayed(function)(*task) for task in tasks),
            )


@contextmanager
def _progress(generations: int, verbose: int) -> Iterator[Callable[[Run], None]]:
    if not verbose:
        yield lambda run: None
        return
    from tqdm import tqdm

    def show(run: Run) -> None:
        record = run._records[run.generation]
        bar.set_postfix(fitness=f"{record['best']:.4f}", leaves=record["best_size"], refresh=False)
        bar.update(run.generation - bar.n)

    with tqdm(total=generations, desc="evolving", unit="gen") as bar:
        yield show
