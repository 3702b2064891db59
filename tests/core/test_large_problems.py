"""Problems that are large enough to be screened or steered by a quantized copy are still solved."""

import numpy as np
import pytest
from family_oracle import FAMILIES, problem, worst_violation
from numpy.testing import assert_allclose

import riata


def fit(name, X, y, **options):
    path = riata.fit_path(X, y, family=FAMILIES[name], **{"n_lambdas": 20} | options)
    assert worst_violation(path, name, X, y, **options) <= options.get("tol", 1e-4)
    return path


@pytest.mark.parametrize("order", "FC")
@pytest.mark.parametrize("name", ["logit", "poisson", "probit", "multinomial", "grouped", "efron"])
def test_each_family(each_kernel_table, name, order):
    X, y = problem(name, 1, 4099, 37)
    fit(name, np.asarray(X, order=order), y, n_threads=2)


@pytest.mark.parametrize("name", ["logit", "multinomial"])
@pytest.mark.parametrize(
    "options",
    [
        {"intercept": False},
        {"l1_ratio": 0.05, "standardize": False},
        {"tol": 1e-9},
        {"n_lambdas": 100},
    ],
    ids=str,
)
def test_options(name, options):
    X, y = problem(name, 2, 3000, 50)
    fit(name, X, y, weights=np.arange(3000) % 4, **options)


@pytest.mark.parametrize(
    "spoil", ["outlier", "weightless outlier", "copies", "powers", "separable"]
)
def test_columns_that_16_bits_cannot_hold(spoil):
    (X, y), weights = problem("logit", 3, 3000, 50), np.ones(3000)
    if "outlier" in spoil:
        X[7, :5], weights[7] = 1e9, spoil == "outlier"
    elif spoil == "copies":
        X[:, 10:13] = np.c_[X[:, 0], X[:, 1] + X[:, 2], X[:, 3] * (1 + 1e-7 * X[:, 4])]
    elif spoil == "powers":
        X[:, 10:20] = (X[:, :1] - X[:, 0].min()) ** np.arange(1, 11)
    else:
        y = 1.0 * (X[:, 0] > np.median(X[:, 0]))
    fit("logit", X, y, weights=weights)


def test_an_unpenalised_end_is_the_maximum_likelihood_fit():
    X, y = problem("poisson", 4, 4000, 40)
    path = riata.fit_path(X, y, family="poisson", lambdas=np.linspace(0.2, 0, 21))
    assert_allclose(path.coefs[-1], riata.fit_glm(X, y, family="poisson").coef, rtol=1e-7)


@pytest.mark.parametrize("noise", [1, 1e-9])
def test_a_large_least_squares_fit_keeps_its_digits(noise):
    X, y = problem("gaussian", 5, 20_000, 8)
    y = X.sum(axis=1) + noise * (y - 3)
    expected = np.linalg.lstsq(np.c_[X, np.ones(len(y))], y, None)
    assert_allclose(riata.fit_glm(X, y).coef, expected[0][:-1], rtol=1e-10)
    assert_allclose(
        riata.best_subsets(X, y).rss[-1], expected[1], rtol=1e-10 if noise == 1 else 1e-4
    )


@pytest.mark.parametrize("layout", ["F8", "C8", "F4", "C4"])
@pytest.mark.parametrize("name", ["gaussian", "logit"])
@pytest.mark.parametrize("n", [9, 33, 64, 65, 129, 1025, 2049, 9000, 45_000])
def test_every_proportion(n, name, layout):
    """Rows and columns go in batches, and either may be fewer than a batch of the other."""
    X, y = problem(name, n, n, 140_000 // n)
    fit(name, np.asarray(X, "f" + layout[1], order=layout[0]), y, n_threads=2)


@pytest.mark.parametrize("seed", range(4))
def test_grouped_classes_do_not_drift_where_their_loss_is_flat(seed):
    X, y = problem("grouped", seed, 4099, 37)
    fit("grouped", X, y, tol=1e-8)
