"""Forced controls, and what may be a control. R's answers without them are in test_rigorous.py."""

import itertools
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.linear_model import LassoLars

import riata

METHODS = ["double selection", "partialling out"]


def panel(r, sizes, p=20):
    """[treatment, controls, unit dummies] and y, whose effect is 1. Most variation is by unit."""
    unit = np.repeat(np.arange(len(sizes)), sizes)
    within = r.standard_normal((len(unit), p))
    levels = 3 * r.standard_normal((len(sizes), p + 2))[unit]
    dose = levels[:, 0] + within[:, 0] + r.standard_normal(len(unit))
    y = dose + levels[:, 1] + within[:, 0] + within[:, 1] + r.standard_normal(len(unit))
    return np.c_[dose, within + levels[:, 2:], np.eye(len(sizes))[unit, 1:]], y


def selected_by_hand(X, y, room, n_forced, homoscedastic):
    """The iterated post-lasso on columns from which the forced ones have been projected out."""
    n, p = X.shape
    level = 1.1 * stats.norm.isf(0.1 / np.log(n) / (2 * p)) / np.sqrt(n)
    columns = np.argsort(-np.abs(y @ X) / X.std(axis=0))[:5]
    for turn in range(15):
        errors = y - X[:, columns] @ np.linalg.lstsq(X[:, columns], y, None)[0]
        loadings = np.sqrt((errors**2 / np.maximum(room, 1e-8)) @ X**2 / n)
        if homoscedastic:
            loadings = X.std(axis=0) * errors.std(ddof=1 + n_forced)
        fit = LassoLars(level / (1 if turn else 2), fit_intercept=False).fit(X / loadings, y)
        columns = np.flatnonzero(np.abs(fit.coef_) > 1e-9)
    return columns


@pytest.mark.parametrize("homoscedastic", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_selection_sees_only_what_the_forced_columns_leave(seed, homoscedastic, store):
    r = np.random.default_rng(seed)
    X, y = panel(r, r.integers(1, 7, 60), p=80)
    y += X[:, 3:43] @ r.uniform(0, 0.4, 40)  # Many are near the threshold.
    periods = np.eye(4)[r.integers(0, 4, len(y))]
    X = store(np.c_[X, periods, 100 + r.standard_normal(len(y))])
    effect = riata.lasso_effect(X, y, 0, force=range(81, 145), homoscedastic=homoscedastic)

    X = np.asarray(X.toarray() if sparse.issparse(X) else X, float)
    forced = np.c_[np.ones(len(y)), X[:, 81:]]
    leaves = np.eye(len(y)) - forced @ np.linalg.pinv(forced, 1e-10)
    sets = [
        selected_by_hand(leaves @ X[:, 1:81], leaves @ v, leaves.diagonal(), 63, homoscedastic)
        for v in (y, X[:, 0])
    ]
    controls = np.r_[1 + np.union1d(*sets), 81:145]
    assert effect.selected == [f"x{j}" for j in controls]
    plain = np.linalg.lstsq(np.c_[X[:, 0], np.ones(len(y)), X[:, controls]], y, None)[0]
    assert_allclose(effect.estimate, plain[0], rtol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_the_interval_covers_with_fixed_effects(method):
    r, scores = np.random.default_rng(0), []
    for _ in range(80):
        effect = riata.lasso_effect(
            *panel(r, [2] * 150, p=8), 0, force=range(9, 158), method=method
        )
        scores.append((effect.estimate - 1) / effect.std_error)
    assert abs(np.mean(scores)) < 0.35
    assert 0.8 < np.std(scores) < 1.2


def test_the_forced_columns_degrees_of_freedom_count():
    X, y = panel(np.random.default_rng(0), [2] * 50, p=2)
    design = np.c_[X, np.ones(100)]
    weights = np.linalg.pinv(design)[0]
    errors = y - design @ np.linalg.lstsq(design, y, None)[0]
    expected = [
        np.linalg.norm(weights * errors) * np.sqrt(100 / 48),  # As in hdm, without the intercept.
        np.linalg.norm(weights) * np.linalg.norm(errors) / np.sqrt(47),
    ]
    for method, std_error in zip(METHODS, expected, strict=True):
        effect = riata.lasso_effect(X, y, 0, force=range(1, 52), method=method)
        assert_allclose(effect.estimate, weights @ y, rtol=1e-9)
        assert_allclose(effect.std_error, std_error, rtol=0.005 if "double" in method else 1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
def test_what_the_forced_columns_span_changes_nothing(method, layout):
    r = np.random.default_rng(1)
    X, y = panel(r, [3] * 40)
    plain = riata.lasso_effect(X, y, 0, force=range(21, 60), method=method)
    by_unit = X[:, 21:] @ r.standard_normal((39, 221))
    X[:, :21] += 1e3 * by_unit[:, :21]
    more = layout(np.c_[X, by_unit[:, 21:]])
    effect = riata.lasso_effect(
        more, y + 1e3 * by_unit[:, -1], 0, force=range(21, 60), method=method
    )
    assert effect.selected == plain.selected
    assert_allclose([effect.estimate, effect.std_error], [plain.estimate, plain.std_error])


def test_a_dummy_for_every_level_is_as_good_as_all_but_one(store):
    r = np.random.default_rng(2)
    X, y = panel(r, r.integers(2, 9, 12), p=3)
    X = np.c_[X, 1 - X[:, 4:].sum(axis=1)]
    every, fewer = (riata.lasso_effect(store(X[:, :p]), y, 0, force=range(4, p)) for p in (16, 15))
    assert_allclose(every.interval(), fewer.interval(), rtol=1e-9)


@pytest.mark.measures_memory
def test_many_fixed_effects_and_sparse_controls_stay_sparse():
    r, n = np.random.default_rng(0), 24_000
    entries = r.standard_normal(n), (np.arange(n), r.integers(0, 1000, n))
    controls, unit = sparse.csc_array(entries), np.arange(n) // 2
    X = sparse.hstack([controls, sparse.csc_array((np.ones(n), (np.arange(n), unit)))], "csc")
    dose = r.standard_normal(n // 2)[unit] + r.standard_normal(n)
    y = dose + 5 * r.standard_normal(n // 2)[unit] + r.standard_normal(n)
    tracemalloc.start()
    try:
        effect = riata.lasso_effect(X, y, dose, force=np.arange(13_000) >= 1000)
        assert tracemalloc.get_traced_memory()[1] < 8 * n * 1000 / 3
    finally:
        tracemalloc.stop()
    assert abs(effect.estimate - 1) < 3 * effect.std_error < 0.03


@pytest.fixture
def frame():
    r = np.random.default_rng(0)
    frame = pd.DataFrame(r.uniform(1, 3, (120, 4)), columns=list("dabo"))
    return frame.assign(g=list("pqr") * 40, y=frame.d + frame.a + r.standard_normal(120))


@pytest.mark.parametrize(
    ("terms", "treatment", "named"),
    [
        ("(d + a + b)^2", "d", "'d:a', 'd:b'"),
        ("d + a + I(d^2)", "d", r"'I\(d\^2\)'"),
        ("d + I(a / d)", "d", r"'I\(a ?/ ?d\)'"),
        ("d + poly(d, 2)", "d", "'poly"),
        ("log(d) + d", "log(d)", r"term\(s\) 'd'"),
        ("poly(d, 2) + a", 0, "'poly"),
        ("g * a", "g[T.q]", "'g:a'"),
        ("d * a * b", "d:a", "'d:a:b'"),
        ("I(d > 2) * a", 0, ":a'"),
        ("0 + g + a", "g[q]", "no baseline"),
    ],
)
def test_a_control_that_contains_the_treatment_is_named(frame, terms, treatment, named):
    with pytest.raises(ValueError, match=f"treatment.*{named}"):
        riata.lasso_effect(f"y ~ {terms}", frame, treatment)


def test_a_treatment_is_recognised_by_its_name_or_its_values(frame):
    with pytest.raises(ValueError, match="'d:a'"):
        riata.lasso_effect("y ~ a + d:a", frame, frame.d)
    for name, others in itertools.product(["d:a", "a*d", "d^2"], [["a"], ["a", "g"]]):
        X = frame[["d", *others]].assign(**{name: frame.d * frame.a})
        with pytest.raises(ValueError, match=re.escape(repr(name))):
            riata.lasso_effect(X, frame.y, "d")
    for force in (None, "a", "cm"):
        with pytest.raises(ValueError, match=r"constant given the control.*\bcm\b"):
            riata.lasso_effect("y ~ .", frame.assign(cm=7 - 2.54 * frame.d), "d", force=force)


@pytest.mark.parametrize(
    ("terms", "treatment", "force"),
    [
        ("g + a", "g[T.q]", ["a"]),
        ("d * a", "d:a", ["d", "a"]),
        ("I(d > 2) + d", 0, ["d"]),
        ("d + a", "d", ["d", "a"]),
        ("d + g + offset(o)", "d", ["g"]),
        ("0 + d + a", "d", ["a"]),
    ],
)
def test_proper_controls_give_the_plain_fits_estimate(frame, terms, treatment, force):
    effect = riata.lasso_effect(f"y ~ {terms}", frame, treatment, force=force)
    plain = riata.fit_glm(f"y ~ {terms}", frame)
    assert_allclose(effect.estimate, plain.coef[plain.selected.index(effect.treatment)])


@pytest.mark.parametrize("force", [None, "b"])
def test_an_offset_is_taken_from_y_alone(frame, force):
    with_offset = riata.lasso_effect("y ~ d + a + b + offset(o)", frame, "d", force=force)
    by_hand = riata.lasso_effect("I(y - o) ~ d + a + b", frame, "d", force=force)
    assert_allclose(with_offset.interval(), by_hand.interval())


@pytest.mark.parametrize("n_treated", [1, 2])
def test_a_treatment_of_very_few_rows_gets_no_tiny_error(n_treated):
    r, dose = np.random.default_rng(0), np.arange(60) < n_treated
    p_values = [
        riata.lasso_effect(r.standard_normal((60, 3)), r.standard_normal(60), dose).p_value
        for _ in range(60)
    ]
    assert np.count_nonzero(np.array(p_values) < 0.05) <= 7


def test_forced_columns_that_leave_nothing_are_refused(frame):
    with pytest.raises(ValueError, match=r"treatment is constant given the controls \(g"):
        riata.lasso_effect("y ~ g", frame, np.tile([1, 2, 4], 40), force="g")
    with pytest.raises(ValueError, match="force names 119 independent columns"):
        riata.lasso_effect("y ~ d + factor(a)", frame, "d", force="factor(a)")
