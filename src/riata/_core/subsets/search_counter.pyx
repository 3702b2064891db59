"""Counts what one thread of a search does, so that tests can tell which routes it took."""

cimport cython
from libc.string cimport memset

from ..runtime.basics cimport isize

cdef tuple NAMES = tuple([event.name for event in SearchEvent])


@cython.final
cdef class SearchCounter(Arena):
    def __init__(self):
        self.counts = <isize *>self.allocate(len(NAMES) * sizeof(isize))
        memset(self.counts, 0, len(NAMES) * sizeof(isize))

    def as_dict(self):
        """Every event, with its count."""
        return {NAMES[i]: self.counts[i] for i in range(len(NAMES))}
