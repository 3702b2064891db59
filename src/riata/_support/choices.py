"""The words that each argument takes, as types, so that a type checker finds a misspelt one."""

from typing import Any, Literal, get_args

type FamilyName = Literal["gaussian", "binomial", "poisson", "multinomial", "cox", "gamma"]
type MeasureName = Literal["mse", "mae", "deviance", "class", "auc", "concordance"]
type CriterionName = Literal["aic", "aicc", "bic", "ebic"]
type SubsetCriterion = Literal[CriterionName, "rss", "cp", "adj_r2", "cv", "1se"]
type Missing = Literal["error", "drop"]
type Unseen = Literal["error", "baseline"]
type PredictionKind = Literal["response", "link", "class"]
type StandardErrors = Literal["classical", "robust", "HC0", "HC1", "HC2", "HC3"]
type Direction = Literal["both", "forward", "backward"]
type CvRule = Literal["min", "1se"]
type RidgeRule = Literal["gcv", "loocv", "hkb", "lw"]
type RidgeScale = Literal["fit_ridge", "fit_path", "Ridge", "ElasticNet"]
type PathAxis = Literal["lambda", "norm", "share", "deviance"]


def words_of(choices: Any) -> list[Any]:
    """The words of one of these types, with those of any that it names."""
    parts = get_args(choices.__value__)
    return [*([part] if isinstance(part, str) else words_of(part)) for part in parts]
