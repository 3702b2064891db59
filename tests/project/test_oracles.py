"""Each check that the other tests rely on can fail."""

from dataclasses import replace

import numpy as np
import pytest
from family_oracle import FAMILIES, problem, worst_violation
from likelihood_oracle import Likelihood
from oracle import assert_same_coefs, cv_by_hand, kkt_residuals, squared_error
from reference import cases, check_regression
from results import assert_same, face, rows

import riata


def spoilt(path):
    """Its fits, each time wrong in one way."""
    last = np.arange(len(path.lambdas)) == len(path.lambdas) - 1

    def with_last(values, change):
        return np.where(last.reshape(-1, *[1] * (values.ndim - 1)), change(values), values)

    for change in (lambda own: own * np.nan, lambda own: own * 1.01, np.zeros_like):
        yield path.lambdas, with_last(path.coefs, change), path.intercepts
    yield path.lambdas, path.coefs * np.nan, path.intercepts * np.nan
    yield path.lambdas, path.coefs, with_last(path.intercepts, lambda own: own * np.nan)
    yield path.lambdas * 1.01, path.coefs, path.intercepts


def passes(check, *arguments, **options):
    try:
        with np.errstate(all="ignore"):
            return bool(np.all(check(*arguments, **options) <= 1e-4))
    except AssertionError:
        return False


@pytest.mark.parametrize("name", FAMILIES)
def test_the_optimality_conditions(name):
    X, y = problem(name, 0, 60, 5)
    path = riata.fit_path(X, y, family=FAMILIES[name], n_lambdas=4, lambda_min_ratio=0.1)
    checks = [lambda own: worst_violation(own, name, X, y)]
    if name in ("gaussian", "logit"):
        checks.append(lambda own: kkt_residuals(own, X, y, family=FAMILIES[name]))
    for check in checks:
        assert passes(check, path)
        for lambdas, coefs, intercepts in spoilt(path):
            wrong = type("Path", (), {"lambdas": lambdas, "coefs": coefs, "intercepts": intercepts})
            assert not passes(check, wrong)


@pytest.mark.parametrize(
    "name", [name for name in FAMILIES if problem(name, 0, 9, 2)[1].shape != (9, 3)]
)
def test_the_plain_descent_finds_what_a_fit_has_left(name):
    X, y = problem(name, 1, 60, 3)
    fit, oracle = riata.fit_glm(X, y, family=FAMILIES[name]), Likelihood(name, y, np.ones(60))
    eta, A = X @ fit.coef + fit.intercept, np.c_[np.ones(60), X]
    assert oracle.loss(1.02 * eta) > oracle.loss(eta) + 1e-4
    assert oracle.descend(A, 1.02 * eta) == pytest.approx(oracle.loss(eta), abs=1e-8)
    assert np.isnan(oracle.loss(eta * np.nan))


@pytest.mark.parametrize("factor", [np.nan, 1.01])
def test_comparisons_of_results(d, factor):
    with pytest.raises(AssertionError):
        assert_same_coefs(d.X[0] * factor, d.X[0], d.X)
    with pytest.raises(AssertionError):
        assert_same_coefs(d.X[0] * np.nan, d.X[0] * np.nan, d.X)
    fit = riata.fit_glm("y ~ x", rows())
    with pytest.raises(AssertionError):
        assert_same(face(replace(fit, coef=fit.coef * factor), rows(9)), face(fit, rows(9)), 1e-10)


@pytest.mark.parametrize("factor", [np.nan, 1.01])
@pytest.mark.parametrize("field", ["coef", "_root", "deviance"])
def test_comparisons_with_r(factor, field):
    case = next(case for case in cases("glm") if "birthwt" in repr(case))
    fit = riata.fit_glm(case.data["formula"], case.frame(), family=case.options["family"])
    check_regression(fit, case.expected, 1e-7)
    with pytest.raises(AssertionError):
        check_regression(replace(fit, **{field: getattr(fit, field) * factor}), case.expected, 1e-7)


def test_cross_validation_by_hand_depends_on_the_folds(d):
    cv = riata.cv_path(d.X, d.y, n_lambdas=5)
    other = cv_by_hand(d.X, d.y, np.roll(cv.folds, 1), cv.lambdas, squared_error)[0]
    assert (np.abs(other / cv.mean - 1) > 1e-4).all()
