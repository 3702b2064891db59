from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from problems import AWKWARD_NAMES, simulate

import riata


@pytest.fixture(scope="module")
def cv():
    X, y = simulate(0, 400, 100)
    names = [*AWKWARD_NAMES, r"$\broken$", *(f"column {j}" for j in range(91))]
    return riata.cv_path(pd.DataFrame(X, columns=names), y)


def assert_legible(ax, texts):
    ax.figure.canvas.draw()
    boxes = [Text.get_window_extent(text) for text in texts]
    assert not any(a.padded(-0.5).overlaps(b.padded(-0.5)) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(text.get_parse_math() for text in texts)


@pytest.mark.parametrize("against", ["lambda", "norm", "share", "deviance"])
def test_paths_are_drawn_against_each_axis_with_labels_apart(cv, against):
    path = cv.path
    ax = path.plot(against=against, labels=100)
    norms = np.abs(path.coefs).sum(axis=1)
    expected = {
        "lambda": np.log(path.lambdas),
        "norm": norms,
        "share": norms / np.abs(path.at(0).coef).sum(),
        "deviance": path.dev_ratio,
    }
    largest = np.abs(path.coefs[-1]).argmax()
    assert_allclose(ax.lines[0].get_xydata(), np.c_[expected[against], path.coefs[:, largest]])
    assert len(ax.texts) > 15
    assert_legible(ax, ax.texts)
    counts = [int(label.get_text()) for label in ax.child_axes[0].get_xticklabels()]
    assert (min(counts), max(counts)) == (0, path.df[-1])


def test_the_curve_has_error_bars_and_both_marks(cv):
    _, given = plt.subplots()
    assert cv.plot(given) is given
    points, _, (bars,) = given.containers[0]
    assert_allclose(points.get_ydata(), cv.mean)
    assert_allclose([np.ptp(segment[:, 1]) for segment in bars.get_segments()], 2 * cv.se)
    marks = [line.get_xdata()[0] for line in given.lines[-2:]]
    assert_allclose(marks, np.log([cv.lambda_min, cv.lambda_1se]))


def test_a_hundred_coefficients_are_sorted_and_legible(cv):
    model = cv.at(0)
    ax = model.plot()
    assert_allclose([bar.get_width() for bar in ax.containers[0]], np.sort(model.coef))
    assert_legible(ax, ax.get_yticklabels())
    assert ax.get_yticklabels()[0].get_fontsize() >= 7


def test_models_side_by_side(cv):
    ax = riata.plot_coefficients({"_all $\\x$": cv.at(0), "1se": cv.at("1se")}, top=20)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_all $\\x$", "1se"]
    assert_legible(ax, ax.get_yticklabels())
    coefs = cv.at("1se").to_frame().coef[[label.get_text() for label in ax.get_yticklabels()]]
    assert_allclose([bar.get_width() for bar in ax.containers[1]], coefs)


def test_empty_fits_can_be_drawn(d):
    cv = riata.cv_path(d.X, d.y, lambdas=[100])
    for ax in (cv.plot(), cv.path.plot(), cv.at("min").plot()):
        ax.figure.canvas.draw()
        assert not ax.texts


def test_criteria_against_size_and_the_grid_of_columns(d):
    frame = pd.DataFrame(d.X, columns=AWKWARD_NAMES)
    searches = [
        riata.best_subsets(frame, d.y, method=m, folds=5) for m in ("forward", "exhaustive")
    ]
    for criterion, values in [("bic", "bic"), ("adj_r2", "adj_r2"), ("cv", "cv_mean")]:
        ax = riata.plot_subsets(searches, criterion=criterion)
        assert_allclose(ax.lines[0].get_xydata(), np.c_[1:9, getattr(searches[0], values)])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["forward", "exhaustive"]
    ax = searches[1].plot_which()
    order = [AWKWARD_NAMES.index(label.get_text()) for label in ax.get_yticklabels()]
    assert (ax.collections[0].get_array() == searches[1].which[:, order].T).all()
    assert_legible(ax, ax.get_yticklabels())
