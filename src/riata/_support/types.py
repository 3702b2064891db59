"""Names for the arrays that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.signedinteger[Any]]
type Bools = NDArray[np.bool_]
type Labels = NDArray[Any]
# A checked design is a float array with contiguous rows or columns, or a canonical csc_array.
type Matrix = Any
