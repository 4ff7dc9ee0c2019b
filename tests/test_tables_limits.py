"""No file stalls or crashes the readers: each is read, or refused with a ValueError."""

import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpdt import read_table

pytestmark = pytest.mark.filterwarnings("ignore")
CSV = "a,b,y\n" + "1,x,a\n2,z,b\n" * 10
ARFF = "@relation r\n@attribute a numeric\n@attribute b string\n@attribute y {a,b}\n@data\n1,x,a\n"
PIECES = [*",;\t |\"'\n\n\n{}%#?\\-.()$€e01 9", "1,5", "1.234", "NA", "Total", "a", "b", "kg", "12%", "inf"]
PIECES += ["31/01/2024", "Jan ", "sep=", "@attribute ", "@data\n", "@outputs ", "\0", "²", "١"]
# The cap turns a stall into a failure. These files take a few seconds in all.
READ_ALL = """
import contextlib, pathlib, resource, sys, gpdt
resource.setrlimit(resource.RLIMIT_CPU, (100, 100))
for path in pathlib.Path(sys.argv[1]).iterdir():
    with contextlib.suppress(ValueError):
        gpdt.read_table(path)
# Not ru_maxrss, which starts at the parent's peak.
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("limits") / "table"


@settings(max_examples=300)
@given(
    st.sampled_from(["", CSV[:18], ARFF]), st.lists(st.sampled_from(PIECES), max_size=25), st.integers(0, 99)
)
def test_any_text_is_read_or_refused_by_name(path, start, pieces, place):
    path.write_text(start[:place] + "".join(pieces) + start[place:], encoding="utf-8")
    try:
        assert len(read_table(path))
    except ValueError as error:
        assert type(error.__context__) is ValueError  # and no slip of ours, such as an IndexError


@given(
    st.lists(
        st.text("ab ,;\"'\n|#", min_size=1).map(" ".join).map(str.split).map(" ".join).filter(bool),
        min_size=1,
    )
)
def test_quoted_text_comes_back(path, texts):
    table = pd.DataFrame({"n": np.arange(len(texts)) + 0.5, "text": texts})
    table.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC)
    assert read_table(path, categorical="text", separator=",")["text"].tolist() == texts


@pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's limits")
def test_long_repeats_are_read_within_a_cap(tmp_path):
    for number, piece in enumerate(
        [*"w1 ,\"'{(-", "1 ", "1,", '" ', "'\\", "1.", "a,", "\n", '"\n', "{0 1}\n"]
    ):
        for kind, start in enumerate(["", CSV + "3,", ARFF + "3,", "@relation r\n@attribute a {"]):
            (tmp_path / f"{number}-{kind}").write_text(start + piece * (60_000 // len(piece)) + "x,a\n")
    peak = subprocess.check_output([sys.executable, "-W", "ignore", "-c", READ_ALL, tmp_path])
    assert int(peak) < 2**20  # KiB


def test_a_long_word_is_read(path):
    path.write_text(f"{CSV}3,{'w' * 110_000},a\n")
    assert read_table(path)["b"].iloc[-1] == "w" * 110_000


@pytest.mark.parametrize("start", [CSV, ARFF])
@pytest.mark.parametrize("cell", ["w" * 140_000, '"' + "the quick, fox ran " * 7500 + '"'], ids=len)
def test_a_cell_past_the_limit_is_refused(path, start, cell):
    path.write_text(f"{start}3,{cell},a\n")
    with pytest.raises(ValueError, match=r"line \d+ has a cell over the limit of 131,072 characters$"):
        read_table(path)
