"""A formula means what it does in R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import people

import riata

F = people()
B, C, HIGH = F.g == "b", F.g == "c", F.h == "high"
DESIGNS = {
    ". - z - k - g - h": {"x": F.x, "flag[T.True]": F.flag},
    "x * h": {"x": F.x, "h[T.high]": HIGH, "x:h[T.high]": F.x * HIGH},
    "h:x": {"h[low]:x": F.x * ~HIGH, "h[high]:x": F.x * HIGH},
    "g + h - 1": {"g[a]": F.g == "a", "g[b]": B, "g[c]": C, "h[T.high]": HIGH},
    "0 + x": {"x": F.x},
    "(x + z)^2": {"x": F.x, "z": F.z, "x:z": F.x * F.z},
    "h / g": {
        "h[T.high]": HIGH,
        "h[low]:g[T.b]": ~HIGH & B,
        "h[high]:g[T.b]": HIGH & B,
        "h[low]:g[T.c]": ~HIGH & C,
        "h[high]:g[T.c]": HIGH & C,
    },
    "I(k^2) + I(2 * (x + 1)^2 + 1)": {
        "I(k^2)": F.k**2,
        "I(2 * (x + 1)^2 + 1)": 2 * (F.x + 1) ** 2 + 1,
    },
    "I(k^40) + I(k^-1)": {"I(k^40)": F.k**40.0, "I(k^(-1))": 1 / F.k},
    "I(flag + (x > 3))": {"I(flag + (x > 3))": 1 * F.flag + (F.x > 3)},
    "log(x) + log(k, 2) + np.sqrt(x)": {
        "log(x)": np.log(F.x),
        "log(k, 2)": np.log2(F.k),
        "np.sqrt(x)": F.x**0.5,
    },
    "as.factor(k)": {f"factor(k)[T.{k}]": F.k == k for k in (2, 3, 4)},
    "relevel(g, ref='c')": {"relevel(g, ref='c')[T.a]": F.g == "a", "relevel(g, ref='c')[T.b]": B},
    "factor(g, levels=c('b', 'a', 'c'))": {
        "factor(g, levels=c('b', 'a', 'c'))[T.a]": F.g == "a",
        "factor(g, levels=c('b', 'a', 'c'))[T.c]": C,
    },
    "cut(k, 3)": {"cut(k, 3)[T.(2,3]]": F.k == 3, "cut(k, 3)[T.(3,4]]": F.k == 4},
    "cut(k, c(0, 2, Inf), right=FALSE)": {"cut(k, c(0, 2, Inf), right=FALSE)[T.[2,inf)]": F.k >= 2},
    "scale(x)": {"scale(x)": (F.x - F.x.mean()) / F.x.std()},
    "I(x - mean(x)) + I(z / z.max())": {
        "I(x - mean(x))": F.x - F.x.mean(),
        "I(z / z.max())": F.z / F.z.max(),
    },
    "poly(x, 2, raw=TRUE)": {"poly(x, 2, raw=TRUE)[1]": F.x, "poly(x, 2, raw=TRUE)[2]": F.x**2},
}


def design(fit, frame):
    return fit._predictor.encoding.transform(frame, "error")[0]


@pytest.mark.parametrize("right", DESIGNS)
def test_columns_and_their_names(lib, right):
    fit = riata.fit_glm(f"y ~ {right}", lib(F))
    assert fit.feature_names == list(DESIGNS[right])
    assert_allclose(design(fit, lib(F)), np.column_stack(list(DESIGNS[right].values())))
    assert (fit.intercept == 0) == (right in ("g + h - 1", "0 + x"))


@pytest.mark.parametrize(
    "right",
    [
        *DESIGNS,
        "poly(x, 3) * g",
        "bs(x, df=5)",
        "cr(x, df=4)",
        "cut(x, quantile(x, [0, .5, 1]) + [-1, 0, 0])",
    ],
)
def test_one_row_alone_predicts_as_it_does_in_a_batch(lib, right):
    fit = riata.fit_glm(f"y ~ {right}", lib(F))
    alone = [fit.predict(lib(F[row : row + 1]))[0] for row in range(6)]
    assert_allclose(alone, fit.predict(lib(F))[:6])
    assert_allclose(fit.predict(F.iloc[4].to_dict()), alone[4])
    assert fit.predict(F[:0]).shape == (0,)


def test_poly_is_orthonormal():
    columns = design(riata.fit_glm("y ~ poly(x, 3)", F), F)
    assert_allclose(columns.T @ columns, np.eye(3), atol=1e-12)
    assert_allclose(columns[:, 0], (F.x - F.x.mean()) / np.linalg.norm(F.x - F.x.mean()))


def test_responses(lib):
    logged = riata.fit_glm("log(y) ~ .", lib(F[["y", "x"]]))
    assert_allclose(logged.coef, riata.fit_glm(F.x, np.log(F.y)).coef)
    assert_allclose(riata.fit_glm("y / k ~ x", lib(F)).coef, riata.fit_glm(F.x, F.y / F.k).coef)
    counts = F[["x", "k"]].assign(rest=5 - F.k)
    expected = riata.fit_glm(F.x, counts[["k", "rest"]], family="binomial").coef
    for formula in ("cbind(k, rest) ~ .", "k + rest ~ .", "cbind(k, 5 - k) ~ x"):
        assert_allclose(riata.fit_glm(formula, lib(counts), family="binomial").coef, expected)


def test_an_offset_is_read_again_at_prediction(lib):
    fit = riata.fit_glm("y ~ z + offset(log(x))", lib(F))
    expected = riata.fit_glm(F.z, F.y - np.log(F.x)).predict(F.z) + np.log(F.x)
    assert_allclose(fit.predict(lib(F)), expected)
    with pytest.raises(ValueError, match="offset is already in the formula"):
        fit.predict(lib(F), offset=np.log(F.x))


def test_the_callers_variables_come_last_and_are_frozen():
    log = factor = x = None  # noqa: F841
    degree, twice = 2, lambda values: 2 * values  # noqa: F841
    fit = riata.fit_glm("y ~ log(x) + factor(k) + I(twice(z)^degree)", F)
    degree = 3  # noqa: F841
    assert_allclose(design(fit, F)[:, [0, -1]], np.c_[np.log(F.x), 4 * F.z**2])


def test_columns_may_share_a_name_with_a_function_or_hold_dots():
    frame = F.rename(columns={"x": "log", "z": "Sepal.Length", "k": "x y"})
    fit = riata.fit_glm("y ~ log(log) + exp(Sepal.Length) + I(`x y`^2)", frame)
    assert fit.feature_names == ["log(log)", "exp(Sepal.Length)", "I(`x y`^2)"]
    assert fit.test("I(`x y` ** 2)").df == 1


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "must have the form"),
        ("~ x", "no response"),
        ("y ~ x +", "cannot read"),
        ("y ~ x | z", "one part on each side"),
        ("y ~ xx", "'xx' is neither a column nor a known name"),
        ("y ~ . - xx", "'xx' is neither a column nor a known name"),
        ("y ~ `x x`", "lacks the column.* 'x x'"),
        ("y ~ y + x", "response among its predictors"),
        ("y ~ log(z)", r"'log\(z\)' is not finite: row \d+"),
        ("y ~ log(g)", r"cannot evaluate 'log\(g\)'"),
        ("y ~ np.cumsum(x)", "depends on the other rows"),
        ("y ~ cut(x, c(2, 3))", "outside the breaks"),
        ("y ~ x:offset(z)", "offset cannot be part of an interaction"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(ValueError, match=message):
        riata.fit_path(formula, F)


def test_a_value_outside_a_cut_is_an_unseen_level():
    with pytest.raises(ValueError, match=r"'cut\(x, 5\)' has the level '9, outside the breaks'"):
        riata.fit_glm("y ~ cut(x, 5)", F).predict(pd.DataFrame({"x": [2, 9]}))


def test_a_third_argument_is_never_taken_for_an_output():
    frame = people()
    expected = riata.fit_glm(frame[["x", "z", "k"]].max(axis=1), frame.y)
    assert_allclose(riata.fit_glm("y ~ pmax(x, z, k)", frame).coef, expected.coef)
    with pytest.raises(ValueError, match="sqrt takes 1 argument"):
        riata.fit_glm("y ~ sqrt(x, k)", frame)


def test_a_spline_goes_on_past_the_training_range():
    frame = people()
    cubic, spline = (riata.fit_glm(f"y ~ {t}", frame) for t in ("poly(x, 3)", "bs(x, df=3)"))
    assert_allclose(spline.predict({"x": [0, 9]}), cubic.predict({"x": [0, 9]}))
