# cython: language_level=3, wraparound=False, cdivision=True, cpow=True, auto_pickle=False
"""The compiled core. It is one module, made of included parts, because a `cimport` between
modules compiles to an absolute import, which a vendored copy cannot use."""

import os

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock,
                               PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock,
                               PyThread_type_lock)
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport (INFINITY, NAN, ceil, copysign, exp, expf, fabs, frexp, hypot,
                        isfinite, log, sqrt)
from libc.stdint cimport int8_t, int16_t, uint64_t
from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memcmp, memcpy, memmove, memset
from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack

ctypedef Py_ssize_t isize

cdef double TINY = 1e-300  # Stands in for a divisor of zero.

include "runtime/kernels.pxi"
include "runtime/memory.pxi"
include "runtime/blas.pxi"
include "runtime/team.pxi"
include "runtime/work.pxi"
include "runtime/householder.pxi"
include "runtime/eigen.pxi"

include "matrix/matrix.pxi"
include "matrix/dense.pxi"
include "matrix/sparse.pxi"
include "matrix/sketch.pxi"

include "problem/family.pxi"
include "problem/late_entry.pxi"
include "problem/cox.pxi"
include "problem/term.pxi"
include "problem/penalty.pxi"
include "problem/working_set.pxi"

include "storage/storage.pxi"
include "storage/products.pxi"
include "storage/dense.pxi"
include "storage/sparse.pxi"
include "storage/stacked.pxi"
include "storage/remote.pxi"
include "storage/estimate.pxi"

include "quadratic/cholesky.pxi"
include "quadratic/quadratic.pxi"
include "quadratic/blocks.pxi"
include "quadratic/factored.pxi"
include "quadratic/grouped.pxi"
include "quadratic/swept.pxi"
include "quadratic/dense_sweeps.pxi"
include "quadratic/sparse_sweeps.pxi"

include "path/acceleration.pxi"
include "path/curvature.pxi"
include "path/newton.pxi"
include "path/krylov.pxi"
include "path/screen.pxi"
include "path/record.pxi"
include "path/ending.pxi"
include "path/solver.pxi"

include "subsets/candidates.pxi"
include "subsets/incumbents.pxi"
include "subsets/offers.pxi"
include "subsets/walker.pxi"
include "subsets/information.pxi"
include "subsets/likelihood.pxi"
include "subsets/likelihood_walker.pxi"
include "subsets/greedy.pxi"
include "subsets/node.pxi"
include "subsets/perspective.pxi"
include "subsets/gram_node.pxi"
include "subsets/orthogonal_node.pxi"
include "subsets/likelihood_node.pxi"
include "subsets/explorer.pxi"
include "subsets/search.pxi"
