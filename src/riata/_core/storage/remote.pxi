@cython.final
cdef class RemoteStorage(Storage):
    """Rows that are elsewhere, and that Python makes each pass over. Every column is in the
    working set. `rows` takes coefficients by slot, and offers:

    evaluate(coef)
        The loss, the total curvature and the negative gradient.
    hessian(coef)
    recedes(before, after)
        As `Family.recedes`.
    """

    cdef object rows
    cdef double frozen_curvature
    cdef double *last
    cdef double *frozen
    cdef double *marked

    def __init__(self, rows, const int[::1] variables, const double[::1] starts, int n_outputs,
                 Team team):
        """`starts` has a first guess at each intercept, if there are any."""
        cdef isize j
        self.rows, self.team, self.n_outputs = rows, team, n_outputs
        self.work = WorkingSet(len(variables), len(starts))
        for j in range(len(variables)):
            self.work.append(variables[j])
        for j in range(len(starts)):
            self.work.coef[j] = starts[j]
        self.last, self.frozen = self.doubles(self.work.size), self.doubles(self.work.size)
        self.marked = self.doubles(self.work.size)

    cdef object array(self, const double *coef):
        return np.array(<double[:self.work.size]><double *>coef)

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        self.counter.add(Event.passes)
        copy(coef, self.last, self.work.size)
        with gil:
            self.loss, self.total_curvature, found = self.rows.evaluate(self.array(coef))
            np.asarray(<double[:self.work.size]>gradient)[:] = found
            self.cancellation = 1e-14 * self.total_curvature
        return self.team.tick(POLL_EVERY)

    cdef void freeze(self) noexcept nogil:
        copy(self.last, self.frozen, self.work.size)
        self.frozen_curvature = self.total_curvature

    cdef int hessian(self, const double *weights, isize first, double *out,
                     isize stride) except -1 nogil:
        cdef isize size = self.work.size
        with gil:
            found = self.rows.hessian(self.array(self.frozen)) / self.frozen_curvature
            np.asarray(<double[:size, :stride]>out)[:, :size] = found
        return 0

    cdef int mark(self) except -1 nogil:
        copy(self.last, self.marked, self.work.size)
        return 0

    cdef int recedes(self) except -1 nogil:
        with gil:
            return self.rows.recedes(self.array(self.marked), self.array(self.last))

    cdef double pass_cost(self) noexcept nogil:
        return 1e9  # Whatever happens here is cheap beside it.

    cdef double products_cost(self) noexcept nogil:
        return self.pass_cost() * (2 + self.work.size / 30.0)
