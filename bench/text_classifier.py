"""Times L1 text classification through the estimators, beside scikit-learn's own solvers.

Both minimise the same objective on unstandardised TF-IDF, each to its default accuracy. liblinear
penalises its intercept, so that is scaled until the penalty is negligible.
"""

import argparse
import warnings

import numpy as np
import real_data
from measure import describe_machine, time_python
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold
from tables import Table

import riata
from riata.sklearn import ElasticNetClassifier, ElasticNetClassifierCV

SOLVERS = {"text-binary": ["liblinear", "saga"], "text-20-topics": ["saga"]}
N_FOLDS = 5
GRID = np.geomspace(0.5, 0.005, 10)  # As shares of the least penalty that keeps every word out.
SINGLE = 0.02


def side(X, y, solver: str, lambdas: np.ndarray):
    ours = {"standardize": False, "n_threads": 1}
    theirs = {"solver": solver, "intercept_scaling": 100, "max_iter": 1000, "random_state": 0}
    folds = StratifiedKFold(N_FOLDS)
    if len(lambdas) == 1 and solver == "riata":
        estimator = ElasticNetClassifier(lam=lambdas[0], **ours)
    elif len(lambdas) == 1:
        estimator = LogisticRegression(alpha=len(y) * lambdas[0], l1_ratio=1, **theirs)
    elif solver == "riata":
        estimator = ElasticNetClassifierCV(lambdas=lambdas, cv=folds, **ours)
    else:
        estimator = LogisticRegressionCV(
            alphas=len(y) * lambdas, l1_ratios=[1], cv=folds, scoring="neg_log_loss", **theirs
        )

    def objective(fitted) -> float:
        eta = fitted.decision_function(X)
        eta = np.c_[0 * eta, eta] if eta.ndim == 1 else eta
        loss = -log_softmax(eta, axis=1)[np.arange(len(y)), y].mean()
        return loss + lambdas[0] * np.abs(fitted.coef_).sum()

    warnings.simplefilter("ignore")
    return lambda: estimator.fit(X, y), objective


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patience", type=float, default=20, help="times riata's time")
    patience = parser.parse_args().patience
    print(describe_machine())
    headings = "riata (s)", "Fastest of scikit-learn's", "Ratio", "Its objective, less riata's"
    table = Table("text", "Classes", "Task", *headings)
    for name, solvers in SOLVERS.items():
        X, y = real_data.read(name)
        X, y = X.tocsr(), y.astype(int)
        family = "binomial" if y.max() == 1 else "multinomial"
        largest = riata.fit_path(X, y, family=family, standardize=False, n_lambdas=1).lambdas[0]
        for task, shares in (("One λ", [SINGLE]), (f"{N_FOLDS}-fold CV of {len(GRID)} λs", GRID)):
            lambdas = largest * np.array(shares)
            ours = time_python(side, X, y, "riata", lambdas, cores=1, cap=600)
            cap = patience * ours.seconds
            theirs = {
                own: time_python(side, X, y, own, lambdas, cores=1, cap=cap) for own in solvers
            }
            cells = ", ".join(solvers), f"over {patience:g}x", ""
            if finished := [own for own in solvers if theirs[own]]:
                best = min(finished, key=lambda own: theirs[own].seconds)
                excess = f"{theirs[best].output - ours.output:.0e}" * (len(lambdas) == 1)
                cells = best, f"{theirs[best].seconds / ours.seconds:.1f}x", excess
            table.add(y.max() + 1, task, f"{ours.seconds:.2g}", *cells)


if __name__ == "__main__":
    main()
