"""Minimisation over the span of earlier steps, as in recycled Krylov methods (de Sturler 1999)."""

cimport cython
from libc.math cimport sqrt

from ..runtime.basics cimport TINY, fill, round_up
from ..runtime.dispatch cimport Submatrix, simd
from ..runtime.memory cimport FLOATS_PER_LINE

# A direction adds nothing if the others leave less than this fraction of its curvature, since
# they are kept in single precision.
cdef double LEAST_PIVOT = 1e-4


@cython.final
cdef class Subspace(Arena):
    """The last few steps, and some that are kept for longer, each with the Hessian's product.

    What descent is slow to find lies in a few directions, such as a factor's levels against the
    intercept. They recur at every lambda, so the steps that once found them find them again.
    """

    def __init__(self, isize length, int n_recent, int n_kept):
        self.length = length
        self.stride = round_up(length, FLOATS_PER_LINE)
        self.n_recent = n_recent
        self.n_kept = min(n_kept, MAX_DIRECTIONS - n_recent)
        self.directions = self.floats(self.stride * (n_recent + self.n_kept))
        self.images = self.floats(self.stride * (n_recent + self.n_kept))
        self.zeros = self.filled(MAX_DIRECTIONS, 0)

    cdef void clear(self) noexcept nogil:
        self.size = self.n_added[0] = self.n_added[1] = 0

    cdef void multiply(self, const float *columns, const double *vector,
                       double *out) noexcept nogil:
        cdef Submatrix matrix = Submatrix(columns, self.stride, self.length, self.size, NULL,
                                          self.zeros)
        fill(out, self.size, 0)
        simd.dense[1][0].transpose_times(&matrix, vector, out, 0)

    cdef void add(self, const double *direction, const double *image, const double *bent,
                  bint is_kept) noexcept nogil:
        """`bent` is the image with the penalty's curvature too. It replaces its kind's oldest."""
        cdef int b, most = self.n_kept if is_kept else self.n_recent
        cdef isize i, turn = self.n_added[is_kept] % most
        cdef double scale = 1 / sqrt(max(simd.dot(direction, direction, self.length), TINY))
        if self.n_added[is_kept] < most:
            self.place[is_kept][turn] = self.size
            self.size += 1
        self.n_added[is_kept] += 1
        cdef int a = self.place[is_kept][turn]
        cdef float *own = self.directions + a * self.stride
        cdef float *own_image = self.images + a * self.stride
        for i in range(self.length):
            own[i] = direction[i] * scale
            own_image[i] = image[i] * scale
        self.multiply(self.directions, bent, self.gram[a])
        for b in range(self.size):
            self.gram[b][a] = self.gram[a][b] = self.gram[a][b] * scale

    cdef void correct_images(self, isize place, isize source, double factor) noexcept nogil:
        """Take up an entry of the Hessian that had been left at zero."""
        cdef isize a
        for a in range(self.size):
            self.images[a * self.stride + place] += (factor
                                                     * self.directions[a * self.stride + source])

    cdef void minimise(self, const double *slopes, double *direction, double *image) noexcept nogil:
        """Write the best step for these slopes of the model, and its image."""
        cdef double system[MAX_DIRECTIONS][MAX_DIRECTIONS]
        cdef double amounts[MAX_DIRECTIONS]
        cdef int a, b, c, size = self.size
        cdef double factor
        self.multiply(self.directions, slopes, amounts)
        for a in range(size):
            for b in range(a, size):
                system[a][b] = self.gram[a][b]
        for a in range(size):  # This is Gaussian elimination on the upper triangle.
            if not system[a][a] > max(LEAST_PIVOT * self.gram[a][a], 0.0):
                system[a][a] = 0
                continue
            for b in range(a + 1, size):
                factor = system[a][b] / system[a][a]
                amounts[b] -= factor * amounts[a]
                for c in range(b, size):
                    system[b][c] -= factor * system[a][c]
        for a in range(size - 1, -1, -1):
            for b in range(a + 1, size):
                amounts[a] -= system[a][b] * amounts[b]
            amounts[a] = amounts[a] / system[a][a] if system[a][a] else 0
        cdef Submatrix matrix = Submatrix(self.directions, self.stride, self.length, size, NULL,
                                          self.zeros)
        fill(direction, self.length, 0)
        simd.dense[1][0].times(&matrix, amounts, direction)
        matrix.data = self.images
        fill(image, self.length, 0)
        simd.dense[1][0].times(&matrix, amounts, image)
