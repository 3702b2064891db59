"""riata's methods as scikit-learn estimators. This needs the extra `sklearn`."""

from .._support.extras import require

require("sklearn")

from ._penalised import (  # noqa: E402
    ElasticNetClassifier,
    ElasticNetClassifierCV,
    ElasticNetRegressor,
    ElasticNetRegressorCV,
)
from ._selection import (  # noqa: E402
    BestSubsetClassifier,
    BestSubsetRegressor,
    StepwiseClassifier,
    StepwiseRegressor,
)

__all__ = [
    "BestSubsetClassifier",
    "BestSubsetRegressor",
    "ElasticNetClassifier",
    "ElasticNetClassifierCV",
    "ElasticNetRegressor",
    "ElasticNetRegressorCV",
    "StepwiseClassifier",
    "StepwiseRegressor",
]
