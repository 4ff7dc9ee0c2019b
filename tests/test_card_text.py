"""A printed scorecard says what `predict` computes, and its table and its picture agree with it."""

import re

import numpy as np
import pandas as pd
import pytest
from any_card import CARD_KINDS, any_card
from any_tree import Reader, applicants
from databases import records
from loans import AGE, BAD, DEBT, LOANS, MGR, NO_DEBT, SALES, SELF, above, among, card_of, counted
from scipy import stats

import gpdt
from gpdt.scorecards.scorecard import PointScale, Side, Slope, Term

ROWS = applicants(40, 1, are_new=True)
YOUNG, OLD = Side(above(AGE, 25), False), Side(above(AGE, 45), True)
TERMS = (
    Term((YOUNG,), None, (29.0,)),
    Term((OLD,), None, (-8.0,)),
    Term((), Slope(DEBT, 2.0, 5.0, 0.1), (1.2,)),
    Term((Side(among(SALES, SELF), True),), None, (26.0,)),
    Term(
        (Side(among(NO_DEBT), True), YOUNG._replace(is_right=True), OLD._replace(is_right=False)),
        None,
        (43.0,),
    ),
)


def read_totals(text, row):
    """What someone makes of a row who has only the printed card."""
    reader, table = Reader(text), re.sub(r"\n {20,}", "  ", re.split(r"\n\n(?:total|Add|Mult)", text)[0])
    heading, start, *lines = (re.split(r"\s{2,}", line.strip()) for line in table.splitlines() if line)
    n_scores, is_product = heading.index("rows") - 1, "Multiply" in text
    totals = np.array(start[1 : 1 + n_scores], float)
    for _, term, *cells in lines:
        points = np.array([cell.removeprefix("x ") for cell in cells[:n_scores]], float)
        times = 1.0
        if slope := re.fullmatch(r"(.*), for each (\S+) from (\S+) to (\S+?)(?:, if (.*))?", term):
            step, low, high = map(float, slope.groups()[1:4])
            times = (min(max(reader.value(slope[1], row, reader.formula_medians), low), high) - low) / step
            term = slope[5] or "always"
        if reader.value(term, row):
            totals = totals * points**times if is_product else totals + points * times
    return totals


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", CARD_KINDS[:4])
def test_a_reader_of_the_card_gets_the_prediction(kind, seed):
    model = counted(any_card(kind, seed), applicants())
    text = gpdt.export_text(model)
    totals = np.array([read_totals(text, row) for row in records(ROWS)])
    if kind in ("identity", "log"):
        assert totals[:, 0] == pytest.approx(model.predict(ROWS))
        return
    points, direction = re.search(r"Each (\d+) points (more|fewer) double the odds", text).groups()
    doublings = totals / float(points) * (1 if direction == "more" else -1)
    if kind == "logit":
        even = float(re.search(r"where the total is \w+ (\S+)\.$", text, re.M)[1])
        doublings = np.hstack(
            [np.full_like(totals, even / float(points) * (1 if direction == "more" else -1)), doublings]
        )
    odds = 2**doublings
    assert odds / odds.sum(axis=1, keepdims=True) == pytest.approx(model.predict_proba(ROWS))


@pytest.mark.parametrize(("kind", "subject"), [("identity", "points allow"), ("log", "factor allows")])
def test_the_notes_say_factor_where_the_card_multiplies(kind, subject):
    assert f"A line's {subject} for" in gpdt.export_text(counted(any_card(kind, 0), applicants()))


def test_a_card_in_full():
    model = card_of(TERMS, (-62.0,))
    assert gpdt.export_text(model) == (
        "term                                      points  rows  observed\n"
        "      start at                               -62    40       30%\n"
        "\n"
        "   1  age <= 25                              +29    10       20%\n"
        "   2  age > 45                                -8    10       40%\n"
        "\n"
        "   3  debt, for each 0.1 from 2 to 5        +1.2\n"
        "   4  job in ['Sales', 'Self']               +26    18     33.3%\n"
        "\n"
        "   5  debt is missing and 25 < age <= 45     +43     4       50%\n"
        "\n"
        "total   -70    -60  -50  -40    -30    -20    -10    0     10     20     30\n"
        "P(1)   8.1%  11.1%  15%  20%  26.1%  33.3%  41.4%  50%  58.6%  66.7%  73.9%\n"
        "\n"
        "Add to the start the points of each line that a row meets.\n"
        '"For each" counts the steps past the first number, in fractions too, and stops at the second.\n'
        "P(1) is the predicted probability of bad = 1; observed is its share of the line's rows.\n"
        "Each 20 points more double the odds of bad = 1.\n"
        "The prediction is bad = 1 where the total is above 0.\n"
        "Unless recounted, observed figures are from the rows that chose the lines, and so are optimistic.\n"
        "A line's points allow for the other lines, and its observed figure does not.\n"
        "A missing number counts as the training median: age = 35.\n"
        "In a slope, a missing number counts as the training median: debt = 3.5.\n"
    )
    assert gpdt.explain(model, {"age": 40, "debt": None, "job": "Self"}) == (
        "                                    points\n"
        "start at                               -62\n"
        "debt, for each 0.1 from 2 to 5         +18  [debt is missing and counts as 3.5; +1.2 for each]\n"
        "job in ['Sales', 'Self']               +26  [job = Self]\n"
        "debt is missing and 25 < age <= 45     +43  [debt is missing, age = 40]\n"
        "total                                   25\n"
        "so  bad = 1, at P(1) 70.4%\n"
    )


@pytest.mark.parametrize("scale", [PointScale(), PointScale(600, 1 / 50, -20)])
@pytest.mark.parametrize("y", [BAD, pd.Series([0] + [1] * 39, name="paid")], ids=["bad", "paid"])
def test_the_table_of_totals_and_the_cut_off_are_those_of_predict(scale, y):
    model = card_of(TERMS, (round(scale.to_points(-1.1) - 30, 0),), y=y, scale=scale, costs=((0, 1), (3, 0)))
    text, totals = gpdt.export_text(model), model.contributions(LOANS).sum(axis=1)
    label, title = (1, "P(1)") if y is BAD else (0, "risk")
    steps, risks = re.search(rf"^total (.*)\n{re.escape(title)} (.*)", text, re.M).groups()
    assert f"{title} is the predicted probability of {y.name} = {label};" in text
    assert 4 < len(steps.split()) < 12
    odds = scale.odds * 2 ** ((np.array(steps.split(), float) - scale.points) / scale.doubling)
    percents = 100 * (odds if y is BAD else 1) / (1 + odds)
    assert np.array(risks.replace("%", "").split(), float) == pytest.approx(percents, abs=0.051)
    side, limit = re.search(rf"= {label} where the total is (\w+) (\S+)\.$", text, re.M).groups()
    is_predicted = totals > float(limit) if side == "above" else totals < float(limit)
    assert is_predicted.tolist() == (model.predict(LOANS) == label).tolist()
    assert 0 < is_predicted.sum() < len(LOANS)


def test_the_table_of_terms():
    model = card_of(TERMS, (-62.0,))
    table = gpdt.rules(model)
    pd.testing.assert_frame_equal(table, gpdt.rules(model, LOANS, BAD))
    assert table["points"].tolist() == [29, -8, 1.2, 26, 43]
    assert table.loc[2, "conditions":"slope_step"].tolist() == [[], "debt", 2, 5, 0.1]
    assert table.loc[4, "conditions":"slope"].tolist() == [["debt is missing", "25 < age <= 45"], None]
    young = gpdt.rules(model, LOANS[:30], 1 - BAD[:30]).iloc[0]
    labels = 1 - BAD[:30][LOANS["age"] <= 25]
    interval = stats.binomtest(int(labels.sum()), len(labels)).proportion_ci(method="wilson")
    assert young[["rows", "share", "observed", "low", "high"]].tolist() == pytest.approx(
        [8, 8 / 30, labels.mean(), *interval]
    )
    assert gpdt.rules(model, LOANS[:4])["observed"].isna().all()


@pytest.mark.filterwarnings("ignore:The edited")
@pytest.mark.parametrize("seed", range(3))
def test_with_term_reads_a_terms_conditions_back(seed):
    X = applicants()
    model = counted(any_card("identity", seed, 5), X)
    empty = counted(any_card("identity", seed, 0), X)
    for term in gpdt.rules(model).query("0 < share < 1").itertuples():
        texts = [f"({text})" for text in term.conditions if text != "always"]
        pasted = empty.with_term(" and ".join(texts), X, np.arange(len(X)))
        assert gpdt.rules(pasted)["rows"].tolist() == [term.rows]


def test_several_classes_have_a_column_of_points_each():
    terms = Term((YOUNG,), None, (5.0, -9.0, 4.0)), Term((Side(among(MGR), True),), None, (0.0, 1.0, -1.0))
    model = card_of(terms, (1.0, 2.0, -3.0), y=pd.Series(list("abca") * 10))
    table = gpdt.rules(model)
    assert table[["points_a", "points_b", "points_c"]].values.tolist() == [[5, -9, 4], [0, 1, -1]]
    assert table[["label", "points", "observed"]].values.tolist() == [["a", 5, 1], ["b", 1, 0.25]]
    assert gpdt.explain(model, {"age": 20, "job": "Mgr"}).splitlines()[-2].split() == [
        "total",
        "6",
        "-6",
        "0",
    ]


@pytest.mark.parametrize("y", [BAD, BAD / 2, pd.Series(list("abca") * 10)], ids=["two", "number", "three"])
def test_a_card_without_terms(y):
    model = card_of((), (1.0,) * (3 if y.nunique() == 3 else 1), y=y)
    assert "start at" in gpdt.export_text(model) and "total" in gpdt.explain(model, {})
    assert gpdt.rules(model).empty and gpdt.rules(model, LOANS, y).empty
    assert gpdt.reasons(model, LOANS).isna().all(axis=None)
    assert "<img" in model._repr_html_()


def test_a_long_term_keeps_the_columns_in_line():
    table = LOANS.rename(columns={"job": "the job that the applicant had on the day of the application"})
    lines = gpdt.export_text(card_of(TERMS[:4], (0.0,), X=table)).splitlines()
    place = next(place for place, line in enumerate(lines) if line.endswith("['Sales', 'Self']"))
    assert lines[place + 1].index("+26") + 3 == lines[0].index("points") + 6


def test_terms_that_a_monotonic_constraint_holds_are_named():
    middle = Term((YOUNG._replace(is_right=True), OLD._replace(is_right=False)), None, (4.0,))
    model = card_of((middle, Term((OLD,), None, (4.0,)), TERMS[2]._replace(points=(0.0,))), (0.0,))
    assert "held" not in gpdt.export_text(model)
    text = gpdt.export_text(model.set_params(monotonic_cst={"age": 1, "debt": 1}))
    assert "Terms 1 and 2 are held level by the monotonic constraint on age." in text
    assert "Term 3 is held at no effect by the monotonic constraint on debt." in text


def test_graphviz_gets_the_card_as_a_box_of_text():
    model = card_of(TERMS, (0.0,), X=LOANS.rename(columns={"age": 'a"ge\\'}))
    label = re.fullmatch(
        r'digraph scorecard {\n  0 \[.*label="((?:[^"\\]|\\.)*)"\];\n}\n', gpdt.export_graphviz(model)
    )[1]
    assert re.sub(r"\\(.)", lambda found: found[1].replace("l", "\n"), label) == gpdt.export_text(model)
