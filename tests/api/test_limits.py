"""Requests that are too large or malformed are refused, and large ones that fit are served."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import riata

CAPPED = """
import resource, numpy as np, pandas as pd, riata
from scipy import sparse
r = np.random.default_rng(0)
X, y = r.standard_normal((50, 4)), r.standard_normal(50)
wide = sparse.random(50, 10**6, 1e-4, "csc", random_state=r)
riata.cv_path(X, y)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
for request in [
    lambda: riata.fit_path(sparse.coo_array((50, 2 * 10**9)), y),
    lambda: riata.fit_path(sparse.coo_array((50, 10**7)), y),
    lambda: riata.fit_path(wide, y, l1_ratio=0, n_lambdas=10**6),
    lambda: riata.fit_ridge(wide, y, n_lambdas=10**6),
    lambda: riata.fit_ridge(wide, y, n_lambdas=1000),
    lambda: riata.cv_path(X, y, repeats=10**9),
    lambda: riata.fit_glm(r.standard_normal((50, 20_000)), y),
    lambda: riata.best_subsets(r.standard_normal((50, 20_000)), y, n_best=10**5),
    lambda: riata.fit_path(X, y, lambdas=np.ones(10**5)).predict(np.zeros((10**5, 4))),
]:
    try:
        request()
    except (MemoryError, ValueError) as error:
        print(error)
    else:
        raise SystemExit("a request was granted")
assert riata.fit_path(X, y).kkt.max() <= 1e-4
"""


@pytest.mark.measures_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_request_too_large_for_memory_raises():
    subprocess.run([sys.executable, "-c", CAPPED], check=True, timeout=120)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ (a + b + c)^99",
        "y ~ .^9",
        "y ~ a^99999999999",
        "y ~ " + "*".join("abcdefghijklmnopqrstuvwx"),
    ],
)
def test_a_formula_that_would_expand_for_ever_is_refused(formula):
    frame = pd.DataFrame(np.eye(25), columns=list("abcdefghijklmnopqrstuvwxy"))
    with pytest.raises(ValueError, match="expands to more than"):
        riata.fit_path(formula, frame)


def test_a_plain_fit_to_far_more_columns_than_rows_keeps_the_first_that_it_can():
    r = np.random.default_rng(0)
    X, y = np.repeat(r.standard_normal((40, 1500)), 2, axis=1), r.standard_normal(40)
    fit = riata.fit_glm(X, y)
    assert np.flatnonzero(~fit.aliased).tolist() == list(range(0, 78, 2))
    assert_allclose(fit.predict(X), y)


def test_a_vast_group_is_refused():
    with pytest.raises(ValueError, match="groups.*at most 5000"):
        riata.fit_path(sparse.eye_array(3, 50_000), [0, 1, 2], groups=np.zeros(50_000))


def test_a_side_past_two_to_the_31_is_refused():
    for X in (np.broadcast_to(1.0, (2**31, 2)), sparse.coo_array((2, 2**31))):
        with pytest.raises(ValueError, match="at most 2147"):
            riata.fit_path(X, [0, 1])


@pytest.mark.measures_memory
@pytest.mark.parametrize("order", "FC")
def test_more_than_two_to_the_31_entries_are_fitted(order):
    try:
        X = np.zeros((2200, 10**6), "f4", order)  # Pages that are never written take no memory.
    except MemoryError:
        pytest.skip("there is no room to map 9 GB")
    X[-30:, -1] = np.arange(30)
    model = riata.fit_path(X, 2.0 * X[:, -1], lambdas=1e-3).at(1e-3)
    assert model.selected == ["x999999"]
    assert_allclose(model.coef[-1], 2, rtol=1e-3)


@pytest.mark.parametrize(
    ("layout", "spoil"),
    [
        ("coo", lambda S: S.col.__setitem__(0, 99)),
        ("coo", lambda S: S.row.__setitem__(0, -1)),
        ("coo", lambda S: setattr(S, "data", S.data[:-3])),
        ("csr", lambda S: setattr(S, "indptr", S.indptr[:-1])),
        ("csc", lambda S: setattr(S, "data", S.data[:-3])),
        ("csc", lambda S: S.indptr.__setitem__(0, -5)),
        ("bsr", lambda S: S.indices.__setitem__(0, 99)),
        ("lil", lambda S: S.rows[0].__setitem__(0, 99)),
        ("lil", lambda S: S.data[0].append(1.0)),
        ("dia", lambda S: setattr(S, "offsets", S.offsets[:-2])),
    ],
)
def test_a_malformed_sparse_array_of_any_layout(d, layout, spoil):
    S = sparse.coo_array(d.X[:20]).asformat(layout)
    model = riata.fit_glm(S, d.y[:20])
    spoil(S)
    for call in (lambda: riata.fit_path(S, d.y[:20]), lambda: model.predict(S)):
        with pytest.raises(ValueError, match="X is a malformed sparse matrix"):
            call()
