from ..runtime.memory cimport Scratch
from ..runtime.threads cimport Threads


cdef int symmetric_eigen(double *matrix, int size, double *values, Scratch scratch,
                         Threads threads) except -1 nogil
