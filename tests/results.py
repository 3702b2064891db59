"""One result of every kind, and a way to compare two results through their public faces."""

import warnings

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import riata
from riata._core.tuning import tuning
from riata.families import Binomial, Cox, Gamma, Multinomial, NegativeBinomial, Tweedie


def rows(n=60):
    """Made by arithmetic, so that no library's random numbers can change them."""
    i = np.arange(n)
    frame = pd.DataFrame(
        {
            "x": 3 + 2 * np.sin(i * 1.7),
            "<z> é": np.cos(i**2 * 0.3),
            "g": np.array(["a", "b'", "c"])[i * 7 // 3 % 3],
            "flag": i % 5 < 2,
            "k": i % 4,
        }
    )
    frame["y"] = 1 + frame.x + (frame.g == "c") + np.sin(i**3 * 0.1)
    frame["count"], frame["event"] = np.round(frame.y), 1.0 * (i % 4 > 0)
    return frame.assign(up=np.where(frame.y + 2 * np.cos(i * 2.9) > 4, "yes", "no"))


def every_result():
    frame, edges = rows(), [0, 2, 4, 6]  # noqa: F841  (A formula uses it.)
    X, y, terms = frame[["x", "<z> é", "k"]], frame.y.to_numpy(), "x * g + `<z> é` + flag"
    path = riata.fit_path(f"y ~ {terms}", frame, n_lambdas=6, relax=True)
    with tuning(cost_between_polls=0), warnings.catch_warnings(action="ignore"):
        unfinished = riata.fit_path(X, y, time_limit=0)
    logit = riata.fit_glm("up ~ x + g", frame, family="binomial")
    transforms = "poly(x, 2) + bs(`<z> é`, df=4) + relevel(g, 'c') + cut(x, edges) + factor(k)"
    with warnings.catch_warnings(action="ignore", category=riata.ConvergenceWarning):
        limit = riata.fit_glm("I(count * (k > 0)) ~ x + factor(k)", frame, family="poisson")
    return {
        "limit": limit,
        "aliased": riata.fit_glm("y ~ x + I(2 * x + 1) + g", frame, weights="count"),
        "survival": riata.cv_path(
            "Surv(y, event) ~ x + k + strata(g)", frame, n_lambdas=4, folds=3
        ),
        "splines": riata.fit_glm("y ~ ns(x, 3) + cr(`<z> é`, df=3) + as.numeric(factor(g))", frame),
        "path": path,
        "unfinished": unfinished,
        "model": riata.fit_path(X.to_numpy(), y).at(0.1),
        "responses": riata.fit_path("y + count ~ x + g", frame, n_lambdas=4),
        "cv": riata.cv_path(
            X, y, l1_ratio=[0.5, 1], n_lambdas=5, relax=True, keep_predictions=True
        ),
        "classes": riata.cv_path(
            "g ~ x + y", frame, family=Multinomial(True), n_lambdas=4, folds="flag"
        ),
        "transforms": riata.fit_glm(f"log(y) ~ {transforms}", frame),
        "summaries": riata.fit_glm("y ~ I(x - x.mean()) + np.sqrt(k) + scale(`<z> é`)", frame),
        "probit": riata.fit_glm("up ~ x", frame, family=Binomial("probit"), se="robust"),
        "poisson": riata.fit_glm("count ~ g + offset(log(x))", frame, family="poisson"),
        "gamma": riata.fit_glm("y ~ g", frame, family=Gamma("inverse")),
        "overdispersed": riata.fit_glm(
            "count ~ x", frame, family=NegativeBinomial(3), offset="event"
        ),
        "tweedie": riata.fit_glm("y ~ x", frame, family=Tweedie(1.5)),
        "cox": riata.fit_glm("Surv(y, event) ~ x", frame, family=Cox("breslow"), strata="g"),
        "subsets": riata.best_subsets(f"y ~ {terms}", frame, n_best=2, folds=3),
        "best": riata.best_model(f"y ~ {terms}", frame, n_best=2),
        "stepwise": riata.stepwise(f"up ~ {terms}", frame, family="binomial"),
        "test": logit.test("g"),
        "ridge": riata.fit_ridge(X, y, n_lambdas=6),
        "rigorous": riata.rigorous_lasso(X, y),
        "effect": riata.lasso_effect(X, y, "x"),
        "assessment": riata.assess(logit, frame, threshold=0.4),
        "along": riata.assess(path, frame),
        "comparison": riata.compare({"a": riata.fit_glm, "b": riata.fit_ridge}, X, y, folds=3),
    }


def face(value, frame):
    """Everything that a user can see of a result, as nested plain values."""
    if isinstance(value, (list, tuple)) or type(value).__name__ == "Steps":
        return [face(item, frame) for item in value]
    if isinstance(value, riata.Work):
        return vars(value)
    if not hasattr(value, "_repr_html_"):
        return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value
    names = [name for name in dir(value) if not name.startswith("_")]
    seen = {name: own for name in names if not callable(own := getattr(value, name))}
    seen["family"], seen["text"] = repr(seen.get("family")), repr(value)
    if hasattr(value, "predict"):
        is_array = value.feature_names[0] == "x0"
        seen["predicted"] = value.predict(
            frame[["x", "<z> é", "k"]].to_numpy() if is_array else frame
        )
    if getattr(value, "_baseline", None) is not None:
        seen["survival"] = value.survival(frame, [3, 5])
    if isinstance(value, (riata.CrossValidation, riata.RidgePath)):
        seen["chosen"] = value.at()
    if isinstance(value, riata.Subsets):
        seen["chosen"] = value.best("1se")
    return {name: face(own, frame) for name, own in seen.items()}


def assert_has_text(found, expected):
    """Every line that is expected, in order, with perhaps some notes added."""
    lines = iter(found.splitlines())
    assert all(line in lines for line in expected.splitlines()), (
        f"{found}\nlacks some of\n{expected}"
    )


def assert_same(found, expected, rtol=0.0):
    """`found` may have gained attributes, and notes in its text."""
    if isinstance(expected, dict):
        for name in expected:
            if name == "text":
                assert_has_text(found[name], expected[name])
            else:
                assert_same(found[name], expected[name], rtol)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, rtol)
    elif isinstance(expected, float):
        assert_allclose(found, expected, rtol=rtol, atol=rtol)
    else:
        assert (type(found), found) == (type(expected), expected)
