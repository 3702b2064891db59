"""The compiled core. This lists what Python may use of it, and `__init__.pyi` gives the types."""

from . import tuning
from .datafit.datafit import Datafit
from .datafit.gram_datafit import GramDatafit
from .datafit.remote_datafit import RemoteDatafit
from .datafit.row_datafit import RowDatafit
from .design import DenseMatrix, SparseMatrix, design_of
from .design.design import Design
from .design.matrix import Matrix
from .design.quantized import Float32SparseMatrix, Int8Matrix, Int16Matrix, QuantizedMatrix
from .design.stacked_design import StackedDesign
from .linalg.eigen import eigen_in_place
from .linalg.householder import triangulate
from .loss.concordance import concordant_pairs
from .loss.cox import CoxLoss
from .loss.loss import Loss, is_recession, require_finite_start
from .loss.multinomial import MultinomialLoss
from .loss.rowwise import LogisticLoss, LogLinearLoss, PythonLoss, SquaredError
from .path.path_solver import PathSolver
from .path.proximal_newton import NoMinimumError
from .path.record import StopRule
from .penalty.elastic_net import ElasticNet
from .penalty.penalty import Penalty
from .runtime.dispatch import current_kernels, kernel_tables, use_kernels
from .runtime.threads import Threads
from .subsets.searches import (
    CURVATURE_FLOOR,
    DEEPLY_CUT_STEP,
    LOST_RESIDUAL,
    SATURATED_RESIDUAL,
    Candidates,
    Greedy,
    Incumbents,
    Likelihood,
    LikelihoodWalker,
    Search,
    Tableau,
    Walker,
)
