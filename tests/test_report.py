"""The report of a fit, and its charts."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from samples import odd_table
from terminal import TABLE, Page, X, Y, command_fixture, row_of  # noqa: F401

from gpdt import CompactTreeClassifier
from gpdt.evaluation.estimate import Estimate
from gpdt.evaluation.goal import Goal
from gpdt.evaluation.labelled_rows import LabelledRows
from gpdt.problem.outcomes import Classes, Observations
from gpdt.report.calibration import Forecasts
from gpdt.report.comparison import Comparison


def test_the_report_is_whole_and_its_figures_agree(command):
    printed = command("fit train.csv --folds 2 --max-leaves 4 --report report.html").out
    page = Page("report.html")
    assert page.tags.count("img") == 7  # tree, expected, lift, calibration, size curve, splits, generations
    assert all(link.startswith("data:") for link in page.links)
    assert page.cells("comparison")[0] == row_of(printed, "compact tree")
    confusion = np.array([row[:2] for row in page.cells("confusion")], int)
    assert confusion.sum(axis=1).tolist() == Y.value_counts().sort_index().tolist()
    assert row_of(printed, "compact tree")[1].startswith(f"{np.trace(confusion) / len(Y):.1%}")
    rules = page.cells("rules")
    assert sum(int(row[1]) for row in rules) == len(Y)
    risks = [float(row[4].strip("<>%")) for row in rules]
    assert risks == sorted(risks, reverse=bool((Y == "yes").mean() < 0.5))


def test_the_report_of_a_regression(command):
    X.assign(price=X["fare"] * 1.01).to_csv("train.csv", index=False)
    command("fit train.csv --folds 2 --max-leaves 3 --features-per-leaf 1 --report report.html")
    assert {"Predicted against actual", "Residuals by rule", "ridge regression"} <= set(
        Page("report.html").texts
    )


def test_odd_names_stay_text_in_both_reports(command):
    table, labels = odd_table()
    table.assign(**{"<script>y": labels}).to_csv("train.csv", index=False)
    command("fit train.csv --method c45 --folds 2 --drop '$x_1^{$&100%' --report fit.html -o model.json")
    command("validate model.json train.csv --report validation.html")
    for page in map(Page, ["fit.html", "validation.html"]):
        assert "script" not in page.tags
        assert {"true <script>y", "<script>alert(1)</script>", "{braces} &amp; [more]"} <= set(page.texts)


def test_lift_calibration_and_cut_offs_take_tied_rows_together():
    rows = Observations(np.array([1, 0, 0, 1]), np.array([10.0, 70, 10, 10]))
    forecasts = Forecasts(rows, np.array([0.1, 0.1, 0.6, 0.6]), Classes(2))
    assert np.interp([0.1, 0.2, 0.6, 1], *forecasts.lift_curve()) == pytest.approx([2.5, 2.5, 1.25, 1])
    bins = forecasts.tabulate(forecasts.bin())[["expected", "observed", "rows"]]
    assert bins.to_numpy().ravel() == pytest.approx([0.1, 0.125, 80, 0.6, 0.5, 20])
    many = Forecasts(Observations(np.zeros(200, int), np.ones(200)), np.arange(200) // 20 / 10, Classes(2))
    assert many.find_nearest(0.52, 0.15).tolist() == list(range(100, 140))
    assert forecasts.cut_offs().to_numpy().ravel() == pytest.approx([0.6, 0.2, 0.5, 0.5, 0.125])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_every_picture_of_the_report(command, tmp_path):
    TABLE[["sex", "crew", "saved"]].to_csv("train.csv", index=False)
    command("fit train.csv --method c45 --folds 0 --report report.html")
    probe = (
        "<script>onload = () => document.title = [...document.images].map(i => i.naturalWidth > 0)</script>"
    )
    with Path("report.html").open("a") as file:
        file.write(probe)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # or it refuses to start
        flags += " --no-sandbox"
    browser = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*browser, (tmp_path / "report.html").as_uri()], capture_output=True, timeout=120)
    assert b"<title>true,true,true,true,true</title>" in dom.stdout
    assert b"was not cross-validated" in dom.stdout


@pytest.mark.parametrize(("constant", "is_advised"), [(0.04, False), (0.0, True), (-0.2, True)])
def test_a_card_is_advised_only_if_it_beats_one_answer_for_all_too(constant, is_advised):
    X, y = np.zeros((4, 1)), [0, 1, 0, 1]
    goal = Goal.of(model := CompactTreeClassifier(), LabelledRows.of(model, X, y))
    differences = {"scorecard": Estimate(0.04, 0.01, 100), "one answer": Estimate(constant, 0.01, 100)}
    assert bool(Comparison(goal, "", {}, differences, {}, None, None).advice) == is_advised
