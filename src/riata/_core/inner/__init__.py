"""Solvers of Newton's quadratic model. `inner_solver.pxd` is their interface."""

from .active_set import ActiveSetCholesky
from .class_descent import ClassDescent
from .coupled_descent import CoupledDescent
from .dense_class_descent import DenseClassDescent
from .gram_block_descent import GramBlockDescent
from .gram_class_descent import GramClassDescent
from .group_descent import GroupCholesky
from .hessian_descent import HessianDescent
from .row_block_descent import RowBlockDescent
from .row_descent import RowDescent

# A fit takes the first of each kind that accepts it, and moves between the two by their costs.
DIRECT_SOLVERS = [GroupCholesky, ActiveSetCholesky]
ITERATIVE_SOLVERS = [
    CoupledDescent,
    HessianDescent,
    RowDescent,
    GramClassDescent,
    DenseClassDescent,
    ClassDescent,
    GramBlockDescent,
    RowBlockDescent,
]
