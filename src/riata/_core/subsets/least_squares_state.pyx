"""The state of a stepwise search for least squares."""

cimport cython
from libc.string cimport memcpy, memset

from ..runtime.basics cimport copy, fill, isize
from ..runtime.dispatch cimport Submatrix, simd
from ..runtime.memory cimport Scratch
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine
from .candidates cimport IN, NO_GROUP, OUT, Candidates, project_out
from .stepwise_state cimport LEAST_SWAP_GAIN, StepwiseState


@cython.final
cdef class LeastSquaresState(StepwiseState):
    """It moves by orthogonal updates, each a pass over the matrix.

    Every column has a vector. Outside the basis, and for the response, it is the residual. In
    the basis it is the dual: the vector in the basis's span whose product with that column is 1
    and with the others 0. Joining and leaving are then nearly the same operation.
    """

    cdef double *vectors
    cdef char *in_basis  # A chosen column is not in it if the others span it.
    cdef isize n_aliased  # The number of such columns.
    cdef int *columns
    cdef Scratch scratch
    cdef LeastSquaresState trial  # A copy, on which a drop with no closed form is tried.

    def __init__(self, Candidates candidates, Threads threads):
        StepwiseState.__init__(self, candidates, threads)
        cdef isize p = candidates.n_columns
        self.vectors = self.doubles((p + 1) * candidates.n_rows)
        copy(candidates.data, self.vectors, (p + 1) * candidates.n_rows)
        self.in_basis = <char *>self.allocate(p + 1)
        memset(self.in_basis, 0, p + 1)
        self.columns = self.ints(p + 1)
        self.scratch = Scratch()
        self.loss = self.square(p)

    cdef void copy_from(self, LeastSquaresState other) noexcept nogil:
        cdef isize p = self.candidates.n_columns
        copy(other.vectors, self.vectors, (p + 1) * self.candidates.n_rows)
        memcpy(self.in_basis, other.in_basis, p + 1)
        memcpy(self.status, other.status, self.candidates.n_groups)
        self.size = other.size
        self.loss = other.loss
        self.n_aliased = other.n_aliased

    cdef inline double *vector(self, isize j) noexcept nogil:
        return self.vectors + j * self.candidates.n_rows

    cdef inline double square(self, isize j) noexcept nogil:
        return simd.dot(self.vector(j), self.vector(j), self.candidates.n_rows)

    cdef inline double product(self, const double *left, const double *right) noexcept nogil:
        return simd.dot(left, right, self.candidates.n_rows)

    cdef int pivot(self, isize j) except -1 nogil:
        """Move a column into or out of the basis, and say whether it could be."""
        cdef isize i, other, n = self.candidates.n_rows, p = self.candidates.n_columns
        cdef double *own = self.vector(j)
        cdef double product, square = self.square(j)
        cdef bint leaving = self.in_basis[j]
        if not (leaving or square > self.candidates.least_norm[j] ** 2):
            return False
        for other in range(p + 1):
            if other == j:
                continue
            if self.in_basis[other] == leaving:
                product = -self.product(self.vector(other), own)
            elif leaving:
                product = self.product(self.candidates.column(other), own)
            else:
                product = -self.product(self.vector(other), self.candidates.column(j))
            simd.axpy(product / square, own, self.vector(other), n)
        for i in range(n):
            own[i] /= square
        self.in_basis[j] = not leaving
        self.size += -1 if leaving else 1
        self.threads.poll(n * p)
        return True

    cdef int switch(self, int group) except -1 nogil:
        cdef isize j
        cdef bint leaving = self.status[group] == IN
        self.status[group] = OUT if leaving else IN
        for j in range(self.candidates.starts[group], self.candidates.starts[group + 1]):
            if leaving and not self.in_basis[j]:
                self.n_aliased -= 1
            elif not self.pivot(j):
                self.n_aliased += 1
        if leaving and self.n_aliased:  # The basis may no longer span some of them.
            for j in range(self.candidates.n_columns):
                if self.status[self.candidates.group[j]] == IN and not self.in_basis[j]:
                    self.n_aliased -= self.pivot(j)
        self.loss = self.square(self.candidates.n_columns)
        return 0

    cdef double loss_if_switched(self, int group, int *size) except? -1 nogil:
        if self.status[group] == IN:
            return self.loss_if_dropped(group, size)
        return self.loss_if_added(group, size)

    cdef double loss_if_added(self, int group, int *size) except? -1 nogil:
        cdef isize j, n = self.candidates.n_rows
        cdef isize first = self.candidates.starts[group], width = self.candidates.width(group)
        cdef double *residuals = self.scratch.of((width + 1) * n)
        cdef double *response = residuals + width * n
        copy(self.vector(first), residuals, width * n)
        copy(self.vector(self.candidates.n_columns), response, n)
        size[0] = self.size
        for j in range(width):
            size[0] += project_out(residuals + j * n, self.candidates.least_norm[first + j],
                                   residuals + (j + 1) * n, width - j, n)
            self.threads.poll(n * (width - j))
        return self.product(response, response)

    cdef double loss_if_dropped(self, int group, int *size) except? -1 nogil:
        cdef isize first = self.candidates.starts[group]
        cdef const double *response = self.candidates.column(self.candidates.n_columns)
        if self.candidates.width(group) == 1 and not self.n_aliased:
            size[0] = self.size - 1
            return self.loss + self.product(self.vector(first), response) ** 2 / self.square(first)
        if self.trial is None:
            with gil:
                self.trial = LeastSquaresState(self.candidates, self.threads)
        self.trial.copy_from(self)
        self.trial.switch(group)
        size[0] = self.trial.size
        return self.trial.loss

    cdef int find_swap(self, int *leaving, int *joining) except -1 nogil:
        """Without groups, every swap's loss follows from the duals' products with the rest."""
        if not self.candidates.are_ungrouped() or self.n_aliased:
            return StepwiseState.find_swap(self, leaving, joining)
        cdef isize i, j, n = self.candidates.n_rows, p = self.candidates.n_columns
        cdef isize count = self.candidates.list_columns(self.status, OUT, self.columns)
        # These are by column outside the basis, and `coefs` also has the response's.
        cdef double *squares = self.scratch.of(4 * (p + 1))
        cdef double *crosses = squares + p + 1
        cdef double *coefs = crosses + p + 1  # On the column that would leave.
        cdef double *zeros = coefs + p + 1
        cdef double best = self.loss * (1 - LEAST_SWAP_GAIN)
        cdef double own_square, own_cross, loss_without, cross, square
        leaving[0] = NO_GROUP
        for j in range(count):
            squares[j] = self.square(self.columns[j])
            crosses[j] = self.product(self.vector(self.columns[j]), self.vector(p))
        self.columns[count] = p
        fill(zeros, p + 1, 0)
        cdef Submatrix rest = Submatrix(self.candidates.data, n, n, count + 1, self.columns, zeros)
        for i in range(p):
            if self.status[i] != IN or self.candidates.is_forced(i):
                continue
            fill(coefs, count + 1, 0)
            simd.dense[0][0].transpose_times(&rest, self.vector(i), coefs, 0)
            self.threads.poll(machine.dense_entry_cost * count * n)
            own_square = 1 / self.square(i)
            own_cross = coefs[count] * own_square
            loss_without = self.loss + coefs[count] * own_cross
            for j in range(count):
                cross = crosses[j] + coefs[j] * own_cross
                square = squares[j] + coefs[j] ** 2 * own_square
                if cross * cross > (loss_without - best) * square > 0 and (
                        square > self.candidates.least_norm[self.columns[j]] ** 2):
                    best = loss_without - cross * cross / square
                    leaving[0] = i
                    joining[0] = self.columns[j]
        return leaving[0] != NO_GROUP
