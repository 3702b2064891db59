"""The words that each argument takes, as types, so that a type checker finds a misspelt one."""

from typing import Literal, TypeAlias

FamilyName: TypeAlias = Literal["gaussian", "binomial", "poisson", "multinomial", "cox", "gamma"]
MeasureName: TypeAlias = Literal["mse", "mae", "deviance", "class", "auc", "concordance"]
CriterionName: TypeAlias = Literal["aic", "aicc", "bic", "ebic"]
SubsetCriterion: TypeAlias = Literal[CriterionName, "rss", "cp", "adj_r2", "cv", "1se"]
Missing: TypeAlias = Literal["error", "drop"]
Unseen: TypeAlias = Literal["error", "baseline"]
PredictionKind: TypeAlias = Literal["response", "link", "class"]
StandardErrors: TypeAlias = Literal["classical", "robust", "HC0", "HC1", "HC2", "HC3"]
Direction: TypeAlias = Literal["both", "forward", "backward"]
CvRule: TypeAlias = Literal["min", "1se"]
RidgeRule: TypeAlias = Literal["gcv", "loocv", "hkb", "lw"]
RidgeScale: TypeAlias = Literal["fit_ridge", "fit_path", "Ridge", "ElasticNet"]
PathAxis: TypeAlias = Literal["lambda", "norm", "share", "deviance"]
