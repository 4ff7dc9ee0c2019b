"""The pictures show the model's own lines and rows, and no box covers another."""

import base64
import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from samples import ODD_TEXTS, QUICK, odd_table, passengers, random_model

import gpdt

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")
X, Y = passengers()


def figure():
    return FigureCanvasAgg(Figure()).figure


def drawn(axes, name):
    return next(artist for artist in axes.get_children() if artist.get_gid() == name)


def texts(picture):
    return [text.get_text() for text in picture.axes[0].texts]


def assert_is_legible(picture):
    sheet = picture.axes[0]
    boxes = [patch.get_window_extent() for patch in sheet.patches]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(picture.bbox.contains(*corner) for box in boxes for corner in box.corners())
    contents = [text.get_window_extent() for text in sheet.texts if text.get_text() not in ("yes", "no")]
    for content in contents + [axes.get_tightbbox() for axes in picture.axes[1:]]:
        assert any(box.contains(*content.min) and box.contains(*content.max) for box in boxes)


def test_sixteen_leaves_with_long_names_fit_a_page(load):
    table, labels = load("vehicle")
    table = table.add_suffix("_of the silhouette, measured at the first visit")
    model = random_model(table, labels + " with a long name of its own", 2, 4, 0)
    picture = gpdt.plot_tree(model, figure=figure())
    assert (model.get_n_leaves(), len(picture.axes[0].patches)) == (16, 31)
    assert picture.get_figwidth() < 13
    assert_is_legible(picture)


@pytest.mark.parametrize(("n_terms", "layout"), [(1, "tree"), (2, "grid"), (3, "tree"), (5, "grid")])
def test_splits_of_any_width_with_odd_names(n_terms, layout):
    table, labels = odd_table()
    model = random_model(table, labels, n_terms, 2, 1)
    picture = gpdt.plot_splits(model, table, labels, layout=layout, figure=figure())
    picture.canvas.draw()  # a $ taken for mathematics would raise here
    assert len(picture.axes) == 1 + len(model.tree_.splits)
    assert f"<b>$y$ = {ODD_TEXTS[5]}" in [text.get_text() for text in picture.legends[0].texts]
    assert_is_legible(picture)


@pytest.mark.parametrize("n_terms", [2, 3])
def test_each_panel_has_the_splits_rows_line_and_margin(n_terms):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
    labels = random_model(table, np.zeros(80), n_terms, 2, 0).apply(table)
    model = random_model(table, labels, n_terms, 2, 0)  # the same splits, and now every row is right
    panels = gpdt.plot_splits(model, table, labels, figure=figure()).axes[1:]
    for axes, (node, _, scores) in zip(panels, model.tree_.partition(table), strict=True):
        assert axes.get_xlabel() == "abc"[model.tree_.features[node, 0]]
        (x0, y0), (x1, y1) = drawn(axes, "split").get_xydata()

        def right_of_line(points, x0=x0, y0=y0, slope=(x1 - x0) / (y1 - y0)):
            return np.sort(points[:, 0] - x0 - slope * (points[:, 1] - y0))

        assert right_of_line(drawn(axes, "rows").get_offsets().data) == pytest.approx(np.sort(scores))
        band = right_of_line(drawn(axes, "margin").get_paths()[0].vertices)
        assert band[[0, -1]] == pytest.approx([scores[scores <= 0].max(), scores[scores > 0].min()])


def test_a_large_tree_is_folded_and_a_single_leaf_is_drawn():
    model = gpdt.PrunedTreeClassifier(pruning=None).fit(X, Y)
    captions = "\n".join(texts(gpdt.plot_tree(model, max_leaves=4, figure=figure())))
    folded = sum(map(int, re.findall(r"(\d+) more rules", captions)))
    assert folded > 0
    assert folded + captions.count("pure") == model.get_n_leaves()
    same = ["always"] * len(X)
    assert "always" in texts(gpdt.plot_splits(gpdt.C45Classifier().fit(X, same), X, same, figure=figure()))


def test_splits_that_no_given_row_reaches():
    model = random_model(X, Y, 2, 2, 0)
    assert "0 rows" in texts(gpdt.plot_splits(model, X[:1], Y[:1], figure=figure()))
    with pytest.raises(ValueError, match="'maybe', which the model never saw"):
        gpdt.plot_splits(model, X[:1], ["maybe"])


def test_curves_show_the_numbers_that_they_are_given():
    model = QUICK["gp"]().fit(X, Y)
    fitness, size = gpdt.plot_evolution(model, figure=figure()).axes
    assert fitness.lines[0].get_ydata().tolist() == model.logbook_.select("best")
    assert size.lines[1].get_ydata().tolist() == model.logbook_.select("mean_size")
    with pytest.raises(ValueError, match="not evolved"):
        gpdt.plot_evolution(gpdt.C45Classifier().fit(X, Y))
    curve = gpdt.size_curve(QUICK["compact"]().fit(X, Y), X, Y, cv="prefit")
    (axes,) = gpdt.plot_size_curve(curve, figure=figure()).axes
    assert np.array_equal(axes.lines[0].get_xydata(), curve[["leaves", "accuracy"]])


def test_a_notebook_shows_a_fitted_tree_as_a_picture():
    table = pd.DataFrame({"a": [1, 2, 3, 4]})
    model = gpdt.C45Classifier()
    assert "<img" not in model._repr_mimebundle_()["text/html"]
    bundle = model.fit(table, [ODD_TEXTS[7]] * 2 + ["<b>bold</b>"] * 2)._repr_mimebundle_()
    assert bundle["text/html"] == model._repr_html_()
    svg = ElementTree.fromstring(base64.b64decode(re.search('base64,(.*?)"', bundle["text/html"])[1]))
    assert {"a <= 2.5", "=1+1", "<b>bold</b>"} <= {text.text for text in svg.iterfind(".//{*}text")}
    with sklearn.config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": "C45Classifier()"}
