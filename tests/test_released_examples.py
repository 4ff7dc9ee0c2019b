"""The examples of the docs of each release still run, unchanged."""

from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parent / "stored").glob("docs-*/*.txt"))


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_a_released_example_runs(page, elsewhere):
    exec(compile(page.read_text("utf-8"), page.name, "exec"), {"__name__": "__main__"})
