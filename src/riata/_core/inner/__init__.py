"""Solvers of Newton's quadratic model. `inner_solver.pxd` is their interface."""

from .active_set import ActiveSetCholesky
from .dense_descent import DenseCoordinateDescent
from .group_descent import GroupCholesky
from .sparse_descent import SparseCoordinateDescent

# A fit takes the first of each kind that accepts it, and moves between the two by their costs.
DIRECT_SOLVERS = [GroupCholesky, ActiveSetCholesky]
ITERATIVE_SOLVERS = [SparseCoordinateDescent, DenseCoordinateDescent]
