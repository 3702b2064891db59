"""The compiled core's parts, put together without the layers above them."""

import numpy as np
from scipy import sparse

from riata import _core


def matrix_of(X):
    return _core.SparseMatrix(X) if sparse.issparse(X) else _core.DenseMatrix(X)


def scales_of(X):
    """Each column's mean, and the inverse of its standard deviation."""
    X = X.toarray() if sparse.issparse(X) else X
    return X.mean(axis=0), 1 / X.std(axis=0)


def datafit_of(X, loss, quantized=None):
    design = _core.design_of(matrix_of(X), quantized, *scales_of(X), True, _core.Threads())
    return _core.RowDatafit(design, loss)


def structure_of(X, tol=1e-6, **changes):
    """A penalty's arguments, for standardised columns without bounds."""
    ones = np.ones(X.shape[1])
    arrays = {"unit": ones, "factor": ones, "lower": -np.inf * ones, "upper": np.inf * ones}
    return arrays | {"inverse": scales_of(X)[1], "tol": tol} | changes


def solve(X, loss, penalty, lambdas):
    """The last solution's standardised coefficients, and its linear predictor."""
    solver = _core.PathSolver(datafit_of(X, loss), penalty)
    solver.run(np.asarray(lambdas, float), None, X.shape[1])
    columns, values, intercepts, _ = solver.solutions(0, solver.n_solved)
    coef, (centre, inverse) = np.zeros(X.shape[1]), scales_of(X)
    coef[columns] = values[-1, 0]
    return coef / inverse, intercepts[-1, 0] + (X - centre) @ coef
