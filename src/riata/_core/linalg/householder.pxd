from ..runtime.memory cimport Scratch
from ..runtime.threads cimport Threads


cdef int apply_reflections(char transpose, double *vectors, double *factors, int count,
                           double *target, int n_rows, int n_columns, int stride, Scratch scratch,
                           Threads threads) except -1 nogil
cdef int tridiagonalise(double *matrix, int size, double *diagonal, double *beside,
                        double *factors, Scratch scratch, Threads threads) except -1 nogil
