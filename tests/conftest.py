from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

DATA = Path(__file__).parent.parent / "experiments" / "data"

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def load():
    """`X, y = load("iris")`, for any of the papers' sets."""

    def load(name):
        table = pd.read_csv(DATA / f"{name}.csv")
        return table.drop(columns="class"), table["class"]

    return load
