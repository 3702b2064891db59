# Fits a generalised linear model on any of the candidates' columns, from a warm start. Outside this
# class, coefficients are indexed by column, with the intercept last.

cimport cython

from ..linalg.cholesky cimport Cholesky
from ..newton.damped_newton cimport DampedNewton
from ..runtime.basics cimport isize
from ..runtime.dispatch cimport Submatrix
from ..runtime.memory cimport Scratch
from ..runtime.threads cimport Threads
from .candidates cimport Candidates
from .information cimport InformationFactor
from .search_counter cimport SearchCounter


@cython.final
cdef class Likelihood(DampedNewton):
    cdef Candidates candidates
    cdef Threads threads
    cdef readonly SearchCounter counter
    cdef double total_weight
    cdef bint intercept
    cdef InformationFactor information
    cdef Cholesky cholesky
    cdef Scratch scratch
    cdef int *columns  # The chosen ones, after the intercept's if there is one.
    cdef isize count
    # Each column's place in an orthonormal basis, or NULL if all the columns are independent.
    cdef double *coordinates
    cdef isize full_rank, n_coordinates
    # These are by chosen column.
    cdef double *values
    cdef double *gradient
    cdef double *step
    cdef double *origin  # Where the step was found.
    # These are by row.
    cdef double *eta
    cdef double *residual
    cdef double *curvature
    cdef double *factored_weights
    cdef double objective
    cdef double tolerance  # On the last step's decrement.
    cdef double left_out_loss  # Roughly that of the saturated rows that the factor leaves out.
    cdef double shortfall  # How far the last deviance may be above its infimum.

    # Return a copy for another thread.
    cdef Likelihood another(self, Threads threads)
    # Write the coefficients of the fit without columns, as far as they are known.
    cdef void first_guess(self, double *coef) noexcept nogil
    # Choose the independent columns of the groups that are IN, or also FREE, and return their rank.
    cdef int choose(self, const char *status, bint with_free) except -1 nogil
    # Return the deviance on the chosen columns, or NaN if the fit was not shown to converge. `coef`
    # holds the start, and then the fit.
    cdef double fit(self, double *coef) except? -1 nogil
    # Write the inverse of the last fit's Hessian, with zeros for the columns that are not in it.
    cdef int covariance(self, double *out) except -1 nogil

    cdef void list_columns(self, const char *status, bint with_free) noexcept nogil
    cdef int find_dependencies(self) except -1 nogil
    cdef int drop_dependent_columns(self) except -1 nogil
    cdef int start_cold(self) except -1 nogil
    cdef int evaluate(self) except -1 nogil
    cdef void find_gradient(self) noexcept nogil
    cdef double leave_out(self, double cutoff) noexcept nogil
    cdef double *step_in_eta(self) noexcept nogil
    cdef double duality_gap(self) noexcept nogil
    cdef bint is_short_step(self) noexcept nogil
    cdef int converges(self) except -1 nogil

    cdef inline Submatrix chosen(self) noexcept nogil:
        return Submatrix(self.candidates.data, self.candidates.n_rows, self.candidates.n_rows,
                         self.count, self.columns, self.information.zeros)
