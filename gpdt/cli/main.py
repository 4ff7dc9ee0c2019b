"""The commands and their flags. The work is imported late, so that --help and a slip answer at once."""

from __future__ import annotations

import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import gpdt
from gpdt.interrupts import safe_interrupts

METHODS = {
    "compact": ("compact tree", "CompactTreeClassifier"),
    "gp": ("GP tree", "GPDTClassifier"),
    "rtree": ("R-tree", "PrunedTreeClassifier"),
    "c45": ("C4.5 tree", "C45Classifier"),
}
EXPORTS = {"text": "export_text", "dot": "export_graphviz", "python": "export_python", "sql": "export_sql"}
INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, readable=False, writable=True, path_type=Path)


def _refuse_one_fold(_context: click.Context, _option: click.Parameter, folds: int) -> int:
    if folds == 1:
        raise click.BadParameter("one fold leaves no rows to test on; give 2 or more, or 0 to skip the test.")
    return folds


READING = [
    click.option(
        "--header/--no-header", default=None, help="Whether the table starts with names, if misjudged."
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, for numbers like 1,234."
    ),
    click.option("--encoding", metavar="NAME", help="Of a file that is not UTF-8, UTF-16 or Windows-1252."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook.  [default: the largest visible]"),
    click.option("--separator", metavar="CHAR", help="The character between cells, if misjudged."),
    click.option("--skip", type=click.IntRange(0), metavar="N", help="Lines above the table, if misjudged."),
    click.option("--all-rows", is_flag=True, help="Read rows of units, totals and remarks as data."),
]
LEARNING = [
    click.option("--target", metavar="COL", help="The column to predict.  [default: the last]"),
    click.option("--drop", metavar="COL,...", multiple=True, help="Columns to leave out."),
    click.option(
        "--keep", metavar="COL,...", multiple=True, help="Columns to use though they look like ids."
    ),
    click.option("--categorical", metavar="COL,...", multiple=True, help="Columns whose numbers are codes."),
    click.option(
        "--max-leaves",
        type=click.IntRange(2),
        metavar="N",
        help="The size limit of a compact tree.  [default: 16]",
    ),
    click.option(
        "--folds",
        type=click.IntRange(0, 1000),
        metavar="N",
        default=5,
        callback=_refuse_one_fold,
        help="Of the cross-validation; 0 skips it.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        metavar="N",
        default=0,
        help="The same seed, the same tree.",
    ),
]


def with_options(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(gpdt.__version__, prog_name="gpdt")
def commands() -> None:
    """Learn a small, readable decision tree from a table in CSV, TSV, Excel, Parquet, ARFF or KEEL.

    \b
    Examples:
      gpdt fit titanic.csv --target Survived -o model.json --report report.html
      gpdt predict model.json passengers.csv -o predictions.csv
      gpdt show model.json --format sql
      gpdt compare titanic.csv --target Survived
    """


@commands.command()
@click.argument("data", type=INPUT)
@click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default="compact",
    help="compact and gp ask about two columns at a time, rtree and c45 about one.",
)
@click.option("-o", "--output", type=OUTPUT, metavar="MODEL.json", help="Save the model.")
@click.option("--report", type=OUTPUT, metavar="REPORT.html", help="Write a page with rules and pictures.")
@with_options(*LEARNING, *READING)
def fit(data: Path, method: str, output: Path | None, report: Path | None, **options: Any) -> None:
    """Learn a tree, and print its rules and its accuracy.

    \b
    Examples:
      gpdt fit iris.csv
      gpdt fit titanic.csv --target Survived --categorical Pclass --report report.html
      gpdt fit loans.xlsx --drop branch,clerk --max-leaves 8 -o model.json
    """
    if options["max_leaves"] and method != "compact":
        raise click.UsageError("--max-leaves applies to --method compact only")
    _check_outputs([data], [output, report])
    from gpdt.cli.learning import Settings, run_fit

    run_fit(data, *METHODS[method], Settings.of(**options), output, report)


@commands.command()
@click.argument("data", type=INPUT)
@with_options(*LEARNING, *READING)
def compare(data: Path, **options: Any) -> None:
    """Score our methods and scikit-learn's on the same folds.

    \b
    Example:
      gpdt compare titanic.csv --target Survived --folds 10
    """
    if not options["folds"]:
        raise click.UsageError("--folds must be at least 2 to compare methods")
    from gpdt.cli.learning import Settings, run_compare

    run_compare(data, dict(METHODS.values()), Settings.of(**options))


@commands.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, metavar="OUT.csv", help="Write here, not to standard output.")
@with_options(*READING)
def predict(model: Path, data: Path, output: Path | None, **reading: Any) -> None:
    """Add the class, its probabilities and the rule to each row.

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
@click.option("--format", "form", type=click.Choice(list(EXPORTS), case_sensitive=False), default="text")
def show(model: Path, form: str) -> None:
    """Print a saved model as rules, DOT, Python or SQL.

    \b
    Examples:
      gpdt show model.json
      gpdt show model.json --format python > classify.py
      gpdt show model.json --format dot | dot -Tsvg > tree.svg
    """
    click.echo(getattr(gpdt, EXPORTS[form])(gpdt.load(model)).rstrip("\n"))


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


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Bad input gets one line, and no traceback."""
    try:
        with warnings.catch_warnings(), safe_interrupts():
            warnings.showwarning = lambda message, *_, **__: _tell("warning", message)
            return commands.main(arguments, "gpdt", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        _tell("error", error.format_message())
        return 2
    except (click.Abort, KeyboardInterrupt):  # click turns the Ctrl-C that it sees into Abort
        _tell("error", "interrupted")
        return 130
    except OSError as error:
        _tell("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        _tell("error", "out of memory; try fewer rows or columns")
    except ValueError as error:
        _tell("error", error)
    return 1


def _tell(kind: str, message: object) -> None:
    line = " ".join(str(message).splitlines())
    line = re.sub(  # as read_table calls them
        r"\bthe (decimal|encoding|sheet|separator|skip|all_rows|categorical) option\b",
        lambda match: "--" + match[1].replace("_", "-"),
        line,
    )
    click.echo(f"gpdt: {kind}: {line}", err=True)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows would otherwise lose letters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.exit(run())
