"""`gpdt predict`: the user's rows, with the model's answers beside them."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpdt.export.model import Model
from gpdt.export.phrases import rule_text
from gpdt.export.wording import count_of
from gpdt.files import write_atomically
from gpdt.io.storage import load
from gpdt.io.tables.matching import open_new_rows, read_as_in_training
from gpdt.io.tables.numbers import looks_like_number
from gpdt.io.tables.read import naming
from gpdt.io.tables.table import Hints, distinct_names


def run_predict(model_path: Path, data: Path, output: Path | None, hints: dict[str, Any]) -> None:
    model = Model.of(load(model_path))
    columns = model.encoder.columns
    with naming(data):
        table = open_new_rows(data, Hints(**hints), columns, model.target)
        X = read_as_in_training(table, columns, set(map(model.column, model.features)))
    leaves = model.tree.apply(model.encoder.transform(X, model.feature_numbers))
    own = pd.DataFrame({name: _harmless(cells) for name, cells in table.cells.items()})
    rows = pd.concat([own.reset_index(drop=True), _answers(model, leaves)], axis=1)
    rows.columns = _harmless(pd.Series(distinct_names(list(rows.columns))))
    if output is None:
        rows.to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    separator = "\t" if output.suffix.lower() == ".tsv" else ","
    encoding = "utf-8" if _is_ascii(rows) else "utf-8-sig"  # Excel garbles UTF-8 that lacks the mark
    with write_atomically(output) as file:
        rows.to_csv(file, sep=separator, encoding=encoding, index=False, lineterminator="\n")
    print(f"Wrote {count_of(len(rows), 'prediction')} to {output}")


def _answers(model: Model, leaves: np.ndarray) -> pd.DataFrame:
    reached, places = np.unique(leaves, return_inverse=True)
    probabilities = zip(model.classes, model.tree.probabilities[reached].T, strict=True)
    answers = {
        "prediction": [model.label(leaf) for leaf in reached],
        **{f"probability_{label}": shares for label, shares in probabilities},
        "rule": model.rule_numbers[reached],
        "conditions": [rule_text(model, leaf) for leaf in reached],
    }
    # As categories, each answer is held once and not once a row.
    once = pd.DataFrame({name: _harmless(pd.Series(cells)) for name, cells in answers.items()})
    return once.astype("category").iloc[places].reset_index(drop=True)


def _harmless(cells: pd.Series) -> pd.Series:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if cells.dtype.kind != "O":
        return cells
    text = cells.astype("str")
    is_formula = text.str.match(r"(?s)\s*(?:[=@]|[+-].*[^\s+-])") & ~looks_like_number(text.str.strip())
    return text.mask(is_formula, "'" + text)


def _is_ascii(rows: pd.DataFrame) -> bool:
    texts = [rows.columns, *(cells for _, cells in rows.items() if cells.dtype.kind == "O")]
    return all(pd.Series(text.unique()).dropna().astype("str").str.isascii().all() for text in texts)
