"""Choose and shrink regression models.

A method returns a family of candidate fits, and picking one gives a `Model`.
"""

from . import families
from ._api.assess import assess
from ._api.best_model import best_model
from ._api.best_subsets import best_subsets
from ._api.compare import compare
from ._api.convert_lambda import convert_lambda
from ._api.cv_path import cv_path
from ._api.fit_glm import fit_glm
from ._api.fit_path import fit_path
from ._api.fit_ridge import fit_ridge
from ._api.lasso_effect import lasso_effect
from ._api.plot_coefficients import plot_coefficients
from ._api.plot_subsets import plot_subsets
from ._api.rigorous_lasso import rigorous_lasso
from ._api.stepwise import stepwise
from ._results.assessment import Assessment
from ._results.comparison import Comparison
from ._results.cross_validation import CrossValidation
from ._results.model import Model
from ._results.path import Path
from ._results.regression import JointTest, Regression
from ._results.ridge import RidgePath
from ._results.rigorous import Effect, RigorousLasso
from ._results.selection import BestModel, Stepwise
from ._results.subsets import Subsets
from ._results.work import Work
from ._saving.files import load, save
from ._support.caller import ConvergenceWarning
from ._support.errors import SeparationError

__version__ = "0.2.0.dev0"

__all__ = [
    "Assessment",
    "BestModel",
    "Comparison",
    "ConvergenceWarning",
    "CrossValidation",
    "Effect",
    "JointTest",
    "Model",
    "Path",
    "Regression",
    "RidgePath",
    "RigorousLasso",
    "SeparationError",
    "Stepwise",
    "Subsets",
    "Work",
    "assess",
    "best_model",
    "best_subsets",
    "compare",
    "convert_lambda",
    "cv_path",
    "families",
    "fit_glm",
    "fit_path",
    "fit_ridge",
    "lasso_effect",
    "load",
    "plot_coefficients",
    "plot_subsets",
    "rigorous_lasso",
    "save",
    "stepwise",
]
