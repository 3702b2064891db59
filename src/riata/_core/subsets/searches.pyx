"""The searches for subsets of columns."""

import numpy as np

cimport cython
from cpython.pythread cimport (WAIT_LOCK, PyThread_acquire_lock, PyThread_free_lock,
                               PyThread_release_lock, PyThread_type_lock)
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, exp, expf, fabs, isfinite, log, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memmove, memset
from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack

from ..linalg.blas cimport mirror
from ..linalg.cholesky cimport DOUBTFUL_PIVOT, Cholesky, Symmetric
from ..linalg.panel cimport Tile, add_products
from ..loss.loss cimport Loss, require_finite_start
from ..runtime.basics cimport TINY, clip, copy, fill, isize, sum_of
from ..runtime.dispatch cimport SUBSET_PADDING, Relaxation, Submatrix, Totals, simd
from ..runtime.memory cimport Arena, Scratch, readable
from ..runtime.threads cimport PyThread_acquire_lock_timed, Threads, new_lock
from ..tuning.machine_values cimport machine

include "candidates.pxi"
include "incumbents.pxi"
include "offers.pxi"
include "walker.pxi"
include "information.pxi"
include "likelihood.pxi"
include "likelihood_walker.pxi"
include "greedy.pxi"
include "node.pxi"
include "perspective.pxi"
include "gram_node.pxi"
include "orthogonal_node.pxi"
include "likelihood_node.pxi"
include "explorer.pxi"
include "search.pxi"
