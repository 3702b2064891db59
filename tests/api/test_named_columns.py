"""Names, masks, categories and indexes mean the same whichever library holds the columns."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import people
from reference import in_library

import riata


class Stream:
    """A frame of a library that riata does not know."""

    def __init__(self, frame):
        self.table = pa.table(frame)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


class Interchanged:
    def __init__(self, frame):
        self.table = pa.table(frame)

    def __dataframe__(self, *arguments, **options):
        return self.table.__dataframe__(*arguments, **options)


def in_chunks(frame):
    return pa.Table.from_batches(pa.table(frame).to_batches(max_chunksize=50))


def in_polars(frame):
    return pl.from_arrow(pa.table(frame)).cast({"h": pl.Enum(["low", "high"])})


FRAMES = {
    "table": in_chunks,
    "batch": lambda f: pa.RecordBatch.from_pandas(f, preserve_index=False),
    "reader": lambda f: in_chunks(f).to_reader(),  # It can be read only once.
    "stream": Stream,
    "interchange": Interchanged,
    "pandas on Arrow": lambda f: pa.table(f).to_pandas(types_mapper=pd.ArrowDtype),
    "polars on Arrow": lambda f: in_polars(f).to_arrow(),
    "pandas columns": dict,
    "pandas arrays": lambda f: {name: column.array for name, column in f.items()},
    "polars columns": lambda f: in_polars(f).to_dict(),
    "Arrow columns": lambda f: {name: in_chunks(f)[name] for name in f},
}


@pytest.fixture
def f():
    return people()


def least_squares(f):
    X = np.c_[np.ones(len(f)), f.x, f.z, f.k, f.g == "b", f.g == "c", f.h == "high", f.flag]
    coef = np.linalg.lstsq(X, f.y, rcond=None)[0]
    return coef[1:], X @ coef


@pytest.mark.parametrize("form", FRAMES.values(), ids=FRAMES)
def test_every_form_of_frame_gives_least_squares(f, form):
    f["flag"] = f.flag.astype("boolean")
    f.loc[3, "x"] = f.loc[60, "g"] = f.loc[70, "h"] = f.loc[110, "flag"] = None
    whole = f.dropna().reset_index(drop=True).astype({"flag": bool})
    coef, fitted = least_squares(whole)
    fit = riata.fit_glm("y ~ .", form(f), missing="drop")
    assert fit.dropped_rows.tolist() == [3, 60, 70, 110]
    assert_allclose(fit.coef, coef)
    backwards = whole.iloc[:, ::-1]
    assert_allclose(fit.predict(form(backwards)), fitted)
    assert_allclose(fit.refit(form(backwards)).coef, coef)
    assert_allclose(riata.assess(fit, form(backwards)).mse, np.mean((whole.y - fitted) ** 2))
    compared = riata.compare({"a": riata.fit_glm}, form(whole), "y", test=form(backwards))
    assert_allclose(compared.mean, np.mean((whole.y - fitted) ** 2))


@pytest.mark.parametrize("text", ["U1", "S1", "O"])
def test_structured_arrays_and_single_rows(f, text):
    f = f.assign(h=f.h.astype(str))
    records = f.to_records(index=False, column_dtypes={"g": text})
    fit, fitted = riata.fit_glm(records, "y"), least_squares(f)[1]
    assert_allclose(fit.predict(records[list(f)[::-1]]), fitted)
    for row in (records[5], f.iloc[5, ::-1], list(f.iloc[:, ::-1].itertuples())[5]):
        assert_allclose(fit.predict(row), fitted[5])


def test_a_series_is_never_a_row_by_position_if_it_has_names(d):
    numbered = pd.DataFrame(d.X[:, :3])
    fit = riata.fit_glm(numbered, numbered @ [1, 2, 3])
    assert_allclose(fit.predict(numbered.iloc[0, ::-1]), d.X[0, :3] @ [1, 2, 3])
    with pytest.raises(ValueError, match="lacks the column"):
        fit.predict(pd.Series([1.0, 2, 3], list("abc")))


def test_names_that_the_fit_never_had_are_not_passed_over(d):
    fit = riata.fit_glm(d.X[:, :2], d.y)
    with pytest.warns(UserWarning, match="taken by position"):
        predicted = fit.predict(pa.table({"b": d.X[:, 0], "a": d.X[:, 1]}))
    assert_allclose(predicted, fit.predict(pd.DataFrame(d.X[:, :2])))


def test_each_chunk_may_have_its_own_dictionary():
    chunks = [["q", "p", None], ["r", "q", "p", "r"]]
    g = pa.chunked_array([pa.array(own).dictionary_encode("encode") for own in chunks])
    fit = riata.fit_glm("y ~ g", pa.table({"g": g, "y": [1, 5, 99, 8, 3, 7, 10]}), missing="drop")
    assert fit.feature_names == ["g[T.p]", "g[T.r]"]
    assert_allclose([fit.intercept, *fit.coef], [2, 4, 7])


def test_a_lazy_frame_is_collected_once_in_each_call(f):
    calls = []
    eager = in_library(f.assign(event=True), "polars")
    lazy = eager.lazy().map_batches(lambda rows: calls.append(1) or rows)
    cox = riata.fit_glm("Surv(y, event) ~ x", eager, family="cox", strata="g", offset="z")
    for call in [
        lambda: riata.cv_path("y ~ x + g", lazy, weights="k"),
        lambda: cox.predict(lazy),
        lambda: cox.survival(lazy, [5]),
        lambda: cox.refit(lazy),
        lambda: riata.assess(cox, lazy),
        lambda: riata.compare({"a": riata.fit_glm}, "y ~ x", eager, test=lazy),
    ]:
        calls.clear()
        call()
        assert len(calls) == 1


def test_what_is_under_a_mask_is_never_read(f):
    hidden = np.arange(len(f)) < 6
    columns = dict(f) | {
        "k": np.ma.array(np.where(hidden, -9999, f.k), mask=hidden),
        "g": np.ma.array(np.where(hidden[::-1], "junk", f.g), mask=hidden[::-1]),
    }
    assert_allclose(riata.fit_glm(columns, "y", missing="drop").coef, least_squares(f[6:-6])[0])
    with pytest.raises(ValueError, match=r"missing in 'k' \(6\), 'g' \(6\)"):
        riata.fit_glm(columns, "y")


def test_indexes_that_disagree_are_refused(f):
    with pytest.raises(ValueError, match="'y' has another index"):
        riata.fit_glm("y ~ x", {"x": f.x, "y": f.y[::-1]})
    with pytest.raises(ValueError, match="y has X's index in another order"):
        riata.fit_glm({"x": f.x}, f.y[::-1])
    with pytest.raises(ValueError, match="index in another order"):
        riata.fit_glm(f.x.to_numpy(), f.y, weights=f.k[::-1])
    with pytest.raises(ValueError, match="offset has X's index in another order"):
        riata.fit_glm("y ~ x", f, offset="z").predict(f, offset=f.z[::-1])
    with pytest.raises(ValueError, match="test has X's index in another order"):
        riata.compare({"a": riata.fit_glm}, "y ~ x", f, test=f.flag[::-1])


def with_gap(value, convert=list):
    return lambda labels: convert([*labels[:7], value, *labels[8:]])


GAPPY_LABELS = [
    *(with_gap(value) for value in (None, np.nan, pd.NA, pd.NaT, np.ma.masked)),
    with_gap(np.nan, lambda own: np.array(own, object)),
    *(with_gap(None, make) for make in (pd.Series, pd.Categorical, pl.Series, pa.array)),
    with_gap(None, lambda own: pl.Series(own, dtype=pl.Categorical)),
    with_gap(None, lambda own: pa.chunked_array([own]).dictionary_encode()),
    lambda labels: np.ma.array(labels, mask=np.arange(len(labels)) == 7),
    lambda labels: np.array(
        with_gap("NaT")([f"200{'abc'.index(label)}" for label in labels]), "datetime64[Y]"
    ),
]


@pytest.mark.parametrize("gappy", GAPPY_LABELS)
def test_a_missing_label_is_no_class_stratum_or_fold(f, gappy):
    X, labels = f[["x", "z"]].to_numpy(), gappy(f.g.tolist())
    for call in [
        lambda **own: riata.fit_path(X, labels, family="multinomial", lambdas=[1], **own),
        lambda **own: riata.fit_glm(X, np.c_[f.y, f.flag], family="cox", strata=labels, **own),
        lambda **own: riata.cv_path(X, f.y, folds=labels, n_lambdas=2, **own),
    ]:
        with pytest.raises(ValueError, match="row 7"):
            call()
        assert call(missing="drop").dropped_rows.tolist() == [7]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table, dict])
@pytest.mark.parametrize("family", ["gaussian", "multinomial", "binomial"])
def test_columns_of_y_and_of_an_offset_go_by_name(d, form, family):
    names = "ab" if family == "binomial" else "abc"
    y = {name: d.r.poisson(2 + k + (d.X[:, k] > 0)) for k, name in enumerate(names)}
    offset = {name: d.r.random(100) for name in names}

    def given(order):
        own = None if family == "binomial" else form({name: offset[name] for name in order})
        return {"y": form({name: y[name] for name in order}), "offset": own}

    plain = {
        k: v if v is None else np.array(pd.DataFrame(own))
        for (k, v), own in zip(given(names).items(), (y, offset), strict=True)
    }
    expected = riata.fit_path(d.X, **plain, family=family, lambdas=[0.01]).at(0.01)
    mixed = given(names) | {"offset": given(names[::-1])["offset"]}
    model = riata.fit_path(d.X, **mixed, family=family, lambdas=[0.01]).at(0.01)
    assert_allclose(model.coef, expected.coef)
    backwards = given(names[::-1])
    assert_allclose(
        riata.assess(model, d.X, **backwards).deviance,
        riata.assess(expected, d.X, **plain).deviance,
    )
    assert_allclose(model.refit(d.X, **backwards).coef, expected.refit(d.X, **plain).coef)
    renamed = form({name.replace("b", "B"): values for name, values in y.items()})
    with pytest.raises(ValueError, match="y has the columns"):
        riata.assess(model, d.X, renamed, offset=plain["offset"])


def test_options_in_a_series_go_by_name(f):
    X = f[["x", "z", "k"]]
    groups = pd.Series({"k": 1, "z": 2, "x": 2})
    assert_array_equal(*(riata.fit_path(X, f.y, groups=g).coefs for g in (groups, [2, 2, 1])))
    forced = pd.Series({"k": True, "z": False, "x": False})
    assert riata.stepwise(X, f.y, force=forced, criterion=1e9).terms == ["k"]


def test_an_unknown_name_suggests_the_nearest(f):
    f = f.rename(columns={"x": "Age", "k": "weight"})
    for options in [{"weights": "weigth"}, {"penalty_factor": {"Weight": 0}}]:
        with pytest.raises(ValueError, match="did you mean 'weight'"):
            riata.fit_path("y ~ .", f, **options)
    with pytest.raises(ValueError, match="did you mean 'Age'"):
        riata.stepwise("y ~ .", f, force="age")
    with pytest.raises(ValueError, match="lacks the column.*'Age'; did you mean 'age'"):
        riata.fit_glm("y ~ Age", f).predict({"age": 1})
