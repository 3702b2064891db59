"""The interface of the caller's X."""

from ..runtime.basics cimport not_implemented


cdef class Matrix:
    """X as it was given. It knows no response or weights, so every fit on X can share it."""

    def summarise(self, weights, threads):
        """Each column's mean and variance under weights that sum to 1, and whether its values are
        all equal on the rows of positive weight."""
        not_implemented(self, "summarise")

    def originals(self):
        """For each column, the first one that equals it; or None if it does not look for them."""

    def moments(self, rows, bounds, weights, response, shift, threads):
        """For each part rows[bounds[i]:bounds[i + 1]], the weighted sums of products of the columns
        of [X - shift, response, 1]. A part's rows increase, and no two parts share one."""
        not_implemented(self, "moments")

    def times(self, rows, columns, centre, coefs, threads):
        """coefs @ (X - centre)[rows, columns].T"""
        not_implemented(self, "times")
