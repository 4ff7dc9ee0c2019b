"""The library's complaints about rows and columns, in terms of the user's file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gpdt.io.tables.read import name_file_in_errors
from gpdt.io.targets import TargetColumns

ROLES = {
    "y": "target",
    "time": "target",
    "exposure": "exposure",
    "groups": "group",
    "sample_weight": "weight",
}


@contextmanager
def locate_errors(path: Path, observed: TargetColumns) -> Iterator[None]:
    """Turn "y has -1 in row 2" into "claims.csv: column 'claims' has -1 in line 4"."""

    def name_column(match: re.Match[str]) -> str:
        role = "event" if match[2] == " has no event" else ROLES[match[1]]
        return f"column {observed.roles[role]!r}{match[2]}" if role in observed.roles else match[0]

    def name_row(match: re.Match[str]) -> str:
        return f"{match[1]} {observed.unit} {observed.y.index[int(match[2])]}"

    with name_file_in_errors(path):
        try:
            yield
        except ValueError as error:
            message = re.sub(r"\b(in|for) row (\d+)", name_row, str(error), count=1)
            message = re.sub(
                rf"(?:^|(?<=where ))({'|'.join(ROLES)})( has no event| has| is)", name_column, message
            )
            raise ValueError(message) from None


@contextmanager
def explain_left_out(left_out: Sequence[tuple[str, str]]) -> Iterator[None]:
    """A condition may name a column that is in the file, but was left out for one of these reasons."""
    try:
        yield
    except ValueError as error:
        for name, reason in left_out:
            start, found, _ = str(error).partition(f"there is no column {name!r}")
            if found:
                raise ValueError(f"{start}{name!r} is left out ({reason}). See --keep and --drop.") from None
        raise
