"""The examples run, and the reference is complete."""

import inspect
import re
import runpy
from pathlib import Path

import pytest

import gpdt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, elsewhere):
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), namespace)


def test_the_kernel_map_example_draws_two_good_trees(elsewhere, monkeypatch):
    monkeypatch.setattr("sys.argv", ["example"])
    example = runpy.run_path(str(ROOT / "examples" / "curved_boundaries.py"))
    assert (elsewhere / "curved-boundaries.png").exists()
    assert (
        min(model.score(example["X_test"], example["y_test"]) for model in example["models"].values()) > 0.9
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    names = [*gpdt.__all__, *gpdt.operators.__all__, *gpdt.margin.__all__, *gpdt.pruning.__all__]
    assert [name for name in names if not re.search(rf"`(gpdt\.)?{name}\b", reference)] == []


@pytest.mark.parametrize("name", [name for name in gpdt.__all__ if name.endswith(("Classifier", "Control"))])
def test_a_class_documents_every_parameter(name):
    public = getattr(gpdt, name)
    assert [each for each in inspect.signature(public).parameters if each not in public.__doc__] == []
