"""run_uci.py as users start it: killed and resumed, and on a real Dask cluster."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

SCRIPT = Path(__file__).parent.parent / "experiments" / "run_uci.py"
USERS_MODULE = """
import os, pathlib, time
from sklearn.tree import ExtraTreeClassifier

def configure(toolbox):
    toolbox.register("post_evolution", lambda tree, data: tree.collapsed(tree.splits[1:]))

class Watched(ExtraTreeClassifier):
    def fit(self, X, y):
        log = pathlib.Path(os.environ["LOG"])
        with log.open("a") as file:
            file.write("x")
        if log.read_text() == os.environ["HANG_AT"]:
            time.sleep(600)
        return super().fit(X, y)
"""
OWN_ESTIMATOR = ["--sets", "iris", "--methods", "c45", "--estimator", "mine:Watched"]


@pytest.fixture
def start(tmp_path):
    """Starts Python. Each fit of `Watched` adds a mark to `log`, and the fit that makes `hang_at` hangs."""
    (tmp_path / "mine.py").write_text(USERS_MODULE)
    processes = []

    def start(*arguments, log="log", hang_at="", folder=tmp_path):
        folder.mkdir(exist_ok=True)
        environment = os.environ | {"LOG": str(tmp_path / log), "HANG_AT": hang_at, "PYTHONPATH": ""}
        processes.append(subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def wait_for(path, is_ready, process):
    deadline = time.monotonic() + 240
    while not (path.exists() and is_ready(path.read_text())):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)
    return path.read_text()


def finished(process, folder):
    assert process.wait(300) == 0
    return pd.read_csv(folder / "folds.csv")


def test_a_killed_run_resumes_to_the_same_results_until_the_users_code_changes(start, tmp_path):
    command, results = [SCRIPT, *OWN_ESTIMATOR, "--jobs"], tmp_path / "results/quick"
    killed = start(*command, "1", hang_at="xxxxx")
    wait_for(tmp_path / "log", "xxxxx".__eq__, killed)
    killed.kill()
    resumed = finished(start(*command, "1", log="resumed"), results)
    assert (tmp_path / "resumed").read_text() == "x" * 6

    (tmp_path / "mine.py").write_text(USERS_MODULE + "# edited")
    assert finished(start(*command, "2", log="edited"), results).equals(resumed)
    assert (tmp_path / "edited").read_text() == "x" * 10


def test_a_cluster_that_loses_a_worker_gives_the_numbers_of_a_serial_run(start, tmp_path):
    dask, local = (
        ["-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    file, elsewhere = tmp_path / "scheduler.json", tmp_path / "elsewhere"  # where mine.py cannot be imported
    scheduler = start(*dask, "scheduler", *local, "--port", "0", "--scheduler-file", file, folder=elsewhere)
    address = json.loads(wait_for(file, lambda text: text.endswith("}"), scheduler))["address"]
    worker = [*dask, "worker", address, *local, "--nthreads", "1", "--no-nanny"]
    doomed = start(*worker, log="doomed", hang_at="xx", folder=elsewhere)

    command = [
        SCRIPT,
        *OWN_ESTIMATOR,
        "--configure",
        "mine:configure",
        "--preset",
        "stability",
        "--runs",
        "5",
    ]
    client = start(*command, "--scheduler", address, "--output", "cluster")
    wait_for(tmp_path / "doomed", bool, client)
    start(*worker, log="survivor", folder=elsewhere)
    wait_for(tmp_path / "doomed", "xx".__eq__, client)
    doomed.kill()

    serial = finished(start(*command, "--jobs", "1", "--output", "serial"), tmp_path / "serial")
    assert finished(client, tmp_path / "cluster").equals(serial)
    assert (tmp_path / "survivor").read_text() == "x" * 4
    assert serial.query("method == 'mine:configure'")["leaves"].max() == 2
