"""The tables of a report, ours beside the paper's, and the formats that they are written in."""

import math
import re
from pathlib import Path

import pandas as pd

from experiments.protocols import Preset
from experiments.significance import friedman_test, gains, mean_ranks

Tables = dict[str, pd.DataFrame]  # by caption; every cell is text

LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ these two would be read as its argument
    "*": "{*}",
}


def beside_paper(ours: pd.DataFrame, paper: str) -> pd.DataFrame:
    """Adds `paper_mean`, `paper_se` and `paper_best`, which are NaN where the paper has no figure."""
    published = pd.read_csv(Path(__file__).with_name("published.csv"), index_col=["paper", "set", "method"])
    return ours.join(published.loc[paper].add_prefix("paper_"), on=["set", "method"])


def comparison_tables(summary: pd.DataFrame, folds: pd.DataFrame, preset: Preset) -> Tables:
    methods = list(summary["method"].unique())
    caption = (
        f"Test {preset.measure} in %, with standard errors. The difference is from {methods[0]}; p is that of"
        " the corrected resampled t-test, and q is p adjusted for the false discovery rate within the set."
        " Training is the accuracy on the training rows, fitness the last generation's best, and seconds the"
        " median CPU time of a fit."
    )
    tables = {
        caption: _table(
            summary[["set", "method"]],
            ours=_with_error(summary["mean"], summary["se"]),
            paper=_with_error(summary["paper_mean"], summary["paper_se"]),
            best=digits(summary["best"]),
            paper_best=digits(summary["paper_best"].where(summary["best"].notna())),
            leaves=digits(summary["leaves"], ".1f"),
            difference=digits(summary["difference"], "+.2f"),
            p=digits(summary["p"], ".3f"),
            q=digits(summary["q"], ".3f"),
            training=digits(summary["training_accuracy"]),
            fitness=digits(summary["fitness"], ".4f"),
            seconds=digits(summary["seconds"], ".3f"),
        )
    }
    if {"gp-phase1", "gp-mm"} <= set(methods):
        gain = beside_paper(gains(folds), preset.paper)
        tables["The gain of phase II, in % of phase I."] = _table(
            gain[["set"]],
            ours=_with_error(gain["mean"], gain["se"]),
            paper=_with_error(gain["paper_mean"], gain["paper_se"]),
        )
    if summary["set"].nunique() > 1:
        means = summary.pivot(index="set", columns="method", values="mean")
        overall = summary.groupby("method", sort=False)[["mean", "paper_mean", "leaves"]].mean(skipna=False)
        p = friedman_test(means)
        tables["Means over the sets." + ("" if math.isnan(p) else f" Friedman's test gives p = {p:.2g}.")] = (
            _table(
                overall.index.to_frame(),
                ours=digits(overall["mean"]),
                paper=digits(overall["paper_mean"]),
                leaves=digits(overall["leaves"], ".1f"),
                rank=digits(mean_ranks(means, preset.measure)),
            )
        )
    return tables


def fitness_table(summary: pd.DataFrame) -> Tables:
    """Users' operators against the stock ones, by what the search itself aims at."""
    caption = (
        "Training fitness, with standard errors, and its difference from gp with the same tests."
        " It is comparable only where the fitness function is the same."
    )
    table = _table(
        summary[["set", "method"]],
        fitness=_with_error(summary["mean"], summary["se"], ".4f"),
        difference=digits(summary["difference"], "+.4f"),
        p=digits(summary["p"], ".3f"),
        q=digits(summary["q"], ".3f"),
    )
    return {caption: table}


def digits(numbers: pd.Series, style: str = ".2f") -> pd.Series:
    return numbers.map(lambda number: "" if math.isnan(number) else format(number, style))


def as_text(tables: Tables) -> str:
    return "\n".join(f"{caption}\n\n{table.to_string(index=False)}\n" for caption, table in tables.items())


def as_markdown(tables: Tables) -> str:
    lines = []
    for caption, table in tables.items():
        header, *rows = (" | ".join(map(_markdown, row)) for row in [table.columns, *table.to_numpy()])
        rule = " | ".join(["---"] * table.shape[1])
        lines += [_markdown(caption), "", *(f"| {row} |" for row in [header, rule, *rows]), ""]
    return "\n".join(lines)


def as_latex(tables: Tables) -> str:
    """Plain `tabular`s, which need no package."""
    lines = []
    for caption, table in tables.items():
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [table.columns, *table.to_numpy()])
        columns = "".join("l" if name in ("set", "method") else "r" for name in table)
        lines += [r"\begin{table}", rf"\caption{{{_latex(caption)}}}", r"\centering\footnotesize"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
        lines += [r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


def as_csv(table: pd.DataFrame) -> str:
    """A name that a spreadsheet would run as a formula gets a quote in front."""
    return table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True).to_csv(index=False, lineterminator="\n")


def _table(names: pd.DataFrame, **columns: pd.Series) -> pd.DataFrame:
    """The names, and those of the columns that are not empty."""
    return names.assign(**{key.replace("_", "'s "): cells for key, cells in columns.items() if any(cells)})


def _with_error(means: pd.Series, errors: pd.Series, style: str = ".2f") -> pd.Series:
    return digits(means, style) + digits(errors, style).map(lambda error: error and f" ({error})")


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", text)


def _latex(text: str) -> str:
    return text.translate(str.maketrans(LATEX))
