"""Subset and stepwise searches give the answers of leaps, MASS and bestglm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import diabetes

import riata
from reference import Case, cases, check_regression, r_name


def subset_names(subsets):
    return [
        {r_name(subsets.feature_names[j]) for j in np.flatnonzero(row)} for row in subsets.which
    ]


@pytest.mark.parametrize("case", cases("regsubsets"), ids=repr)
def test_regsubsets(case):
    options, expected, columns = case.options, case.expected, np.array(case.data["columns"])
    kept = ~np.isin(columns, options.get("force_out", []))
    subsets = riata.best_subsets(
        dict(zip(columns[kept], case.design().T[kept], strict=True)),
        case.response(),
        method=options["method"].replace("seqrep", "replace"),
        max_size=options["nvmax"],
        n_best=options["nbest"],
        force=options.get("force_in"),
        weights=case.column("weights"),
    )
    assert subsets.proven == (options["method"] == "exhaustive")
    if options["method"] == "seqrep":
        assert (subsets.rss <= np.array(expected["rss"]) * (1 + 1e-8)).all()
        assert (
            subsets.rss >= np.array(Case("hitters_exhaustive").expected["rss"]) * (1 - 1e-8)
        ).all()
        return
    rows = slice(int("force_in" in options), None)  # leaps does not list the forced columns alone.
    assert subset_names(subsets)[rows] == list(map(set, expected["subsets"]))
    for ours, theirs in [("rss", "rss"), ("r2", "rsq"), ("adj_r2", "adjr2")]:
        assert_allclose(getattr(subsets, ours)[rows], expected[theirs], rtol=1e-8)
    assert np.ptp(subsets.bic[rows] - expected["bic"]) < 1e-7  # They differ by a constant.
    assert not kept.all() or np.allclose(subsets.cp[rows], expected["cp"], rtol=1e-8)
    model, best = subsets.best("bic"), expected["best_bic"]
    assert_allclose(
        model.to_frame().coef[["Intercept", *best["columns"]]],
        [best["intercept"], *best["beta"]],
        1e-8,
    )


@pytest.mark.parametrize(("method", "error"), [("forward", 158.3816), ("backward", 156.5286)])
def test_psid_test_errors_from_a_frame(method, error):
    case = Case("psid_lasso_cv")
    model = riata.best_subsets(case.data["formula"], case.frame(), method=method, max_size=40).best(
        "bic"
    )
    test = case.frame("test_rows")
    assert round(((model.predict(test) - test.WAGE) ** 2).mean(), 4) == error


@pytest.mark.parametrize("case", cases("step_aic"), ids=repr)
def test_step_aic(case):
    options, expected = case.options, case.expected
    fit = riata.stepwise(
        f"{case.data['response'][0]} ~ {options['upper']}",
        case.frame(),
        family=options["family"],
        criterion=options["k"],
        direction=options["direction"],
        start=options["start"],
    )
    assert set(fit.terms) == set(expected["terms"])
    ours, theirs = (
        fit.steps.to_frame(),
        {k: [s[k] for s in expected["steps"]] for k in expected["steps"][0]},
    )
    assert [step.term for step in fit.steps] == theirs["term"]
    assert (ours.action.tolist(), ours.df_residual.tolist()) == (
        theirs["action"],
        theirs["df_residual"],
    )
    assert_allclose(ours.deviance, theirs["deviance"], rtol=1e-8)
    assert np.ptp(ours.criterion - theirs["criterion"]) < 1e-6
    check_regression(fit, expected["final"], 1e-7)


@pytest.mark.parametrize("case", cases("bestglm"), ids=repr)
def test_bestglm(case):
    options, expected = case.options, case.expected
    criterion = options["ic"].lower()
    fit = riata.best_model(
        case.data["formula"], case.frame(), family=options["family"], criterion=criterion, n_best=5
    )
    assert fit.proven
    assert fit.terms == expected["terms"]
    assert_allclose([fit.criterion, fit.lower_bound], getattr(fit, criterion))
    check_regression(fit, expected["final"], 1e-7)
    if top := expected.get("top"):
        assert [other.terms for other in fit.runners_up] == top["subsets"][1:]
        gaps = [other.criterion - fit.criterion for other in fit.runners_up]
        assert_allclose(gaps, np.array(top["criterion"][1:]) - top["criterion"][0], atol=1e-6)


def test_psid_optima_are_proven():
    case = Case("psid_lasso_cv")
    data, options = (case.data["formula"], case.frame()), {"groups": "columns"}
    bic, aic = (
        riata.best_model(*data, **options),
        riata.best_model(*data, criterion="aic", **options),
    )
    subsets = riata.best_subsets(*data, max_size=40)
    assert bic.proven and aic.proven and subsets.proven  # noqa: PT018
    assert " ".join(map(r_name, bic.selected)) == (
        "AGE AGE2 DEGREEW6 FEDUCH8 GRADHS1 GRADHSW1 MEDUCA SEX2 YEARSCOLL STATE6 STATE34 STATE36 "
        "STATE53 DEGREE4 DEGREE6"
    )
    assert_allclose(
        [bic.deviance, aic.deviance, len(aic.selected)], [150256.6321, 142189.1534, 39], 1e-9
    )
    assert_allclose(subsets.rss[[9, 19, 39]], [154471.536, 147425.739, 142042.069], 1e-8)


def test_diabetes_optima_are_proven():
    bic, aic = (riata.best_model(*diabetes(), criterion=name) for name in ("bic", "aic"))
    assert bic.proven and aic.proven  # noqa: PT018
    assert bic.terms == ["sex", "bmi", "bp", "s3", "s5", "age sex", "bmi bp"]
    assert_allclose(
        [bic.deviance, aic.deviance, len(aic.terms)], [1221329.9570, 1125804.7992, 17], 1e-9
    )
