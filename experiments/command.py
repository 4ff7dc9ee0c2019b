"""Run the two papers' experiments, or compare methods on your own tables.

examples:
  python experiments/run_uci.py                      every kind of model on the margin paper's sets
  python experiments/run_uci.py --preset margin      the margin paper's Table 2
  python experiments/run_uci.py --preset stability   the stability paper's table
  python experiments/run_uci.py --preset lambda      its Figure 1
  python experiments/run_uci.py --sets mine.csv --methods gp c45 --configure mymodule:configure
"""

import argparse
import sqlite3
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from experiments import datasets, runner
from experiments.methods import METHODS, SWEEP, users_methods
from experiments.protocols import PRESETS
from experiments.provenance import versions
from experiments.reports import write_reports
from experiments.workers import on_cluster


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("--preset", choices=PRESETS, default="quick", help="the splits, and the defaults of the flags below")
    add("--sets", **several, metavar="SET", help=f"your own files, or any of {', '.join(datasets.BUNDLED)}")
    add("--target", metavar="COLUMN", help="where your files have the labels (default: the last column)")
    add("--drop", **several, metavar="COLUMN", help="columns of your files to leave out, such as ids")
    add("--methods", **several, type=str.lower, choices=METHODS, metavar="METHOD", help="any of %(choices)s")
    add("--configure", **several, metavar="MODULE:NAME", help="also run GPDTClassifier with this function")
    add("--estimator", **several, metavar="MODULE:NAME", help="also run this scikit-learn classifier")
    add("--runs", type=int, help="repeats of the 10 folds, or of the 70/30 split")
    add("--seed", type=int, default=0, help="of the splits and the learners (default: 0)")
    add("--jobs", type=int, default=-1, help="processes (default: -1, one for each core)")
    add("--scheduler", metavar="ADDRESS", help="send the work to this Dask scheduler")
    add("--output", type=Path, metavar="FOLDER", help="for reports and folds (default: results/PRESET)")
    return parser


def main(command: list[str]) -> None:
    parser = make_parser()
    arguments = parser.parse_args(command)
    preset = PRESETS[arguments.preset]
    runs = preset.runs if arguments.runs is None else arguments.runs
    if runs < 1 or arguments.jobs == 0 or not 0 <= arguments.seed < 2**32:
        parser.error("--runs must be at least 1, --jobs not 0, and --seed from 0 to 2**32 - 1")
    folder = arguments.output or Path("results", arguments.preset)
    with ExitStack() as stack:
        try:
            methods = {name: METHODS[name] for name in arguments.methods or preset.methods} or SWEEP
            methods = methods | users_methods(arguments.configure, arguments.estimator)
            sets = datasets.load_all(arguments.sets or preset.sets, arguments.target, arguments.drop)
            jobs = runner.plan(preset, sets, methods, runs, arguments.seed)
            folder.mkdir(parents=True, exist_ok=True)
            if arguments.scheduler:
                stack.enter_context(on_cluster(arguments.scheduler))
        except (OSError, ValueError) as error:
            parser.exit(2, f"{parser.prog}: error: {error}\n")
        try:
            folds = runner.run(jobs, store := folder / "folds.sqlite", arguments.jobs)
        except sqlite3.DatabaseError as error:
            parser.exit(2, f"{parser.prog}: error: {store}: {error}; choose another --output, or delete it\n")
    settings = {
        "command": command,
        "sets": [data.name for data in sets],
        "methods": list(methods),
        "runs": runs,
        "seed": arguments.seed,
        "versions": versions(),
    }
    print(write_reports(folder, folds, preset, sets, settings))
    print(f"The tables, every fold's score and a plot are in {folder}")
