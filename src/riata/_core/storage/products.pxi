cdef isize PRODUCT_RUN = 1024  # Rows: a few vectors of them stay in the nearest cache.
cdef double JITTER = 1e-6  # Of the diagonal; it outweighs single precision's rounding.


cdef void fine_products(void *products, int part, int parts) noexcept nogil:
    (<FineProducts>products).multiply(part, parts)


@cython.final
cdef class FineProducts(Owner):
    """Rows of a Hessian from the 16-bit sketch, in single precision and with nothing packed."""

    cdef FineSketch sketch
    cdef WorkingSet work
    cdef Team team
    cdef WorkCounter counter
    cdef const double *centre
    cdef const double *inverse
    cdef Scratch scratch
    # The arguments of the pass under way.
    cdef const double *weights
    cdef const double *vectors
    cdef isize first, count, stride, part_size
    cdef double *out

    def __init__(self, RowStorage storage):
        self.sketch, self.work, self.team = storage.sketch, storage.work, storage.team
        self.counter = storage.counter
        self.centre, self.inverse, self.scratch = storage.centre, storage.inverse, Scratch()

    cdef int add(self, const double *weights, const double *vectors, isize first, isize count,
                 double *out, isize stride) except -1 nogil:
        """out[a * stride + b] += vector a . slot b, for a < count and b <= first + a.

        Without `vectors`, vector a is the `weights` times the slot first + a.
        """
        cdef isize a
        cdef double cost = self.sketch.n_rows * count * (1 + (first + count / 2.0) / 28)
        cdef int parts = min(self.team.parts_for(cost), (count + FINE_GROUP - 1) // FINE_GROUP)
        self.weights, self.vectors, self.first, self.count = weights, vectors, first, count
        self.out, self.stride = out, stride
        self.part_size = (FINE_GROUP + 1) * PRODUCT_RUN + FINE_GROUP * padded(first + count)
        self.counter.add(Event.quantized_hessians)
        self.scratch.of(parts * self.part_size)
        self.team.run(fine_products, <void *>self, parts)
        for a in range(count):
            out[a * stride + first + a] *= 1 + JITTER
        return 0

    cdef inline double step_of(self, isize j) noexcept nogil:
        return self.sketch.measures[3 * j] * self.inverse[j]

    cdef inline double level_of(self, isize j) noexcept nogil:
        """A standardised column is this plus its codes times `step_of`."""
        return (self.sketch.centre[j] - self.centre[j]) * self.inverse[j]

    cdef const double *vector(self, isize a, isize start, isize n_rows,
                              double *room) noexcept nogil:
        if self.vectors != NULL:
            return self.vectors + a * self.sketch.n_rows + start
        if self.first + a < self.work.lead:
            return self.weights + start
        cdef isize j = self.work.column[self.first + a]
        simd.decode(self.sketch.at_row(start) + j * self.sketch.length, self.step_of(j),
                    self.level_of(j), self.weights + start, n_rows, room)
        return room

    cdef void multiply(self, int part, int parts) noexcept nogil:
        cdef isize a, b, j, n_rows, group, size, width, start = 0, lead = self.work.lead
        cdef double *room = self.scratch.data + part * self.part_size
        cdef float *singles = <float *>(room + PRODUCT_RUN)
        cdef double *dots = room + (FINE_GROUP + 1) * PRODUCT_RUN
        cdef double *row
        cdef double units[FINE_GROUP]
        cdef double totals[FINE_GROUP]
        cdef const double *values
        while start < self.sketch.n_rows:
            n_rows, group = min(PRODUCT_RUN, self.sketch.n_rows - start), part * FINE_GROUP
            while group < self.count:
                size = min(<isize>FINE_GROUP, self.count - group)
                width = self.first + group + size - lead
                memset(singles, 0, FINE_GROUP * PRODUCT_RUN * sizeof(float))
                for a in range(size):
                    values = self.vector(group + a, start, n_rows, room)
                    totals[a] = sum_of(values, n_rows)
                    units[a] = simd.to_singles(values, n_rows, singles + a * padded(n_rows))
                simd.fine_products(self.sketch.at_row(start), self.sketch.length,
                                   self.work.column + lead, width, singles, padded(n_rows), dots)
                for a in range(size):
                    row = self.out + (group + a) * self.stride
                    row[0] += totals[a] * lead
                    for b in range(self.first + group + a + 1 - lead):
                        j = self.work.column[lead + b]
                        row[lead + b] += (units[a] * self.step_of(j) * dots[b * FINE_GROUP + a]
                                          + totals[a] * self.level_of(j))
                group += parts * FINE_GROUP
                if self.team.interrupted(part, n_rows * (4 + width / 7.0)):
                    return
            start += PRODUCT_RUN
