"""The `gpdt` command, as an analyst uses it."""

import csv
import io
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import QUICK, GivenTree, odd_table, passengers
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import gpdt
from gpdt.cli import learning
from gpdt.cli.main import run

X, Y = passengers()
TABLE = X.assign(saved=Y)
C45 = "--method c45 --folds 0"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds train.csv, and returns what it printed to each stream."""
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("train.csv", index=False)

    def command(line, status=0):
        actual = run(line.split())
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return command


@pytest.fixture
def predict(command):
    """Predicts for the text of a file, by model.json, and returns the cells as they were written."""

    def predict(text, flags=""):
        Path("new.csv").write_text(text, encoding="utf-8")
        printed = command(f"predict model.json new.csv {flags}")
        return pd.read_csv(io.StringIO(printed.out), dtype="str", keep_default_na=False), printed.err

    return predict


@pytest.fixture
def model(command):
    gpdt.save(model := gpdt.C45Classifier().fit(X, Y), "model.json")
    assert model.feature_importances_.all()
    return model


@pytest.fixture
def quickly(monkeypatch):
    """The estimators that the command chooses, with short searches."""
    short = {type(make()): make().get_params() for make in QUICK.values()}
    choose = learning.Settings.estimator

    def choose_and_shorten(*arguments, **options):
        estimator = choose(*arguments, **options)
        return estimator.set_params(**{k: v for k, v in short[type(estimator)].items() if k != "max_leaves"})

    monkeypatch.setattr(learning.Settings, "estimator", choose_and_shorten)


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


def test_the_accuracy_is_of_unseen_rows(command):
    folds = StratifiedKFold(3, shuffle=True, random_state=7)
    accuracy = np.mean(cross_val_predict(gpdt.C45Classifier(), X, Y, cv=folds) == Y)
    printed = command("fit train.csv --method c45 --folds 3 --seed 7").out
    assert re.search(f"C4.5 tree +{accuracy:.1%}", printed)
    assert re.search(f"majority class +{Y.value_counts().max() / len(Y):.1%}", printed)


def test_a_row_number_that_gives_the_label_away(command):
    TABLE.sort_values("saved", ignore_index=True).to_csv("train.csv")
    assert "'column1' gives the label away" in command(f"fit train.csv {C45}").err
    printed = command(f"fit train.csv {C45} --keep column1")
    assert "--drop it" in printed.err
    assert "if column1 <=" in printed.out


@pytest.mark.parametrize(
    ("name", "values", "verdict"),
    [
        ("years", np.random.default_rng(0).permutation(60) + 18, "number"),
        ("years", np.arange(60) + 18, "number"),
        ("line", np.arange(60) + 1, "a row number"),
        ("line", np.arange(60) + 5001, "a row number"),
        ("room number", np.arange(60) % 40, "number"),
        *(
            (name, np.arange(60) * 37 % 101, "an id")
            for name in ("Invoice No.", "OrderNo", "Kundennr", "ticket_number", "uuid")
        ),
    ],
    ids=lambda value: str(value)[:14],
)
def test_ids_are_told_from_quantities_though_a_row_has_no_label(command, name, values, verdict):
    TABLE[:60].assign(saved=Y.mask(Y.index == 30), **{name: values}).to_csv("train.csv", index=False)
    assert re.search(f"{name} +{verdict}", command(f"fit train.csv {C45} --target saved").out)


@pytest.mark.parametrize("labels", [("yes", "no"), ("Y", "N")])
def test_labels_that_differ_in_case_or_spaces_are_one_class(command, labels):
    clean = Y.map(dict(zip(("yes", "no"), labels, strict=True)))
    messy = clean.mask(Y.index % 5 == 0, clean.str.swapcase()).mask(Y.index % 7 == 0, clean + " ")
    X.assign(saved=messy).to_csv("train.csv", index=False)
    assert "varies in spelling" in command(f"fit train.csv {C45} -o model.json").err
    assert gpdt.load("model.json").tree_ == gpdt.C45Classifier().fit(X, clean).tree_


def test_the_default_method_is_compact_and_compare_has_all(command, quickly):
    command("fit train.csv --folds 0 --max-leaves 3 -o model.json")
    model = gpdt.load("model.json")
    assert (type(model), model.max_leaves) == (gpdt.CompactTreeClassifier, 3)
    compared = re.findall(r"  (\S.*?)  +([\d.]+%) ±", command("compare train.csv --folds 2").out)
    assert [name.split()[0] for name, _ in compared] == (
        ["compact", "GP", "R-tree", "C4.5", "CART,", "logistic", "random", "majority"]
    )
    assert dict(compared)["C4.5 tree"] in command("fit train.csv --folds 2 --method c45").out


@pytest.mark.parametrize("interrupted_fit", [1, 2])
def test_an_interrupted_search_is_never_passed_off_as_whole(command, quickly, monkeypatch, interrupted_fit):
    fits, fit = [], gpdt.GPDTClassifier.fit

    def press_ctrl_c(_):
        if len(fits) == interrupted_fit:
            raise KeyboardInterrupt

    def watched(model, *rows):
        fits.append(model)
        return fit(model.set_params(control=gpdt.RunControl(callback=press_ctrl_c)), *rows)

    monkeypatch.setattr(gpdt.GPDTClassifier, "fit", watched)
    printed = command("fit train.csv --method gp -o model.json", 130)
    assert len(fits) == interrupted_fit
    assert "rule 1" in printed.out
    assert "Accuracy" not in printed.out
    assert Path("model.json").exists() == (interrupted_fit > 1)


def test_predict_matches_columns_by_name(model, predict):
    rows = X[X.columns[::-1]].rename(columns=str.upper).assign(prediction="mine", zip="007")
    written, _ = predict("Passengers, second batch\n\n" + rows.to_csv(index=False, sep=";", decimal=","))
    assert list(written) == [
        *rows,
        "prediction (2)",
        "probability_no",
        "probability_yes",
        "rule",
        "conditions",
    ]
    assert written["prediction (2)"].tolist() == model.predict(X).tolist()
    assert written["probability_yes"].map(float).tolist() == model.predict_proba(X)[:, 1].tolist()
    assert written["rule"].map(int).tolist() == np.cumsum(model.tree_.is_leaf)[model.apply(X)].tolist()
    assert set(written["zip"]) == {"007"}


@pytest.mark.parametrize(
    ("line", "row", "warning"),
    [
        ("30,12.5,male,Cork,True", [30, 12.5, "male", "Cork", True], ""),
        ("30.0,1.25e1, MALE ,cork,TRUE", [30, 12.5, "male", "Cork", True], ""),
        ("?,12,Female,NA,0", [None, 12, "female", None, False], ""),
        (",,male,,", [None, None, "male", None, None], "'fare' is empty in 1"),
        ("30,12,7,Oslo,no", [30, 12, "7", "Oslo", False], "unseen in training, such as 'Oslo'"),
    ],
)
def test_one_row_is_read_as_in_training(model, predict, line, row, warning):
    written, warnings = predict(f"age,fare,sex,port,crew\n{line}\n")
    expected = model.predict_proba(pd.DataFrame([row], columns=X.columns))
    assert written["probability_yes"].map(float).tolist() == [expected[0, 1]]
    assert warning in warnings if warning else not warnings


@pytest.fixture
def by_age(command):
    """A model that reads only the age."""
    table = pd.DataFrame({"age": [10, 20, 40, 50], "fee": [1, 2, 1, 2]})
    gpdt.save(gpdt.C45Classifier().fit(table, list("aabb")), "model.json")


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("age\n30,5\n", "b"),
        ("age\n30,5\n29,5\n7\n", "baa"),
        ("name,age,fee,town\nAl,45,1,Bern\nBo,5,2,Chur\nCy,,,\n", "baa"),
        ("name,age,fee\nAl,45,1\nBo,5,2\n\nAnna Maria de Souza,,\n", "baa"),
        ("name,age,fee\nAl,45,1\nBo,5,2\nMax,31,\n", "bab"),
        ("name,age\nAl,45\nBo,5\nSuma,31\n", "bab"),
        ("age,fee\n-,-\n45,1\n", "ab"),
        ("age,fee\nunknown,unknown\n45,1\n50,2\n", "abb"),
        ("age,fee,town\n,low,\n45,1,Bern\n50,2,Chur\n", "abb"),
        ("age,fee\nyears,EUR\n45,1\n5,2\nTotal,3\nSource: Office, 2024\n", "ba"),
        ("age,fee\n---,---\n45,1\n", "b"),
    ],
)
def test_every_row_gets_an_answer(by_age, predict, text, answers):
    assert "".join(predict(text)[0]["prediction"]) == answers


def test_one_column_of_text_keeps_its_spaces_and_commas(command, predict):
    towns = ["New York", "Washington, DC"]
    gpdt.save(gpdt.C45Classifier().fit(pd.DataFrame({"town": towns * 3}), list("ab" * 3)), "model.json")
    assert predict("town\nNew York\nNew York\n")[0]["town"].tolist() == ["New York"] * 2
    assert predict("town\nWashington, DC\n")[0]["prediction"].tolist() == ["b"]


def test_percentages_mean_the_same_in_a_workbook_and_its_csv(command, predict):
    pd.DataFrame({"rate": [0.05, 0.1, 0.3, 0.4], "y": list("aabb")}).to_excel("train.xlsx", index=False)
    command(f"fit train.xlsx {C45} -o model.json")
    assert predict("rate\n12%\n35%\n")[0]["prediction"].tolist() == ["a", "b"]
    assert "with the % sign" in predict("rate\n12\n35\n")[1]
    Path("train.csv").write_text("rate,y\n5,a\n10,a\n30,b\n40,b\n")
    command(f"fit train.csv {C45} -o model.json")
    assert "no % signs then" in predict("rate\n12%\n35%\n")[1]


def test_na_stays_a_code_in_a_single_row(command, predict):
    Path("train.csv").write_text("land,y\n" + "DE,a\nNA,b\n,c\n" * 3)
    command(f"fit train.csv {C45} -o model.json")
    assert predict("land,n\nNA,1\n,2\n")[0]["prediction"].tolist() == ["b", "c"]


def test_columns_labelled_by_numbers_are_found_in_a_file(command, predict):
    table = pd.DataFrame({7: [1, 2, 8, 9], 3: [7, 1, 7, 1]})
    gpdt.save(gpdt.C45Classifier().fit(table, list("aabb")), "model.json")
    for text in ("3,7\n9,1\n1,9\n", "1,7\n9,1\n"):
        assert predict(text)[0]["prediction"].tolist() == ["a", "b"]


@pytest.mark.parametrize("codes", [["1", "2", "3"], ["1", "2", "3+"], ["01", "02", "NA1"]])
def test_codes_are_found_however_they_are_typed(command, predict, codes):
    table = pd.DataFrame({"code": codes * 9, "unused": [5, 6, 7] * 6 + [7, 5, 6] * 3, "y": list("abc") * 9})
    table.to_csv("train.csv", index=False)
    command(f"fit train.csv {C45} --categorical code -o model.json")
    assert predict("code\n2.0\n1\n")[0]["prediction"].tolist() == ["b", "a"]
    assert predict("code;unused\n2.0;0,5\n1,0;0,5\n")[0]["prediction"].tolist() == ["b", "a"]
    pd.DataFrame({"code": [2.0, 1.0]}).to_parquet("new.parquet")
    assert re.findall(",([abc]),", command("predict model.json new.parquet").out) == ["b", "a"]


def test_files_without_a_header_keep_their_places(command, predict):
    TABLE[["saved", "age", "fare", "sex"]].to_csv("train.csv", index=False, header=False)
    command(f"fit train.csv {C45} --target column1 -o model.json")
    row = pd.DataFrame({"column2": [None], "column3": [90.0], "column4": ["male"]})
    expected = gpdt.load("model.json").predict_proba(row)[:, 1].tolist()
    for text in ("no,,90,male\n", ",,90,male\n", ",90,male\n", row.to_csv(index=False)):
        assert predict(text)[0]["probability_yes"].map(float).tolist() == expected


def test_the_users_cells_come_back_unchanged_but_never_as_formulas(command):
    gpdt.save(
        gpdt.C45Classifier().fit(pd.DataFrame({"=a": [1, 2, 8, 9]}), ["@x", "@x", "y", "y"]), "model.json"
    )
    kept = ["0012", "1.50", "-3", "+44 20 7946", "NA", "", "Zoë", 'say "hi", twice\nor so', "1" * 20, "-"]
    formulas = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "\t=1"]
    pd.DataFrame({"=a": 1, "note": kept + formulas}).to_csv("new.csv", index=False)
    command("predict model.json new.csv -o out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert [row[1] for row in rows] == kept + ["'" + formula for formula in formulas]
    assert (header[0], rows[0][2], rows[0][-1]) == ("'=a", "'@x", "'=a <= 5")


def test_the_conditions_drop_idle_bounds_and_bracket_an_or(command, predict):
    def make(_):
        leaves = [gpdt.Tree.leaf(label, 2) for label in (0, 1)]
        narrower = gpdt.Tree.split([(0, 1.0)], -0.25, *leaves)
        wider = gpdt.Tree.split([(0, 1.0)], -0.55, narrower, leaves[1])
        return gpdt.Tree.split([(0, 1.0), (1, 2.0)], -2.85, wider, leaves[1])

    table = pd.DataFrame({"n": [*range(11)] * 2, "kind": ["a"] * 11 + ["b"] * 11})
    model = gpdt.C45Classifier().fit(table, [0, 1] * 11)
    model.tree_ = GivenTree(make).fit(table, [0, 1] * 11).tree_
    gpdt.save(model, "model.json")
    assert predict("n,kind\n1,a\n")[0]["conditions"][0] == "(kind is b or n <= 8.5); n <= 2.5"


def test_a_workbooks_numbers_come_back_as_they_were(command, model):
    X.head(2).assign(fare=[7.925, 8]).to_excel("new.xlsx", index=False)
    command("predict model.json new.xlsx -o out.tsv")
    assert pd.read_csv("out.tsv", sep="\t", dtype="str")["fare"].tolist() == ["7.925", "8"]


def test_show_prints_each_export(command, model):
    exports = {"dot": gpdt.export_graphviz, "python": gpdt.export_python, "sql": gpdt.export_sql}
    assert command("show model.json").out == gpdt.export_text(model)
    for form, export in exports.items():
        assert command(f"show model.json --format {form}").out.strip() == export(model).strip()


@pytest.mark.parametrize(
    ("line", "content", "status", "message"),
    [
        ("fit train.csv --target svaed", "", 1, "train.csv: .*'svaed'.* nearest names are 'saved'"),
        ("fit train.csv --target fare", "", 1, "'fare' has .* values, as a quantity"),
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
        ("predict model.json bad.csv", "age,fair,sex,port,crew\n1,2,male,Cork,0\n", 1, "'fare'.*'fair'"),
        ("predict model.json bad.csv", "age,fare,sex,port,crew\n1,low,male,Cork,0\n", 1, "line 2.*'fare'"),
        (
            "predict model.json bad.csv",
            "sex,age,fare,port,crew\nmale,1,2,Cork,0\nfemale\n",
            1,
            "line 3 has 1",
        ),
        ("predict train.csv model.json", "", 1, "train.csv: .*not JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_line_and_harms_no_file(command, model, line, content, status, message):
    Path("bad.csv").write_text(content)
    Path("out").write_text("old")
    assert re.fullmatch(f"gpdt: error: .*{message}.*\n", command(f"{line} -o out", status).err)
    assert Path("out").read_text() == "old"


def test_help_has_examples():
    output = subprocess.check_output([sys.executable, "-m", "gpdt", "fit", "--help"], text=True)
    assert "gpdt fit titanic.csv --target Survived" in output


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def numbers_in(html, table):
    """Those that fill a cell of the table's body."""
    body = re.search(f'id="{table}".*?<tbody>(.*?)</table>', html, re.DOTALL)[1]
    return [int(cell) for cell in re.findall(r">(\d+)</td>", body)]


def test_the_report_is_whole_and_its_figures_agree(command, quickly):
    printed = command("fit train.csv --folds 2 --max-leaves 4 --report report.html").out
    html = Path("report.html").read_text(encoding="utf-8")
    page = Page(html)
    assert page.tags.count("img") == 4  # the tree, the splits, accuracy against leaves, the generations
    assert all(link.startswith("data:") for link in page.links)
    assert {"random forest", "majority class", "What matters most"} <= set(page.texts)
    confusion = np.reshape(numbers_in(html, "confusion"), (2, 2))
    assert confusion.sum(axis=1).tolist() == Y.value_counts().sort_index().tolist()
    accuracy = f"{np.trace(confusion) / len(Y):.1%}"
    assert accuracy in page.texts
    assert re.search(f"compact tree +{accuracy}", printed)
    assert sum(numbers_in(html, "rules")[1::2]) == len(Y)


def test_odd_names_stay_text_in_the_report(command):
    table, labels = odd_table()
    table.assign(**{"<script>y": labels}).to_csv("train.csv", index=False)
    command("fit train.csv --method c45 --folds 2 --drop $x_1^{$&100% --report report.html")
    page = Page(Path("report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert {"Predicting <script>y", "<script>alert(1)</script>", "{braces} &amp; [more]"} <= set(page.texts)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_every_picture_of_the_report(command, tmp_path):
    TABLE[["sex", "crew", "saved"]].to_csv("train.csv", index=False)
    command(f"fit train.csv {C45} --report report.html")
    probe = (
        "<script>onload = () => document.title = [...document.images].map(i => i.naturalWidth > 0)</script>"
    )
    with Path("report.html").open("a") as file:
        file.write(probe)
    flags = "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --dump-dom"
    browser = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*browser, (tmp_path / "report.html").as_uri()], capture_output=True, timeout=120)
    assert b"<title>true,true</title>" in dom.stdout
    assert b"was not cross-validated" in dom.stdout
