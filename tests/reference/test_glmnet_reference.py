"""Paths and cross-validation give glmnet's answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import riata
from reference import Case, cases, r_name
from riata import families

GAUSSIAN_OBJECT = "auto_gaussian_object_enet"

ACCURACIES = pytest.mark.parametrize(("tol", "within"), [(1e-10, 1e-5), (1e-4, 2e-3)])

RENAMED = {
    "alpha": "l1_ratio",
    "lambda": "lambdas",
    "nlambda": "n_lambdas",
    "dfmax": "max_features",
    **{
        name: name
        for name in (
            "lambda_min_ratio",
            "intercept",
            "standardize",
            "standardize_response",
            "relax",
        )
    },
}


def family_of(given):
    return {
        "mgaussian": lambda: "gaussian",
        "binomial": lambda: families.Binomial(given.get("link", "logit")),
        "negative_binomial": lambda: families.NegativeBinomial(given["theta"]),
        "multinomial": lambda: families.Multinomial(given.get("type_multinomial") == "grouped"),
        "cox": lambda: families.Cox(given["cox_ties"]),
    }.get(given["family"], lambda: given["family"])()


def loosened(case, within):
    """R's own Cox fits are less exact."""
    return max(within, 5e-4) if case.options["family"] == "cox" else within


def arguments(case):
    given = case.options
    options = {RENAMED[name]: value for name, value in given.items() if name in RENAMED}
    options["weights"], options["offset"] = case.column("weights"), case.column("offset")
    options["family"], options["strata"] = family_of(given), case.column("strata")
    if "penalty_factor" in given:
        excluded = np.isin(case.data["columns"], given.get("exclude", []))
        options["penalty_factor"] = np.where(excluded, np.inf, given["penalty_factor"])
    for name, absent in [("lower", -np.inf), ("upper", np.inf)]:
        if f"{name}_limits" in given:
            options[name] = [absent if v is None else v for v in given[f"{name}_limits"]]
    X = case.design()
    return (sparse.csc_array(X) if given.get("sparse") else X), case.response(), options


def first_comparable(case):
    """glmnet labels the fit at lambda = infinity with ridge's first lambda; riata solves it."""
    return int(case.options["alpha"] == 0 and "lambda" not in case.options)


def check_model(case, model, expected, within):
    X = case.design()
    sd = X.std(axis=0)
    beta, coef = np.array(expected["beta"]), model.coef
    allowed = max(within * np.abs(beta * sd).max(), 1e-12)
    if case.expected["coef_unique"]:
        assert_allclose(coef * sd, beta * sd, rtol=0, atol=allowed)
    link = X @ beta.T + (expected["intercept"] or 0)
    assert_allclose(X @ coef.T + model.intercept, link, rtol=0, atol=within * np.abs(link).max())


def check_path(case, path, within):
    expected, first = case.expected, first_comparable(case)
    length = len(expected["lambda"]) - ("dfmax" in case.options)  # glmnet goes one past its limit.
    assert abs(len(path.lambdas) - length) <= (within > 1e-5)
    length = min(length, len(path.lambdas))
    assert_allclose(path.lambdas[:length], expected["lambda"][:length], rtol=1e-8)
    assert_allclose(path.null_deviance, expected["nulldev"], rtol=1e-8)
    part = slice(first, length)
    assert_allclose(path.dev_ratio[part], expected["dev_ratio"][part], rtol=0, atol=within / 10)
    if expected["coef_unique"]:
        assert np.abs(path.df[part] - expected["df"][part]).max() <= 1
    for point in expected["coef"]:
        if first <= point["index"] < length:
            model = path.at(path.lambdas[point["index"]])
            check_model(case, model, point, within)
            link = model.predict(case.design(), "link", case.column("offset"))
            assert_allclose(link[:5], point["link_head"], rtol=0, atol=within * np.abs(link).max())


@ACCURACIES
@pytest.mark.parametrize(
    "case", [c for c in cases("glmnet", "cv_glmnet") if c.name != GAUSSIAN_OBJECT], ids=repr
)
def test_path(case, tol, within, either_design):
    within = loosened(case, within)
    X, y, options = arguments(case)
    if case.name == "auto_lasso_nonnegative":  # glmnet's grid starts where a bound still holds.
        options["lambdas"] = case.expected["lambda"]
    path = riata.fit_path(X, y, tol=tol, **options)

    check_path(case, path, within)
    if between := case.expected.get("interpolated"):
        check_model(case, path.at(between["lambda"], interpolate=True), between, within)
    if relaxed := case.expected.get("relaxed"):
        assert_allclose(path.relaxed.dev_ratio, relaxed["dev_ratio"], rtol=0, atol=within / 10)
        for point in relaxed["coef"]:
            check_model(case, path.at(path.lambdas[point["index"]], gamma=0), point, within)
    if "test_mse" in case.expected:
        errors = path.predict(case.design("test_rows")) - case.response("test_rows")[:, None]
        assert_allclose((errors**2).mean(axis=0), case.expected["test_mse"], rtol=within)


def check_curve(case, cv, expected, within, test_frame=None):
    part = slice(first_comparable(case), min(len(cv.mean), np.shape(expected["cvm"])[-1]))
    halved = case.options["family"] == "binomial" and cv.measure in ("mse", "mae")
    one_step = 1.01 / case.data["n"] if cv.measure in ("class", "auc", "concordance") else 0
    curves = (cv.mean, cv.se) if cv.gamma_means is None else (cv.gamma_means, cv.gamma_ses)
    for ours, theirs in zip(curves, np.array([expected["cvm"], expected["cvsd"]]), strict=True):
        assert_allclose(
            ours[..., part] * (1 + halved), theirs[..., part], rtol=within, atol=one_step
        )
    assert (cv.gamma_min, cv.gamma_1se) == (
        expected.get("gamma_min", 1),
        expected.get("gamma_1se", 1),
    )
    assert (cv.index_min, cv.index_1se) == (expected["index_min"], expected["index_1se"])
    for rule in ("min", "1se"):
        assert_allclose(getattr(cv, f"lambda_{rule}"), expected[f"lambda_{rule}"], rtol=1e-8)
        if expected[f"index_{rule}"] >= part.start:
            check_model(case, cv.at(rule), expected[f"coef_{rule}"], within)
        if f"test_mse_{rule}" in expected:
            rows = test_frame() if test_frame else case.design("test_rows")
            errors = cv.at(rule).predict(rows) - case.response("test_rows")
            assert_allclose((errors**2).mean(), expected[f"test_mse_{rule}"], rtol=within)


@ACCURACIES
@pytest.mark.parametrize("case", cases("cv_glmnet"), ids=repr)
def test_cross_validation(case, tol, within, either_design):
    X, y, options = arguments(case)
    options |= {"folds": case.column("foldid"), "tol": tol}
    options["se_by"] = "fold" if case.options.get("grouped", True) else "row"
    for measure, expected in case.expected["cv"].items():
        if expected["index_min"] == 99:  # Naming the ratio keeps riata's grid from going on.
            options["lambda_min_ratio"] = case.expected["lambda"][-1] / case.expected["lambda"][0]
        cv = riata.cv_path(X, y, measure=measure.replace("C", "concordance"), **options)
        if case.options.get("cox_ties") == "efron":  # glmnet scores these fits by Breslow's rule.
            assert abs(cv.index_min - expected["index_min"]) <= 1
        else:
            check_curve(case, cv, expected, loosened(case, within))


def test_the_gaussian_family_object_is_a_rescaled_penalty():
    case = Case(GAUSSIAN_OBJECT)
    X, y, ratio = case.design(), case.response(), case.options["alpha"]
    stretch = ratio + (1 - ratio) * y.std()  # R's object does not divide the ridge term by sd(y).
    for point in case.expected["coef"][1:]:
        lam = point["lambda"] * stretch
        check_model(
            case, riata.fit_path(X, y, l1_ratio=ratio / stretch, lambdas=lam).at(lam), point, 1e-5
        )


@pytest.mark.parametrize(
    "case",
    [c for c in cases("cv_glmnet") if c.data["name"] in ("psid", "hitters", "credit")],
    ids=repr,
)
@pytest.mark.parametrize("door", ["formula", "frame"])
def test_cross_validation_from_a_frame(case, lib, door):
    predictors, baselines = case.data["predictors"].copy(), {}
    for name in case.data.get("all_levels", []):  # R was given this factor's baseline as well.
        baselines[name] = case.data["factors"][name][0]
        predictors.insert(predictors.index(name), name + baselines[name])

    def with_baselines(part):
        rows = case.frame(part)
        return rows.assign(**{k + v: (rows[k] == v).astype(float) for k, v in baselines.items()})

    frame, response = with_baselines("rows"), case.data["response"][0]
    options = {"l1_ratio": case.options["alpha"], "lambdas": case.expected["lambda"], "tol": 1e-10}
    if door == "formula":
        formula = f"{response} ~ {' + '.join(predictors)}"
        cv = riata.cv_path(formula, lib(frame), folds=case.data["foldid"], **options)
    else:
        cv = riata.cv_path(
            lib(frame[predictors]), lib(frame)[response], folds=case.column("foldid"), **options
        )
    assert list(map(r_name, cv.feature_names)) == case.data["columns"]
    check_curve(
        case, cv, case.expected["cv"]["mse"], 1e-5, lambda: lib(with_baselines("test_rows"))
    )


def test_psid_choices_at_default_settings():
    case = Case("psid_lasso_cv")
    X, y, folds = case.design(), case.response(), case.column("foldid")
    ridge = riata.cv_path(X, y, folds=folds, l1_ratio=0)
    assert_allclose([ridge.lambda_min, ridge.lambda_1se], [2.794143, 23.74333], rtol=1e-6)
    assert_allclose(riata.cv_path(X, y, folds=folds).lambda_1se, 1.181711, rtol=1e-6)
