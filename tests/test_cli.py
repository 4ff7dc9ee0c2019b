"""`gpdt fit` and `gpdt compare`, as an analyst uses them."""

import re
import shlex
import subprocess
import sys
from concurrent.futures import wait
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from pages import BLOCK, PAGES, ROOT
from samples import QUICK
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score
from terminal import TABLE, X, Y, command_fixture, row_of  # noqa: F401

import gpdt
from gpdt.cli.commands import commands
from gpdt.evaluation.workers import Workers

C45 = "--method c45 --folds 0"


def test_fit_says_what_it_read_and_what_it_left_out(command):
    n = len(TABLE)
    extras = {
        "CustomerID": np.arange(n) * 7 + 100,
        "line": np.arange(n),
        "remark": [f"text number {row}" for row in range(n)],
        "joined": pd.date_range("2020-01-01", periods=n).strftime("%d %B %Y"),
        "blank": "",
        "ship": "Anna",
        "deck": np.arange(n) % 3,
    }
    TABLE.assign(saved=Y.mask(Y.index < 2), **extras).to_csv("train.csv", index=False)
    printed = command(f"fit train.csv {C45} --target SAVED --drop crew,port --categorical deck -o model.json")
    for expected in [
        "train.csv: 300 rows, 13 columns",
        "left out 2 rows without a label",
        "Target: saved, 2 classes",
        rf"age +number, {X['age'][2:].isna().sum()} missing",
        r"deck +category \(3 values\)",
        "crew +dropped",
        "CustomerID +an id",
        "line +a row number",
        "remark +free text",
        "joined +dates",
        "blank +empty",
        "ship +the same in every row",
    ]:
        assert re.search(expected, printed.out)
    model = gpdt.load("model.json")
    assert list(model.feature_names_in_) == ["age", "fare", "sex", "deck"]
    assert gpdt.export_text(model) in printed.out
    assert printed.err == ""


def test_the_scores_are_of_unseen_rows(command):
    folds = StratifiedKFold(3, shuffle=True, random_state=7)
    accuracy, auc, log_loss = (
        cross_val_score(gpdt.C45Classifier(), X, Y, cv=folds, scoring=scoring).mean()
        for scoring in ("accuracy", "roc_auc", "neg_log_loss")
    )
    printed = command("fit train.csv --method c45 --folds 3 --seed 7").out
    assert row_of(printed, "accuracy") == ["accuracy", "AUC", "log loss", "mean size"]
    scores = [cell.split()[0] for cell in row_of(printed, "C4.5 tree")[1:4]]
    assert scores == [f"{accuracy:.1%}", f"{auc:.3f}", f"{-log_loss:.3f}"]
    assert row_of(printed, "majority class")[1].startswith(f"{Y.value_counts().max() / len(Y):.1%}")


def test_copies_of_noise_do_not_pass_for_skill(command):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.random((100, 3)), columns=list("abc")).assign(y=rng.integers(2, size=100))
    pd.concat([noise] * 5).to_csv("train.csv", index=False)
    accuracy, error = row_of(command("fit train.csv --method c45").out, "C4.5 tree")[1].split("% ± ")
    assert float(accuracy) < 62
    assert float(error) > 4  # that of 100 rows, not of 500


def test_compare_has_all_methods_whatever_the_cores(command, monkeypatch):
    printed = command("compare train.csv --folds 2 --jobs 1").out
    compared = re.findall(r"  (\S.*?)  +[\d.]+% ±", printed)
    assert [name.split()[0] for name in compared] == (
        ["compact", "scorecard", "GP", "R-tree", "C4.5", "CART,", "logistic", "random", "majority"]
    )
    assert "tuned for log loss" in printed
    finish = Workers.finish

    def finish_last(workers, title):
        assert not wait(workers._futures, 300).not_done
        return finish(workers, title)

    monkeypatch.setattr(Workers, "finish", finish_last)
    assert command("compare train.csv --folds 2 --jobs 2").out == printed


def test_every_flag_reaches_the_default_method(command):
    flags = "--max-leaves 5 --max-depth 3 --min-leaf 0.05 --features-per-split 1 --features-per-leaf 1"
    flags += " --increasing FARE --decreasing age,crew --first-split 'age < 5' --first-split 'port is Cork'"
    command(
        f"fit train.csv {flags} --primitives ratio,log --fitness log_loss --seed 3 --folds 2 -o model.json"
    )
    expected = QUICK["compact"]().set_params(
        max_leaves=5,
        max_depth=3,
        min_samples_leaf=0.05,
        features_per_split=1,
        features_per_leaf=1,
        monotonic_cst={"fare": 1, "age": -1, "crew": -1},
        first_splits=["age < 5", "port is Cork"],
        primitives=["ratio", "log"],
        fitness="log_loss",
        random_state=3,
    )
    assert gpdt.load("model.json").get_params() == expected.get_params()


def test_a_cost_is_of_the_true_class_first_and_the_rivals_heed_it(command):
    X.assign(saved=Y.map({"yes": "a:b", "no": "<=5"})).to_csv("train.csv", index=False)
    command("fit train.csv --cost 'A:B:<=5=9' --folds 0 -o model.json")
    assert np.array_equal(gpdt.load("model.json").fitness, [[0, 1], [9, 0]])
    printed = command("compare train.csv --cost 'a:b:<=5=9' --folds 2").out
    assert row_of(printed, "accuracy")[3] == "cost per row"
    assert row_of(printed, "always one class")[4].startswith(f"{(Y == 'no').mean():.3f}")


def test_a_weight_counts_as_rows(command):
    weights = np.arange(len(Y)) % 3
    TABLE.assign(n=weights)[["n", *TABLE]].to_csv("train.csv", index=False)
    printed = command("fit train.csv --method c45 --weight n --folds 2 -o model.json").out
    assert gpdt.load("model.json").tree_ == gpdt.C45Classifier().fit(X, Y, weights).tree_
    share = max(np.average(label == Y, weights=weights) for label in ("yes", "no"))
    assert row_of(printed, "majority class")[1].startswith(f"{share:.1%}")


def test_a_quantity_is_regressed(command):
    table = X[["fare", "sex"]].assign(price=(X["fare"] ** 0.5 + 3 * (X["sex"] == "male")).round(3))
    table = table.drop_duplicates(["fare", "sex"])
    table.to_csv("train.csv", index=False)
    printed = command("compare train.csv --folds 2").out
    rows, prices = table[["fare", "sex"]], table["price"]
    model = gpdt.CompactTreeRegressor(generations=1, population_size=2, teacher=None, random_state=0)
    errors = cross_val_predict(model, rows, prices, cv=KFold(2, shuffle=True, random_state=0)) - prices
    assert row_of(printed, "compact tree")[1].startswith(f"{1 - (errors**2).mean() / prices.var(ddof=0):.3f}")
    assert all(name in printed for name in ("a quantity", "CART", "ridge regression", "random forest"))


@pytest.mark.parametrize("had_a_model", [False, True])
@pytest.mark.parametrize("interrupted_fit", [1, 2])
def test_an_interrupt_replaces_no_model(command, monkeypatch, interrupted_fit, had_a_model):
    fits, fit, path = [], gpdt.GPDTClassifier.fit, Path("model.json")

    def press_ctrl_c(_):
        if len(fits) == interrupted_fit:
            raise KeyboardInterrupt

    def watched(model, *rows, **arguments):
        fits.append(model)
        return fit(model.set_params(control=gpdt.RunControl(callback=press_ctrl_c)), *rows, **arguments)

    monkeypatch.setattr(gpdt.GPDTClassifier, "fit", watched)
    if had_a_model:
        path.write_text("old")
    printed = command("fit train.csv --method gp -o model.json", 130)
    assert len(fits) == interrupted_fit
    assert "rule 1" in printed.out
    assert "Scores" not in printed.out
    assert path.read_text() == "old" if had_a_model else path.exists() == (interrupted_fit > 1)


@pytest.mark.parametrize(
    ("line", "content", "status", "message"),
    [
        ("fit train.csv --target svaed", "", 1, "train.csv: .*'svaed'.* nearest names are 'saved'"),
        ("fit train.csv --target fare --task classify", "", 1, "'fare' has .* values, as a quantity"),
        ("fit train.csv --task regress --method c45", "", 2, "--method c45 is for classes"),
        ("fit train.csv --fitness poisson --cost no:yes=2", "", 2, "leave out --fitness"),
        ("fit train.csv --fitness auc", "", 2, "--fitness must be one of auto, log_loss.*'auc'"),
        ("fit train.csv --cost no:maybe=2", "", 2, "'no:maybe=2' .* labels 'no', 'yes'"),
        ("fit train.csv --cost no:yes=much", "", 2, "'no:yes=much' is not TRUE:PREDICTED=N"),
        ("fit train.csv --min-leaf 2.5", "", 2, "--min-leaf"),
        ("fit train.csv --increasing age --decreasing AGE", "", 2, "'age' cannot be both"),
        ("fit train.csv --increasing sex", "", 1, "--increasing or --decreasing names 'sex'"),
        ("fit train.csv --increasing age --drop age", "", 1, "'age' cannot be constrained"),
        ("fit train.csv --first-split 'port is Oslo'", "", 1, "'port' has no category 'Oslo'"),
        (
            "fit bad.csv --first-split 'c > 1'",
            "a,c,y\n5,1,u\n2,1,v\n7,1,u\n",
            1,
            "'c' is left out .the same in",
        ),
        ("fit train.csv --primitives root", "", 1, "'root'"),
        (
            "fit bad.csv --fitness poisson",
            "a,y\n1,0\n2,-1\n3,4\n",
            1,
            "column 'y' has -1.0 in line 3; 'poisson' takes no",
        ),
        ("edit model.json train.csv --split 0 'age <'", "", 1, "cannot be parsed"),
        ("edit model.json train.csv --prune 999", "", 1, "node must be"),
        ("edit model.json train.csv --prune 1 --prune 2", "", 2, "one edit at a time"),
        ("fit train.csv --drop saved", "", 1, "'saved' is the target"),
        ("fit train.csv --folds 1", "", 2, "--folds"),
        ("fit train.csv --method c45 --max-leaves 4", "", 2, "compact only"),
        ("fit train.csv --report train.csv", "", 1, "uses that file already"),
        ("fit train.csv --report no/page.html", "", 1, "folder no does not exist"),
        ("fit train.csv --encoding klingon", "", 1, "klingon"),
        ("fit absent.csv", "", 2, "absent.csv"),
        ("fit bad.csv", "a,y\n1,p\n2,p\n", 1, "only one class"),
        ("fit bad.csv", "a,y\n1,2024-01-01\n2,2024-01-01\n3,2024-01-02\n", 1, "holds dates"),
        ("fit bad.csv", "a,y\n1,p\nten,q\n3,p\n4,q\n", 1, "line 3, column 'a': 'ten' is not a number"),
        ("fit bad.csv", "a,y\n1,p\ninf,q\n3,p\n", 1, "line 3, column 'a': .*infinite"),
        ("fit bad.csv", "a;y\n1.234;p\n2.345;q\n3.456;p\n", 1, "set --decimal"),
        ("fit bad.csv", "y\np\nq\np\n", 1, "no column to learn from"),
        ("fit bad.csv", "a,y\n" + "".join(f"1,c{n % 1001}\n" for n in range(3000)), 1, "limit is 1,000"),
        (
            "fit bad.csv",
            "a,y\n" + "".join(f"k{n // 3},{n % 2}\n" for n in range(30_003)),
            1,
            "limit of 10,000",
        ),
        ("predict train.csv model.json", "", 1, "train.csv: .*not JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_line_and_harms_no_file(command, line, content, status, message):
    gpdt.save(gpdt.C45Classifier().fit(X, Y), "model.json")
    Path("bad.csv").write_text(content)
    Path("out").write_text("old")
    assert re.fullmatch(f"gpdt: error: .*{message}.*\n", command(f"{line} -o out", status).err)
    assert Path("out").read_text() == "old"


def test_help_has_examples():
    output = subprocess.check_output([sys.executable, "-m", "gpdt", "fit", "--help"], text=True)
    assert "gpdt fit titanic.csv --target Survived" in output


def test_the_commands_in_the_docs_and_the_help_have_valid_flags():
    blocks = [block for page in PAGES for block in BLOCK.findall(page.read_text("utf-8"))]
    texts = [code.replace("\\\n", "") for kind, code in blocks if kind.startswith("sh")]
    texts += [each.help for each in commands.commands.values()]
    lines = re.findall(r"^ *gpdt (\w+) ((?:\"[^\"]*\"|[^|>#\n])*)", "\n".join(texts), re.MULTILINE)
    assert len(lines) > 20
    for name, arguments in lines:
        command = commands.commands[name]
        _, left_over, _ = command.make_parser(click.Context(command)).parse_args(shlex.split(arguments))
        assert not left_over


READING = "--header --no-header --decimal --encoding --sheet --separator --skip --all-rows"
LEARNING = (
    "--target --task --weight --drop --keep --categorical --fitness --cost --max-leaves --max-depth"
    " --min-leaf --features-per-split --features-per-leaf --increasing --decreasing --first-split"
    f" --primitives --folds --seed --jobs {READING}"
)
RELEASED = {
    "fit": f"--method -o --output --report {LEARNING}",
    "compare": LEARNING,
    "predict": f"-o --output {READING}",
    "show": "--format --nodes --dialect --table --sql-output --label",
    "edit": f"--split --prune -o --output --target --weight {READING}",
    "validate": f"--report --target --weight {READING}",
    "stability": f"--resamples --seed --jobs --target --weight {READING}",
}


@pytest.mark.parametrize("name", RELEASED)
def test_no_released_flag_is_lost(name):
    flags = {flag for each in commands.commands[name].params for flag in each.opts + each.secondary_opts}
    assert set(RELEASED[name].split()) <= flags


def test_every_flag_has_help_and_the_docs_name_no_other():
    options = [each for command in commands.commands.values() for each in command.params]
    options = [each for each in options if isinstance(each, click.Option)]
    assert [each.name for each in options if not each.help] == []
    flags = {"--help", *(flag for each in options for flag in each.opts + each.secondary_opts)}
    for page in ("getting-started.md", "command.md", "scores.md"):
        text = (ROOT / "docs" / page).read_text("utf-8")
        assert set(re.findall(r"--[a-z][a-z-]+", text)) <= flags


def test_compare_says_why_a_condition_lacks_its_column(command):
    assert (
        "'age' is left out (dropped" in command("compare train.csv --drop age --first-split 'age < 5'", 1).err
    )
