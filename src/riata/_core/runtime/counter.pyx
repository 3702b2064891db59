"""Counts what one fit does, so that tests and users can tell which routes it took."""

cimport cython

cdef tuple NAMES = tuple([event.name for event in Event])


@cython.final
cdef class WorkCounter:
    def as_dict(self):
        """The events that happened, with their counts."""
        return {NAMES[i]: self.counts[i] for i in range(len(NAMES)) if self.counts[i]}
