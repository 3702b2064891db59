"""Frames are encoded once, and prediction is right or refuses."""

import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import AWKWARD_NAMES, people
from reference import in_library
from scipy import sparse

import riata

NAMES = ["x", "z", "k", "g[T.b]", "g[T.c]", "h[T.high]", "flag[T.True]"]


def by_hand(f):
    return np.c_[f.x, f.z, f.k, f.g == "b", f.g == "c", f.h == "high", f.flag].astype(float)


@pytest.fixture
def f():
    return people()


def test_every_door_gives_the_same_fit(f, lib):
    expected = riata.cv_path(by_hand(f), f.y.to_numpy())
    data = lib(f)
    for arguments in [("y ~ .", data), (data, "y"), (lib(f.drop(columns="y")), data["y"])]:
        cv = riata.cv_path(*arguments)
        assert cv.feature_names == NAMES
        assert_allclose(cv.mean, expected.mean)
        for other in ("pandas", "polars"):
            assert_allclose(cv.predict(in_library(f, other)), expected.predict(by_hand(f)))
    assert cv.term_columns["g"] == [3, 4]


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("g", lambda s: s.astype("string")),
        ("g", lambda s: s.astype(object)),
        ("g", lambda s: s.astype("category")),
        ("x", lambda s: s.astype(object)),
        ("x", lambda s: s.astype("Float64")),
        ("x", lambda s: s.map(Decimal)),
        ("k", lambda s: s.astype("Int8")),
        ("k", lambda s: s.astype(object)),
        ("flag", lambda s: s.astype("boolean")),
        ("flag", lambda s: s.astype(object)),
    ],
)
def test_the_storage_type_of_a_column_has_no_effect(f, name, convert):
    other, plain = f.assign(**{name: convert(f[name])}), riata.fit_glm("y ~ .", f)
    fit = riata.fit_glm("y ~ .", other)
    assert fit.feature_names == NAMES
    assert_allclose([fit.predict(f), plain.predict(other)], [plain.predict(f)] * 2)


def test_polars_categoricals_and_lazy_frames(f):
    data = in_library(f, "polars").with_columns(pl.col("g").cast(pl.Categorical))
    assert_allclose(riata.fit_glm("y ~ .", data.lazy()).coef, riata.fit_glm("y ~ .", f).coef)


@pytest.mark.parametrize("door", ["frame", "dot", "quoted"])
def test_columns_are_matched_by_name_whatever_they_are_called(d, lib, door):
    frame = pd.DataFrame(d.X, columns=AWKWARD_NAMES).assign(**{"the y": d.y})
    quoted = " + ".join(f"`{name}`" for name in AWKWARD_NAMES)
    formula = f"`the y` ~ {'.' if door == 'dot' else quoted}"
    path = riata.fit_path(*((lib(frame), "the y") if door == "frame" else (formula, lib(frame))))
    assert path.feature_names == AWKWARD_NAMES
    assert_array_equal(path.predict(lib(frame.iloc[:, ::-1])), path.predict(lib(frame)))
    assert_allclose(path.predict(d.X), riata.fit_path(d.X, d.y).predict(d.X))
    assert_allclose(path.predict(frame.iloc[3, ::-1]), path.predict(d.X[3:4]))
    with pytest.raises(ValueError, match="lacks the column.* 'größe'"):
        path.predict(lib(frame.drop(columns="größe")))
    with pytest.raises(ValueError, match="X has 7 columns, but the model was fitted on 8"):
        path.predict(d.X[:, :7])


def test_names_stay_text_in_html(d):
    frame = pd.DataFrame(d.X, columns=AWKWARD_NAMES)
    fit = riata.fit_glm(frame, d.y)
    for result in (fit, fit.summary(), fit.test("<b>"), riata.fit_path(frame, d.y).at(0.1)):
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
    assert "<table>" in riata.cv_path(frame, d.y)._repr_html_()


def test_levels_that_either_side_lacks(f, lib):
    declared = f.assign(g=pd.Categorical(f.g, ["a", "never", "b", "c"]))
    fit, plain = riata.fit_glm("y ~ .", lib(declared)), riata.fit_glm("y ~ .", f)
    assert fit.feature_names[3] == "g[T.never]"
    assert_allclose(fit.predict(lib(f[f.g == "c"])), plain.predict(f)[f.g == "c"])
    with pytest.warns(UserWarning, match="aliased column.*never"):
        assert_allclose(fit.predict(lib(f.assign(g="never"))), plain.predict(f.assign(g="a")))
    assert_allclose(plain.predict(lib(declared)), plain.predict(f))
    reordered = f.assign(h=f.h.cat.reorder_categories(["high", "low"]))
    assert_allclose(plain.predict(lib(reordered)), plain.predict(f))


def test_an_unseen_level_is_refused_unless_the_baseline_is_asked_for(f, lib):
    cv, new = riata.cv_path("y ~ .", f), lib(f.assign(g="mars"))
    with pytest.raises(ValueError, match="column 'g' has the level 'mars'"):
        cv.predict(new)
    assert_array_equal(cv.predict(new, unseen="baseline"), cv.predict(f.assign(g="a")))


@pytest.mark.parametrize("formula", ["y ~ factor(k)", "y ~ declared", "y ~ text"])
def test_a_factor_may_arrive_as_any_kind_of_number(f, formula):
    f = f.assign(declared=f.k.astype("category"), text=f.k.astype(str).astype("category"))
    fit = riata.fit_glm(formula, f)
    for k in (f.k, f.k.astype(float), f.k.astype(str)):
        new = pd.DataFrame({"k": k, "declared": k, "text": k})
        assert_allclose(fit.predict(new), f.groupby("k").y.transform("mean"))


def test_a_number_may_not_arrive_as_text(f):
    with pytest.raises(ValueError, match="column 'x' must hold numbers"):
        riata.fit_glm("y ~ .", f).predict(f.assign(x="n/a"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (
            ["1,200", "350", "n/a"] * 40,
            "'odd' is text, such as 'n/a', but mostly looks like numbers",
        ),
        (["−1", "2-", "−3"] * 40, "'odd' is text, such as '2-', but mostly looks like numbers"),
        ([f"person {i}" for i in range(120)], "'odd' has 120 levels in 120 rows"),
    ],
)
def test_doubtful_text_must_be_declared(f, lib, values, message):
    with pytest.raises(ValueError, match=message):
        riata.fit_path("y ~ .", lib(f.assign(odd=values)))
    by_type = riata.fit_path("y ~ x + odd", lib(f.assign(odd=pd.Categorical(values))))
    by_formula = riata.fit_path("y ~ x + factor(odd)", lib(f.assign(odd=values)))
    assert_array_equal(by_type.coefs, by_formula.coefs)


def test_other_unusable_frames(f):
    dated = f.assign(day=pd.Timestamp("2020-01-01"))
    with pytest.raises(ValueError, match="column 'day' holds datetime"):
        riata.fit_path(dated, "y")
    assert riata.fit_path("y ~ . - day", dated).feature_names == NAMES
    with pytest.raises(ValueError, match="more than one column called 'x'"):
        riata.fit_path(pd.concat([f, f.x], axis=1), "y")
    with pytest.raises(ValueError, match="y has X's index in another order"):
        riata.fit_path(f[["x", "z"]], f.y.sort_values())
    with pytest.raises(ValueError, match="weights names 'w', which is not a column"):
        riata.fit_path(f, "y", weights="w")


def with_gaps(f):
    f = f.assign(w=f.k * 1.0, off=f.z / 10, fold=np.arange(len(f)) % 4)
    f.loc[[3, 9], "x"], f.loc[[9, 20], "g"], f.loc[31, "y"], f.loc[40, "w"] = (
        np.nan,
        None,
        np.nan,
        np.nan,
    )
    return f


def test_missing_values_are_counted_by_column(f, lib):
    gappy = lib(with_gaps(f))
    with pytest.raises(ValueError, match=r"missing in 'y' \(1\), 'x' \(2\), 'g' \(2\), 'w' \(1\)"):
        riata.cv_path("y ~ x + g", gappy, weights="w")
    with pytest.raises(ValueError, match=r"missing in 'x' \(2\)"):
        riata.fit_path(gappy[["x", "z"]], f.y.to_numpy())
    for fit in (riata.fit_glm("y ~ x", f), riata.fit_glm(f[["x"]], f.y)):
        with pytest.raises(ValueError, match=r"missing in 'x' \(2\): prediction never drops a row"):
            fit.predict(gappy)


def test_dropped_rows_take_their_weights_offsets_and_folds_with_them(f, lib):
    f, formula = with_gaps(f), "y ~ scale(x) + g"
    roles = {"weights": "w", "offset": "off", "folds": "fold"}
    expected = riata.cv_path(formula, f.dropna(), **roles)
    arrays = {role: f[name].to_numpy() for role, name in roles.items()}
    splits = [(np.flatnonzero(f.fold != k), np.flatnonzero(f.fold == k)) for k in range(4)]
    X = np.c_[f.x, np.where(f.g.isna(), np.nan, f.g == "b"), f.g == "c"]
    for arguments, options in [
        ((formula, lib(f)), roles),
        ((formula, lib(f)), arrays | {"folds": splits}),
        ((X, f.y.to_numpy()), arrays),
        ((sparse.csr_array(X), f.y.tolist()), arrays),
        ((lib(pd.DataFrame(X).add_prefix("c")), lib(f)["y"]), arrays),
    ]:
        cv = riata.cv_path(*arguments, missing="drop", **options)
        assert_allclose(cv.mean, expected.mean)
        assert (cv.n_dropped, cv.at("min").dropped_rows.tolist()) == (5, [3, 9, 20, 31, 40])
        assert "dropped for missing values: 5" in str(cv)


def test_columns_with_a_role_are_not_predictors(f, lib):
    data = lib(f.assign(w=f.k * 1.0, off=f.z / 10, fold=f.k))
    for arguments in [("y ~ .", data), (data, "y")]:
        cv = riata.cv_path(*arguments, weights="w", offset="off", folds="fold")
        assert cv.feature_names == NAMES
        assert_allclose(cv.predict(data), cv.predict(f, offset=np.zeros(len(f))) + f.z / 10)


def test_options_by_the_name_of_a_column_or_a_term(f):
    named = riata.fit_path(
        "y ~ .", f, penalty_factor={"g": 0, "z": np.inf}, upper=pd.Series({"g[T.b]": 0.1})
    )
    factor, upper = [1, np.inf, 1, 0, 0, 1, 1], np.where(np.arange(7) == 3, 0.1, np.inf)
    listed = riata.fit_path(by_hand(f), f.y, penalty_factor=factor, upper=upper)
    assert_allclose(named.coefs, listed.coefs)
    with pytest.raises(ValueError, match="lower names 'q', which is neither a column nor a term"):
        riata.fit_path("y ~ .", f, lower={"q": 0})


def test_classes_keep_their_declared_order(f, lib):
    for arguments in [("h ~ z + y", lib(f)), (lib(f[["z", "y"]]), lib(f)["h"])]:
        assert riata.fit_glm(*arguments, family="binomial").classes.tolist() == ["low", "high"]


def test_a_wide_dummy_design_stays_sparse(lib):
    r = np.random.default_rng(0)
    f = pd.DataFrame(
        {"x": r.random(3000), "g": r.integers(0, 200, 3000), "h": r.integers(0, 3, 3000)}
    )
    f["y"] = f.x * (f.g % 3) + r.standard_normal(3000)
    path = riata.fit_path("y ~ factor(g) * x + factor(h):poly(x, 2)", lib(f), n_lambdas=10)
    design = path._predictor.encoding.transform(lib(f), "error")[0]
    assert sparse.issparse(design)
    assert_allclose(path.predict(f[:20]), path.predict(f)[:20])  # Twenty rows are built dense.


def test_fitting_leaves_the_frame_alone_and_a_pickle_holds_none_of_it():
    f = people(20_000)
    before = f.copy()
    path = riata.fit_path("y ~ . + poly(x, 3) + cut(z, 4)", f, n_lambdas=5)
    pd.testing.assert_frame_equal(f, before)
    saved = pickle.dumps(path)
    assert len(saved) < len(f)
    assert_array_equal(pickle.loads(saved).predict(f), path.predict(f))


def test_only_formulas_and_plots_need_their_extras():
    code = """
import sys
sys.modules.update(formulaic=None, matplotlib=None, pandas=None)
import polars, pytest, riata
frame = polars.DataFrame({"x": [1.0, 2, 4, 3], "g": ["a", "b", "a", "b"], "y": [1.0, 3, 4, 4]})
path = riata.fit_path(frame, "y")
assert path.feature_names == ["x", "g[T.b]"]
with pytest.raises(ImportError, match=r"riata.frames"):
    riata.fit_path("y ~ x", frame)
with pytest.raises(ImportError, match=r"riata.plot"):
    path.plot()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
