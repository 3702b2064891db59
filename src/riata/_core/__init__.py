"""The compiled core. This lists what Python may use of it, and `__init__.pyi` gives the types."""

from . import tuning
from .datafit.datafit import Datafit
from .datafit.gram_datafit import GramDatafit
from .datafit.remote_datafit import RemoteDatafit
from .datafit.row_datafit import RowDatafit
from .design import DenseMatrix, ShortRowMatrix, SparseMatrix, design_of, stacked
from .design.design import Design
from .design.matrix import Matrix
from .design.quantized import Float32SparseMatrix, Int8Matrix, Int16Matrix, QuantizedMatrix
from .linalg.eigen import eigen_in_place
from .linalg.householder import triangulate
from .loss.concordance import concordant_pairs
from .loss.cox import CoxLoss
from .loss.loss import Loss, is_recession, require_finite_start
from .loss.multinomial import MultinomialLoss
from .loss.rowwise import LogisticLoss, LogLinearLoss, PythonLoss, SquaredError
from .newton.python_newton import CURVATURE_FLOOR, SHORT_ETA_STEP, PythonNewton
from .path.path_solver import PathSolver
from .path.proximal_newton import NoMinimumError
from .path.record import StopRule
from .penalty.elastic_net import ElasticNet
from .penalty.penalty import Penalty
from .runtime.dispatch import current_kernels, kernel_tables, use_kernels
from .runtime.threads import Threads
from .subsets.branch_and_bound import BranchAndBound
from .subsets.candidates import Candidates
from .subsets.greedy import GreedySearch
from .subsets.incumbents import Incumbents
from .subsets.least_squares_state import LeastSquaresState
from .subsets.likelihood import Likelihood
from .subsets.likelihood_state import LikelihoodState
from .subsets.search_counter import SearchCounter
from .subsets.stepwise_state import StepwiseState
