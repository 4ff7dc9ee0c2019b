"""The commands. Their work is imported late, so that --help and a slip answer at once."""

import os
from pathlib import Path
from typing import Any

import click

import gpdt
from gpdt.cli.flags import INPUT, LABELLED, LEARNING, OUTPUT, READING, RUNNING, with_options

METHODS = ("compact", "gp", "rtree", "c45")
FORMATS = ("text", "table", "dot", "python", "sql")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(gpdt.__version__, prog_name="gpdt")
def commands() -> None:
    """Learn a small, readable decision tree from a table in CSV, TSV, Excel, Parquet, ARFF or KEEL.

    \b
    Examples:
      gpdt fit titanic.csv --target Survived -o model.json --report report.html
      gpdt predict model.json passengers.csv -o predictions.csv
      gpdt validate model.json later.csv
      gpdt show model.json --format sql
    """


@commands.command()
@click.argument("data", type=INPUT)
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default="compact",
    help="Only compact predicts a quantity and takes constraints.",
)
@click.option("-o", "--output", type=OUTPUT, metavar="MODEL.json", help="Save the model.")
@click.option("--report", type=OUTPUT, metavar="REPORT.html", help="Write a page with rules and pictures.")
@with_options(*LEARNING)
def fit(data: Path, method: str, output: Path | None, report: Path | None, **flags: Any) -> None:
    """Learn a tree, and print its rules and its scores.

    \b
    Examples:
      gpdt fit iris.csv
      gpdt fit titanic.csv --target Survived --categorical Pclass --report report.html
      gpdt fit loans.xlsx --increasing arrears --first-split "age < 18" --cost bad:good=5 -o model.json
    """
    _check_outputs([data], [output, report])
    from gpdt.cli.learning import run_fit

    run_fit(data, method, flags, output, report)


@commands.command()
@click.argument("data", type=INPUT)
@with_options(*LEARNING)
def compare(data: Path, **flags: Any) -> None:
    """Score our methods and scikit-learn's on the same folds.

    \b
    Example:
      gpdt compare titanic.csv --target Survived --folds 10
    """
    if not flags["folds"]:
        raise click.UsageError("--folds must be at least 2 to compare methods")
    from gpdt.cli.learning import run_compare

    run_compare(data, flags)


@commands.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, metavar="OUT.csv", help="Write here, not to standard output.")
@with_options(*READING)
def predict(model: Path, data: Path, output: Path | None, **reading: Any) -> None:
    """Add the prediction and the rule to each row.

    \b
    Example:
      gpdt predict model.json passengers.csv -o predictions.csv
    """
    if output and output.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".json", ".gz"):
        raise click.UsageError(f"{output}: predictions are written as CSV; give a name that ends in .csv")
    _check_outputs([model, data], [output])
    from gpdt.cli.predicting import run_predict

    run_predict(model, data, output, reading)


@commands.command()
@click.argument("model", type=INPUT)
@click.option("--format", "form", type=click.Choice(FORMATS, case_sensitive=False), default="text")
@click.option("--nodes", is_flag=True, help="Number the nodes of the text, for gpdt edit.")
@click.option("--dialect", metavar="NAME", help="Of the SQL: postgres, mysql, sqlite, bigquery, tsql, ...")
@click.option("--table", metavar="NAME", help="The table or alias that qualifies the SQL's columns.")
@click.option(
    "--sql-output",
    type=click.Choice(["prediction", "rule", "probability"]),
    help="What the SQL gives.  [default: prediction]",
)
@click.option("--label", metavar="CLASS", help="Whose probability the SQL gives.  [default: the last class]")
def show(model: Path, form: str, nodes: bool, **sql: str | None) -> None:
    """Print a saved model as rules, a table, DOT, Python or SQL.

    \b
    Examples:
      gpdt show model.json --format table
      gpdt show model.json --format python > classify.py
      gpdt show model.json --format sql --dialect postgres --sql-output probability
      gpdt show model.json --format dot | dot -Tsvg > tree.svg
    """
    if nodes and form != "text":
        raise click.UsageError("--nodes applies to --format text only")
    if form != "sql" and (given := [name for name, value in sql.items() if value is not None]):
        raise click.UsageError(f"--{given[0].replace('_', '-')} applies to --format sql only")
    from gpdt.cli.reviewing import run_show

    run_show(model, form, nodes, sql)


@commands.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@click.option(
    "--split",
    type=(int, str),
    multiple=True,
    metavar="NODE CONDITION",
    help="Ask this at a node, be it a split or a leaf.",
)
@click.option("--prune", type=int, multiple=True, metavar="NODE", help="Turn this split into a leaf.")
@click.option("-o", "--output", type=OUTPUT, metavar="NEW.json", help="Save the edited model.")
@with_options(*LABELLED)
def edit(
    model: Path, data: Path, split: list[tuple[int, str]], prune: list[int], output: Path | None, **flags: Any
) -> None:
    """Change one split, and estimate the leaves from DATA.

    With neither --split nor --prune, the splits stay and only the leaves are estimated anew.

    \b
    Example:
      gpdt show model.json --nodes
      gpdt edit model.json loans.csv --split 3 "debt_ratio <= 45" -o edited.json
    """
    if len(split) + len(prune) > 1:
        raise click.UsageError("make one edit at a time, since each renumbers the nodes")
    _check_outputs([model, data], [output])
    from gpdt.cli.reviewing import run_edit

    run_edit(model, data, flags, split, prune, output)


@commands.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@click.option("--report", type=OUTPUT, metavar="REPORT.html", help="Write the same as a page, with pictures.")
@with_options(*LABELLED)
def validate(model: Path, data: Path, report: Path | None, **flags: Any) -> None:
    """Check a saved model and each rule on later, labelled rows.

    \b
    Example:
      gpdt validate model.json this_year.csv --report validation.html
    """
    _check_outputs([model, data], [report])
    from gpdt.cli.reviewing import run_validate

    run_validate(model, data, flags, report)


@commands.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@click.option(
    "--resamples", type=click.IntRange(1, 10_000), metavar="N", default=20, help="Each costs one fit."
)
@with_options(*RUNNING, *LABELLED)
def stability(model: Path, data: Path, resamples: int, seed: int, jobs: int | None, **flags: Any) -> None:
    """Refit to resamples of DATA, and say how the tree changes.

    \b
    Example:
      gpdt stability model.json loans.csv
    """
    from gpdt.cli.reviewing import run_stability

    run_stability(model, data, flags, resamples, seed, jobs)


def _check_outputs(inputs: list[Path], outputs: list[Path | None]) -> None:
    """Refuse before the work what would fail, or do harm, after it."""
    taken = [path.resolve() for path in inputs]
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise ValueError(f"{path}: the folder {path.parent} does not exist; create it or choose another")
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"{path}: the folder {path.parent} is read-only; choose another")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path}: it is not a regular file; choose another name")
        if path.resolve() in taken:
            raise ValueError(
                f"{path}: this command uses that file already; choose another name for the output"
            )
        taken.append(path.resolve())
