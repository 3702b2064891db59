"""What people and exports leave in a frame is mended, or named."""

import io

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import people
from scipy import sparse

import riata

TOWNS = {"a": "Aarau", "b": "Genève", "c": "St Gallen"}
UNTIDY = {"a": "Aarau\u00a0", "b": " Gene\u0300ve", "c": "\ufeffSt\u00a0Gallen\t"}


@pytest.fixture(params=["pandas", "mapping", "dask"])
def form(request):
    forms = {"pandas": pd.DataFrame, "mapping": dict, "dask": lambda f: dd.from_pandas(f, 3)}
    with dask.config.set(scheduler="synchronous"):
        yield forms[request.param]


@pytest.fixture
def clean():
    f = people()
    return f.assign(g=f.g.map(TOWNS))


@pytest.fixture
def untidy(clean):
    return clean.assign(g=clean.g.where(clean.k < 3, people().g.map(UNTIDY)))


def test_spaces_and_unicode_form_make_no_level(clean, untidy, form):
    means = clean.groupby("g").y.transform("mean")
    for formula in ("y ~ g", "y ~ factor(g)", "y ~ I(g == 'Genève') + I(g == 'Aarau')"):
        fit, plain = riata.fit_glm(formula, form(untidy)), riata.fit_glm(formula, clean)
        assert fit.feature_names == plain.feature_names
        for rows in (form(untidy), untidy.astype({"g": "category"})):
            assert_allclose([fit.predict(rows), plain.predict(rows)], [means, means])


def test_nor_a_class_or_a_fold(clean, untidy, form):
    options = {"family": "multinomial", "lambdas": [0.05], "tol": 1e-9}
    path, plain = (riata.fit_path("g ~ y", f, **options) for f in (form(untidy), clean))
    assert path.classes.tolist() == list(TOWNS.values())
    assert_allclose(path.coefs, plain.coefs, atol=1e-7)
    assert_array_equal(*(riata.assess(plain, f).confusion for f in (untidy, clean)))
    assert_allclose(*(riata.cv_path("y ~ x", f, folds="g").mean for f in (form(untidy), clean)))


def test_nor_a_stratum_or_a_label_in_an_array(clean, untidy):
    X, y, labels = clean[["x"]].to_numpy(), np.c_[clean.y, clean.flag], np.array(untidy.g, str)
    fit, plain = (riata.fit_glm(X, y, family="cox", strata=g) for g in (labels, clean.g))
    assert_allclose(fit.survival(X, [8], strata=clean.g), plain.survival(X, [8], strata=labels))
    methods = {"a": lambda X, y: riata.fit_path(X, y, family="multinomial", lambdas=[0.1])}
    assert_allclose(*(riata.compare(methods, X, g, folds=2).mean for g in (labels, clean.g)))


def test_a_declared_factor_is_taken_as_it_is(form):
    g = ["a", "a ", "A", "", "a."] * 4
    frame = pd.DataFrame({"g": pd.Categorical(g), "y": np.tile([1.0, 2, 3, 4, 5], 4)})
    assert_allclose(riata.fit_glm("y ~ g", form(frame)).predict({"g": g}), frame.y)
    path = riata.fit_path("g ~ y", form(frame), family="multinomial", lambdas=[0.1])
    confusion = riata.assess(path, frame.assign(g=g)).confusion
    assert_array_equal(confusion.sum(axis=-1), [[4] * 5])


def test_a_formula_that_quotes_untidy_text_finds_it(form):
    frame = pd.DataFrame({"g": ["a ", "b"] * 3, "y": [3.0, 1] * 3})
    assert_allclose(riata.fit_glm("y ~ I(g == 'a ')", form(frame)).predict(frame), frame.y)


@pytest.mark.parametrize(
    ("levels", "named"),
    [
        (["red", "Red ", "blue"], "'Red' and 'red'"),
        (["no", "no.", "yes"], "'no' and 'no.'"),
        (["red", " ", "blue"], "the empty text"),
    ],
)
def test_doubtful_levels_are_named(clean, form, levels, named):
    frame = form(clean.assign(colour=levels * 40))
    with pytest.warns(UserWarning, match=f"column 'colour' .*{named}") as caught:
        riata.fit_glm("y ~ x + colour", frame)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match=f"column 'colour' .*{named}"):
        riata.fit_path("colour ~ x", frame, family="multinomial", lambdas=[1])


def test_signs_tell_levels_apart(clean):
    fit = riata.fit_glm("y ~ grade", clean.assign(grade=["A", "A+", "A-", "C", "C#", "C++"] * 20))
    assert len(fit.coef) == 5


@pytest.mark.parametrize("name", ["Unnamed: 0", "X", "rownames", "...1", "index", ""])
def test_row_numbers_among_the_predictors_are_named(clean, form, name):
    frame = form(clean.assign(**{name: np.arange(120, 0, -1)}))
    for arguments in [("y ~ .", frame), (frame, "y")]:
        with pytest.warns(UserWarning, match=f"column '{name}' seems to number the rows"):
            riata.fit_glm(*arguments)
    assert name in riata.fit_glm(f"y ~ . + `{name}`", frame).feature_names
    assert name not in riata.fit_glm(f"y ~ . - `{name}`", frame).feature_names


def test_a_trend_or_a_measurement_is_no_row_number(clean, form):
    frame = clean.assign(
        x=np.arange(120), t=np.arange(120), X=clean.z**2, index=np.arange(120) ** 2
    )
    assert riata.fit_glm("y ~ .", form(frame)).feature_names[-3:] == ["t", "X", "index"]
    assert riata.fit_glm(form(clean[["y"]].assign(X=range(120))), "y").feature_names == ["X"]


def test_a_file_written_with_its_index_is_flagged_after_filtering(clean):
    frame = pd.read_csv(io.StringIO(clean[clean.flag].drop(columns="flag").to_csv()))
    with pytest.warns(UserWarning, match="Unnamed: 0"):
        riata.fit_path("y ~ .", frame)


def test_losing_most_rows_names_the_columns_to_blame(clean, form):
    frame = clean.assign(x=clean.x.mask(clean.index < 2), z=clean.z.mask(clean.index < 60))
    assert riata.fit_glm("y ~ .", form(frame), missing="drop").n_dropped == 60
    frame.loc[60, "z"] = np.nan
    with pytest.warns(UserWarning, match=r"61 of the 120 rows.* 'z' \(61\), 'x' \(2\)"):
        riata.fit_glm("y ~ .", form(frame), missing="drop")
    for store in (np.asarray, sparse.csr_array):
        with pytest.warns(UserWarning, match=r"61 of the 120 rows.* 'x1' \(61\), 'x0' \(2\)"):
            riata.fit_glm(store(frame[["x", "z"]]), frame.y, missing="drop")


@pytest.mark.parametrize("emptied", ["declared", "dropped", "weightless"])
def test_a_level_without_rows_is_not_the_baseline(form, emptied):
    frame = pd.DataFrame({"g": list("nnppqqrr"), "y": [50.0, 60, 1, 2, 4, 5, 8, 9], "w": 1.0})
    if emptied == "weightless":
        frame.loc[:1, "w"] = 0
    else:
        frame = frame.astype({"g": "category"})
        frame.loc[:1, "y"] = np.nan
    frame = frame[2:] if emptied == "declared" else frame
    options = {"weights": "w", "missing": "drop"}
    fit = riata.fit_glm("y ~ g", form(frame), **options)
    assert fit.feature_names == ["g[T.n]", "g[T.q]", "g[T.r]"]
    assert_allclose([fit.intercept, *fit.coef], [1.5, 0, 3, 7])
    path = riata.fit_path("y ~ g", form(frame), lambdas=[0.1], **options)
    assert_allclose(*path.predict({"g": ["n", "p"]}))


def test_a_level_without_trials_is_not_the_baseline():
    counts = {"g": pd.Categorical(list("npq")), "hits": [0, 1, 3], "misses": [0, 1, 1]}
    fit = riata.fit_glm("cbind(hits, misses) ~ g", counts, family="binomial")
    assert_allclose([fit.intercept, *fit.coef], [0, 0, np.log(3)], atol=1e-8)
