"""Runs the folds through joblib and stores each as it ends, so that a killed run resumes."""

import json
import pickle
import re
import site
import sqlite3
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import cloudpickle
import joblib
import pandas as pd
from tqdm import tqdm

import gpdt
from experiments.datasets import DataSet
from experiments.methods import Fold, Learner, Score
from experiments.protocols import Preset

LIBRARIES = ["gpdt", "deap", "numba", "numpy", "pandas", "scikit-learn", "scipy"]


class Job(NamedTuple):
    key: str  # a hash of all that the scores depend on
    names: list[str]  # the methods that are wanted of the learner
    learner: Learner
    fold: Fold


def versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}


def plan(preset: Preset, sets: list[DataSet], methods: dict[str, Learner], runs: int, seed: int) -> list[Job]:
    """One job for each set, split and learner."""
    learners: dict[Learner, list[str]] = {}
    for name, learner in methods.items():
        learners.setdefault(learner, []).append(name)
    code = joblib.hash((versions(), _sources()))
    settings = {learner: _settings(learner) for learner in learners}
    jobs = []
    for data in sets:
        try:
            splits = preset.splits(data.y, runs, seed)
        except ValueError as error:
            raise ValueError(f"{data.name} cannot be split: {error}") from None
        rows = joblib.hash(
            (data.X.to_csv(), list(map(repr, data.X.dtypes)), data.y.tolist(), splits[0].train)
        )
        for split in splits:
            for learner, names in learners.items():
                if split.run == 0 or not set(names) <= set(preset.run_once):
                    key = joblib.hash(f"{code} {rows} {settings[learner]} {split.seed} {split.test.tolist()}")
                    jobs.append(Job(key, names, learner, Fold(data, split, splits[0])))
    return jobs


def run(jobs: list[Job], store: Path, n_jobs: int) -> pd.DataFrame:
    """The scores of every job, one row for each method. Only those that the store lacks are computed."""
    with closing(sqlite3.connect(store, timeout=60, isolation_level=None)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS scores (key TEXT PRIMARY KEY, scores TEXT)")
        stored = {key: json.loads(scores) for key, scores in database.execute("SELECT * FROM scores")}
        missing = [job for job in jobs if job.key not in stored]
        finished = _in_parallel(missing, n_jobs)
        for key, scores in tqdm(finished, total=len(jobs), initial=len(jobs) - len(missing), unit="fold"):
            database.execute("REPLACE INTO scores VALUES (?, ?)", (key, json.dumps(scores)))
            stored[key] = scores
    rows = [
        (
            data.name,
            name,
            split.run,
            split.number,
            split.seed,
            len(split.train),
            len(split.test),
            *stored[key][name],
        )
        for key, names, _, (data, split, _) in jobs
        for name in names
    ]
    return pd.DataFrame(
        rows, columns=["set", "method", "run", "split", "seed", "train", "test", *Score._fields]
    )


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send joblib's work to a Dask scheduler."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask; in the checkout, run: pip install '.[dask]'") from None
    with (
        Client(address) as client,
        joblib.parallel_config("dask", client=client, wait_for_workers_timeout=600),
    ):
        yield


def _in_parallel(jobs: list[Job], n_jobs: int) -> Iterator[tuple[str, dict[str, Score]]]:
    """Each job travels as bytes that hold its rows and its code.

    So a worker needs nothing but gpdt, and holds nothing that is lost if it dies.
    """
    for module in _loose_modules():
        cloudpickle.register_pickle_by_value(module)
    unpack_and_call = joblib.delayed(lambda packed: pickle.loads(packed)())
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="4*n_jobs")
    return parallel(unpack_and_call(cloudpickle.dumps(partial(_work, job))) for job in jobs)


def _work(job: Job) -> tuple[str, dict[str, Score]]:
    try:
        with joblib.parallel_config("sequential"):  # or a forest would hand its trees back to the cluster
            scores = job.learner(job.fold)
    except Exception as error:
        error.add_note(
            f"It happened in {job.names[0]} on {job.fold.data.name}, split {job.fold.split.number}."
        )
        raise
    return job.key, {name: tuple(score) for name, score in scores.items()}


def _settings(learner: Learner) -> str:
    """The learner's name and its estimator's parameters, less the addresses that differ between processes."""
    estimator = getattr(learner, "keywords", {}).get("estimator")
    return re.sub(r" at 0x\w+", "", f"{learner} {estimator is not None and estimator.get_params()}")


def _loose_modules() -> list[ModuleType]:
    """The loaded modules that are not installed: these experiments, and the user's own code."""
    homes = [
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        *gpdt.__path__,
    ]
    files = {
        module: str(vars(module).get("__file__"))
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
    }
    return [
        module
        for module, file in files.items()
        if file.endswith(".py") and not any(Path(file).is_relative_to(home) for home in homes)
    ]


def _sources() -> list[bytes]:
    """All the code that can change while the versions stay the same."""
    files = [
        *Path(*gpdt.__path__).rglob("*.py"),
        *(Path(str(module.__file__)) for module in _loose_modules()),
    ]
    return sorted(file.read_bytes() for file in files)
