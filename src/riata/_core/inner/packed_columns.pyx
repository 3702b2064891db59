"""The columns that coordinate descent sweeps over, in single precision."""

cimport cython
from libc.string cimport memset

from ..design.csc cimport QUAD, pad_entries
from ..runtime.basics cimport round_up
from ..tuning.path_values cimport tuning

cdef enum:
    FLOATS_PER_QUAD = 2 * QUAD  # A dense column uses the indices' room for values too.


@cython.final
cdef class PackedColumns(Arena):
    """Each is dense or sparse, as suits it."""

    def __init__(self, isize height):
        self.height = height

    cdef Quad *make_room(self, isize n_entries) except NULL nogil:
        """Where to put the next sparse column's entries. `finish` must follow."""
        cdef isize needed = self.used + n_entries // QUAD + 1
        if needed > self.capacity:
            self.capacity = 2 * needed
            self.quads = <Quad *>self.enlarge(self.quads, self.used * sizeof(Quad),
                                              self.capacity * sizeof(Quad))
        return self.quads + self.used

    cdef Span finish(self, isize n_entries) noexcept nogil:
        cdef Span span = Span(self.used, pad_entries(self.quads + self.used, n_entries,
                                                     self.height), False)
        self.used += span.n_quads
        return span

    cdef int add_dense(self, const double *values, double centre, const double *scale,
                       Span *out) except -1 nogil:
        """Add the column (values - centre) scale, with zeros up to a whole cache line."""
        cdef isize n_quads = round_up(self.height, 2 * FLOATS_PER_QUAD) // FLOATS_PER_QUAD
        self.make_room(QUAD * (n_quads + 1))
        out[0] = Span(round_up(self.used, 2), n_quads, True)
        self.used = out.start + n_quads
        cdef float *packed = <float *>(self.quads + out.start)
        simd.pack_dense(values, centre, scale, self.height, packed)
        memset(packed + self.height, 0, (FLOATS_PER_QUAD * n_quads - self.height) * sizeof(float))
        return 0

    cdef double cost(self, Span span) noexcept nogil:
        """That of a coordinate's turn, in which the column is read twice."""
        return tuning.turn_cost + span.n_quads * (tuning.dense_quad_cost if span.is_dense
                                                  else tuning.sparse_quad_cost)
