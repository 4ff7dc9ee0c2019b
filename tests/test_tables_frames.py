"""Any library's data frame keeps its names, types and categories, and so does any setting of pandas."""

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from samples import QUICK, passengers

import gpdt

X, Y = passengers()
X = X.assign(deck=pd.Categorical(np.where(Y == "yes", "1", "2")), cabin=pd.array([1, None, 3] * 100, "Int64"))
X.loc[::3, "deck"] = "1"
FRAMES = {
    "polars": polars.from_pandas,
    "lazy polars": lambda frame: polars.from_pandas(frame).lazy(),
    "Arrow": lambda frame: pyarrow.Table.from_pandas(frame, preserve_index=False),
    "record batch": lambda frame: pyarrow.RecordBatch.from_pandas(frame, preserve_index=False),
}


@pytest.fixture(scope="module")
def model():
    return gpdt.C45Classifier().fit(X, Y.rename("saved"))


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_a_frame_gives_what_pandas_gives(model, convert):
    fitted = gpdt.C45Classifier().fit(convert(X), polars.Series("saved", Y.tolist()))
    assert list(fitted.feature_names_in_) == list(X)
    assert gpdt.export_text(fitted) == gpdt.export_text(model)
    assert np.array_equal(model.predict_proba(convert(X)), model.predict_proba(X))
    assert gpdt.rules(model, convert(X), pyarrow.array(Y)).equals(gpdt.rules(model, X, Y))


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_columns_in_another_order_are_never_taken_by_place(model, convert):
    with pytest.raises(ValueError, match="same order"):
        model.predict(convert(X[X.columns[::-1]]))


@pytest.mark.parametrize(
    "y",
    [
        polars.Series(Y.tolist(), dtype=polars.Categorical),
        pyarrow.chunked_array([Y.tolist()]).dictionary_encode(),
        pyarrow.array(Y).dictionary_encode(),
    ],
    ids=lambda y: type(y).__name__,
)
def test_labels_of_any_library(model, y):
    assert gpdt.C45Classifier().fit(X, y).predict(X).tolist() == model.predict(X).tolist()
    with pytest.raises(ValueError, match="no label .* row 1"):
        gpdt.C45Classifier().fit(X[:3], pyarrow.array(["a", None, "b"]).dictionary_encode())


@pytest.mark.parametrize("name", ["polars", "Arrow"])
def test_a_row_is_explained_by_its_names(model, name):
    assert gpdt.explain(model, FRAMES[name](X[:1][X.columns[::-1]])) == gpdt.explain(model, X[:1])


def test_a_dictionary_of_numbers_holds_categories():
    table = pyarrow.table({"code": pyarrow.array([1, 2, 3] * 9).dictionary_encode()})
    assert gpdt.C45Classifier().fit(table, list("aba") * 9).encoder_.columns[0].categories == (1, 2, 3)


def test_plots_and_the_size_curve_take_any_frame(model, elsewhere):
    frame, y = polars.from_pandas(X), polars.Series(Y.tolist())
    labels = [
        [axes.get_xlabel() for axes in gpdt.plot_splits(model, *rows).axes] for rows in ((frame, y), (X, Y))
    ]
    assert labels[0] == labels[1]
    compact = QUICK["compact"]()
    assert gpdt.size_curve(compact, frame, y, cv=2).equals(gpdt.size_curve(compact, X, Y, cv=2))


def test_pandas_may_hold_text_as_objects(model, tmp_path):
    X.assign(saved=Y).drop(columns=["deck", "cabin"]).to_csv(path := tmp_path / "table.csv", index=False)
    rules = []
    for is_inferred in (True, False):
        with pd.option_context("future.infer_string", is_inferred):
            table = gpdt.read_table(path)
            rules.append(gpdt.export_text(gpdt.C45Classifier().fit(table.iloc[:, :-1], table["saved"])))
    assert rules[0] == rules[1]
    assert table["sex"].dtype == object
