"""Choose and shrink regression models.

A method returns a family of candidate fits, and picking one gives a `Model`.
"""

from . import families
from ._paths.cv_path import cv_path
from ._paths.fit_path import fit_path
from ._plots.coefficients import plot_coefficients
from ._regression.fit_glm import fit_glm
from ._results.cross_validation import CrossValidation
from ._results.model import Model
from ._results.path import Path
from ._results.regression import JointTest, Regression
from ._support.caller import ConvergenceWarning

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "CrossValidation",
    "JointTest",
    "Model",
    "Path",
    "Regression",
    "cv_path",
    "families",
    "fit_glm",
    "fit_path",
    "plot_coefficients",
]
