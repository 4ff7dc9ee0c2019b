"""A run on disk: an .npz of plain arrays, with trees as prefix tokens. Loading runs no code."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from deap import base

from gpdt.evolution.control import RunControl
from gpdt.evolution.population import Population
from gpdt.evolution.run import Run
from gpdt.evolution.seeds import ALIASES
from gpdt.evolution.tokens import SOUND, Forest, Tokens
from gpdt.files import write_atomically

FORMAT, VERSION = "gpdt-checkpoint", 1


class Header(NamedTuple):
    """What says whether a run can be continued."""

    generation: int
    seed: int
    settings: dict[str, Any]


def settings_of(toolbox: base.Toolbox, population_size: int, control: RunControl) -> dict[str, Any]:
    """Everything but the seed that decides the course of a run, as plain values."""
    data, shape = toolbox.data, toolbox.pset.shape
    digest = hashlib.sha256(str(data.X.shape).encode())
    for array in (data.X.T, data.y, data.weights):
        digest.update(array)
    return {
        "data": digest.hexdigest()[:16],
        "population_size": int(population_size),
        "features_per_split": shape.terms,
        "init_depth": shape.init_depth,
        "max_depth": shape.max_depth,
        "crossover_probability": float(toolbox.crossover_probability),
        "fitness_weights": [float(weight) for weight in toolbox.fitness_weights],
        "islands": int(control.islands),
        "migration_interval": int(control.migration_interval) if control.islands > 1 else None,
        **{
            alias: _describe(getattr(toolbox, alias, None))
            for alias in ALIASES
            if alias not in ("post_evolution", "map")
        },
    }


def check_continues(
    run: Header, settings: dict[str, Any], seed: int | None, generations: int, name: str
) -> None:
    """Refuse to go on from a run of other data or settings."""
    if run.settings.get("data") != settings["data"]:
        raise ValueError(f"{name} is of other data: its rows, labels or weights differ from these.")
    stored = {**run.settings, "random_state": run.seed}
    for setting, value in {**settings, "random_state": run.seed if seed is None else seed}.items():
        if stored.get(setting) != value:
            raise ValueError(
                f"{name} is of other settings: {setting} was {stored.get(setting)}, and is now {value}."
            )
    if run.generation > generations:
        raise ValueError(
            f"{name} has reached generation {run.generation}, which is past generations={generations}."
        )


def save_checkpoint(run: Run, path: str | os.PathLike[str]) -> None:
    populations = [run._champion, *run._islands]
    forest = Forest.of([tree for population in populations for tree in population.tokens()])
    header = {
        "format": FORMAT,
        "version": VERSION,
        "seed": run._seed,
        "settings": run._settings,
        "generation": run.generation,
        "improved_at": run._improved_at,
        "logbook": run._records[: run.generation + 1],
        "populations": [len(population) for population in populations],
    }
    with write_atomically(path) as file:
        np.savez(
            file,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            kinds=forest.tokens.kinds,
            values=forest.tokens.values,
            lengths=np.diff(forest.bounds),
            fitness=np.concatenate([population.fitness for population in populations]),
        )


def read_header(path: str | os.PathLike[str]) -> Header:
    with _opened(path) as (header, _):
        return Header(int(header["generation"]), int(header["seed"]), dict(header["settings"]))


def load_checkpoint(path: str | os.PathLike[str], toolbox: base.Toolbox, state: Header) -> Run:
    with _opened(path) as (header, file):
        tokens = Tokens(file["kinds"].astype(np.uint8), file["values"].astype(np.float64))
        lengths = file["lengths"].astype(np.int64)
        fitness, bounds = file["fitness"].astype(np.float64), np.cumsum([0, *header["populations"]])
        history = int(header["improved_at"]), list(header["logbook"])
    pset, forest = toolbox.pset, Forest(tokens, np.cumsum([0, *lengths]))
    is_whole = (
        fitness.shape == (len(lengths), len(toolbox.fitness_weights))
        and len(lengths) == bounds[-1] > 0
        and lengths.min() > 0
        and tokens.kinds.shape == tokens.values.shape == (forest.bounds[-1],)
    )
    if not is_whole or (forest.verdicts(pset.shape) != SOUND).any():
        raise ValueError(f"The checkpoint {path} is damaged. Delete it to start again.")
    everyone = Population.of_forest(pset, toolbox.fitness_weights, forest).evaluated(fitness)
    champion, *islands = map(everyone.take, map(np.arange, bounds[:-1], bounds[1:]))
    return Run(*state, tuple(islands), champion, *history)


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            header = json.loads(file["header"].tobytes())
            if (header["format"], header["version"]) == (FORMAT, VERSION):
                yield header, file
                return
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, NotImplementedError):
        raise ValueError(
            f"{path} is not a gpdt checkpoint, or is damaged. Delete it, or choose another."
        ) from None
    raise ValueError(f"The checkpoint {path} has version {header['version']}, which needs a newer gpdt.")


def _describe(alias: Any) -> str:
    """An alias by its function's name and plain arguments, which stay the same from process to process."""
    function = getattr(alias, "func", alias)
    name = getattr(function, "__name__", None) or getattr(function, "description", type(function).__name__)
    arguments = [*enumerate(getattr(alias, "args", ())), *sorted(getattr(alias, "keywords", {}).items())]
    plain = [f"{key}={value!s}" for key, value in arguments if np.isscalar(value)]
    return f"{name}({', '.join(plain)})"
