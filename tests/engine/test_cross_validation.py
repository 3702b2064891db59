import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import clipped_deviance, cv_by_hand, kkt_residuals, squared_error
from problems import simulate
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)

import riata


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("family", "measure", "loss"),
    [
        ("gaussian", "mse", squared_error),
        ("gaussian", "mae", lambda y, link: abs(y - link)),
        ("binomial", "deviance", clipped_deviance),
        ("binomial", "class", lambda y, link: (link > 0) != y),
    ],
)
def test_equals_a_loop_by_hand(store, either_design, family, measure, loss, intercept):
    X, y = simulate(0, 90, 14, family, density=0.6)
    r = np.random.default_rng(1)
    options = {"weights": r.exponential(size=90), "offset": 0.2 * r.standard_normal(90)}
    options |= {"family": family, "l1_ratio": 0.7, "intercept": intercept, "tol": 1e-9}
    cv = riata.cv_path(store(X), y, folds=4, measure=measure, **options)
    assert_allclose((cv.mean, cv.se), cv_by_hand(X, y, cv.folds, cv.lambdas, loss, **options), 1e-6)


def test_leave_one_out(d):
    cv = riata.cv_path(d.X, d.y, folds=d.n, n_lambdas=10)
    assert_allclose((cv.mean, cv.se), cv_by_hand(d.X, d.y, cv.folds, cv.lambdas, squared_error))


def test_folds_are_seeded_balanced_and_stratified(d):
    first, again, other = (riata.cv_path(d.X, d.yb, family="binomial", seed=s) for s in (0, 0, 1))
    assert_array_equal(first.mean, again.mean)
    assert (first.folds != other.folds).any()
    assert np.ptp(np.bincount(first.folds)) == 0
    assert np.ptp(np.bincount(first.folds, d.yb)) <= 1


def test_repeats_average_the_score_without_shrinking_its_error(d):
    cv = riata.cv_path(d.X, d.y, repeats=3)
    singles = [riata.cv_path(d.X, d.y, folds=folds) for folds in cv.folds]
    assert_allclose(cv.mean, np.mean([single.mean for single in singles], axis=0))
    assert_allclose(cv.se, np.mean([single.se for single in singles], axis=0), rtol=0.05)


@pytest.mark.parametrize(
    "splitter",
    [
        KFold(4),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(5, train_size=0.5, test_size=0.2, random_state=0),
        TimeSeriesSplit(4),
    ],
)
def test_splitters_and_their_splits(d, either_design, splitter):
    cv = riata.cv_path(d.X, d.y, folds=splitter)
    errors = [
        (riata.fit_path(d.X[a], d.y[a], lambdas=cv.lambdas).predict(d.X[b]) - d.y[b, None]) ** 2
        for a, b in splitter.split(d.X)
    ]
    assert_allclose(cv.mean, np.concatenate(errors).mean(axis=0))
    for splits in (splitter.split(d.X), list(splitter.split(d.X))):
        assert_array_equal(riata.cv_path(d.X, d.y, folds=splits).mean, cv.mean)


def test_out_of_fold_predictions_give_the_scores(d):
    options = {"family": "binomial", "measure": "auc", "folds": np.arange(d.n) % 4}
    cv = riata.cv_path(d.X, d.yb, keep_predictions=True, **options)
    areas = [roc_auc_score(d.yb[k::4], cv.predictions[k::4, 20]) for k in range(4)]
    assert_allclose(cv.mean[20], np.mean(areas))
    assert cv.mean[cv.index_min] == pytest.approx(cv.mean.max())
    assert riata.cv_path(d.X, d.yb, **options).predictions is None


def test_several_l1_ratios_share_folds_and_the_best_wins(d):
    cv = riata.cv_path(d.X, d.y, l1_ratio=[0, 1, 0.5])
    for candidate in cv.candidates:
        alone = riata.cv_path(d.X, d.y, l1_ratio=candidate.l1_ratio)
        assert_array_equal(candidate.mean, alone.mean)
    assert cv.mean.min() == min(candidate.mean.min() for candidate in cv.candidates)


@pytest.mark.parametrize("p", [8, 150])
def test_default_grid_goes_on_past_an_optimum_at_its_end(either_design, p):
    X, y = simulate(0, 600, p, correlation=0.8)
    y = X[:, 0] / X[:, 0].std() + 0.1 * y
    cv = riata.cv_path(X, y, l1_ratio=0, keep_predictions=True)
    assert len(cv.lambdas) > 100
    assert cv.index_min < len(cv.lambdas) - 1 or cv.path.ended != "grid"
    assert_allclose(np.diff(np.log(cv.lambdas)), np.log(1e-4) / 99)
    assert kkt_residuals(cv.path, X, y, l1_ratio=0).max() <= 1e-4
    by_hand = cv_by_hand(X, y, cv.folds, cv.lambdas, squared_error, l1_ratio=0)[0]
    assert_allclose(
        [cv.mean, squared_error(y[:, None], cv.predictions).mean(0)], [by_hand] * 2, 1e-4
    )
    with pytest.warns(UserWarning, match="lambda_min_ratio: the best score is at the smallest"):
        assert len(riata.cv_path(X, y, l1_ratio=0, lambda_min_ratio=1e-4).lambdas) == 100


def test_given_lambdas_keep_their_order(d):
    shuffled = riata.cv_path(d.X, d.y, lambdas=[0.01, 1, 0.1, 0.01])
    ordered = riata.cv_path(d.X, d.y, lambdas=[1, 0.1, 0.01])
    assert_array_equal(shuffled.mean, ordered.mean[[2, 0, 1, 2]])
    assert (shuffled.lambda_min, shuffled.lambda_1se) == (ordered.lambda_min, ordered.lambda_1se)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds must be an integer of at least 2"),
        ({"folds": [0, 1]}, "folds must have one value for each of the 100 rows"),
        ({"folds": [None] + [0, 1, 2] * 33}, "folds has a missing value in row 0"),
        ({"folds": [([0, 1], [1]), ([0], [1])]}, "split 0 tests rows that it also trains on"),
        ({"folds": [([0, 1], [100]), ([0], [1])]}, "row numbers from 0 to 99"),
        ({"folds": KFold(), "repeats": 2}, "repeats needs random folds"),
        ({"measure": "auc"}, "measure, for the gaussian family, must be one of"),
        ({"se_by": "rows"}, "se_by must be one of"),
        ({"seed": -1}, "seed must be"),
        ({"l1_ratio": []}, "l1_ratio is empty"),
    ],
)
def test_bad_options_are_named(d, options, message):
    with pytest.raises(ValueError, match=message):
        riata.cv_path(d.X, d.y, **options)


def test_a_stratified_splitter_sees_the_classes(d):
    y = np.digitize(d.y, [-1, 2])
    cv = riata.cv_path(d.X, y, family="multinomial", folds=StratifiedKFold(4), n_lambdas=5)
    assert all(np.ptp(np.bincount(cv.folds[y == k])) <= 1 for k in range(3))
