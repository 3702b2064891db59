cdef class Matrix:
    """The caller's X, shared by every fit on it. Subclasses offer three whole-matrix passes.

    summarise(weights, team)
        Each column's mean and variance under weights that sum to 1, and whether its values are
        all equal on the rows of positive weight.
    moments(rows, bounds, weights, response, shift, team)
        For each part rows[bounds[i]:bounds[i + 1]] (increasing, and disjoint from the others),
        the weighted sums of products of the columns of [X - shift, response, 1].
    times(rows, columns, centre, coefs, team)
        coefs @ (X - centre)[rows, columns].T
    """

    cdef readonly isize n_rows, n_columns


# The array must outlive the pointer.
cdef const double *readable(const double[::1] array) except NULL:
    return &array[0]


cdef double *writable(double[::1] array) except NULL:
    return &array[0]


cdef void mirror(double *matrix, isize stride, isize first, isize size) noexcept nogil:
    """Copy entry [a * stride + b] to [b * stride + a], for a >= first and b < a."""
    cdef isize a, b, start
    for start in range(first, size, 16):  # In bands, so that the writes fill cache lines.
        for b in range(min(start + 16, size)):
            for a in range(max(start, b + 1), min(start + 16, size)):
                matrix[b * stride + a] = matrix[a * stride + b]


cdef void mirror_each(double *matrices, isize count, isize size) noexcept nogil:
    cdef isize i
    for i in range(count):
        mirror(matrices + i * size * size, size, 0, size)
