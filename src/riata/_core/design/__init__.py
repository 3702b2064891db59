"""The ways in which X is stored and read. `design.pxd` is the interface of one fit's view of it."""

from .dense_design import DenseDesign
from .dense_matrix import DenseMatrix
from .short_rows import ShortRowDesign, ShortRowMatrix
from .sparse_design import SparseDesign
from .sparse_matrix import SparseMatrix
from .sparse_stack import SparseStack
from .stacked_design import StackedDesign

# Each kind of matrix is registered here, with the design that reads it.
DESIGNS = {DenseMatrix: DenseDesign, SparseMatrix: SparseDesign, ShortRowMatrix: ShortRowDesign}


def design_of(matrix, *arguments):
    return DESIGNS[type(matrix)](matrix, *arguments)


def stacked(design, loss):
    """The design of several outputs on this one."""
    return (SparseStack if isinstance(design, SparseDesign) else StackedDesign)(design, loss)
