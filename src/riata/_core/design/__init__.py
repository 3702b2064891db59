"""The ways in which X is stored and read. `design.pxd` is the interface of one fit's view of it."""

from .dense_design import DenseDesign
from .dense_matrix import DenseMatrix
from .sparse_design import SparseDesign
from .sparse_matrix import SparseMatrix

# Each kind of matrix is registered here, with the design that reads it.
DESIGNS = {DenseMatrix: DenseDesign, SparseMatrix: SparseDesign}


def design_of(matrix, *arguments):
    return DESIGNS[type(matrix)](matrix, *arguments)
