# The vector loops in C. kernels/kernels.h says what each one does.

from libc.stdint cimport int8_t, int16_t


cdef extern from "kernels.h" nogil:
    ctypedef struct Submatrix:
        const void *data
        Py_ssize_t stride, n_rows, n_columns
        const int *columns
        const double *centre

    ctypedef struct DenseKernels:
        void times(const Submatrix *, const double *, double *) nogil
        void transpose_times(const Submatrix *, const double *, double *, Py_ssize_t) nogil
        void summarise(const Submatrix *, const double *, double *, double *, double *) nogil
        void gather(const Submatrix *, const int *, const double *, const double *, double *,
                    Py_ssize_t, Py_ssize_t) nogil

    ctypedef struct Totals:
        double loss, residual, curvature

    enum:
        CODE_PADDING
        CODE_RANGE
        INT16_RUN
        INT16_BATCH
        SUBSET_PADDING

    ctypedef struct PerspectiveRelaxation:
        Py_ssize_t size, stride
        float *correlations
        float *cross
        float *rows
        float *partial
        float *dual
        double fit, trace, soft_size, size_variance

    ctypedef struct Kernels:
        const char *name
        DenseKernels dense[2][2]
        double total(const double *, Py_ssize_t) nogil
        double dot(const double *, const double *, Py_ssize_t) nogil
        void axpy(double, const double *, double *, Py_ssize_t) nogil
        float dot_float(const float *, const float *, Py_ssize_t) nogil
        void axpy_float(float, const float *, float *, Py_ssize_t) nogil
        void rotate(double, double, const double *, double *, double *, Py_ssize_t) nogil
        double encode(int, double *, Py_ssize_t, void *) nogil
        void coded_dots(const int8_t *, Py_ssize_t, const int *, Py_ssize_t, const int16_t *,
                        double *) nogil
        void int16_times(const int16_t *, Py_ssize_t, const int *, Py_ssize_t, const float *,
                         Py_ssize_t, float *) nogil
        void int16_dots(const int16_t *, Py_ssize_t, const int *, Py_ssize_t, const float *,
                        Py_ssize_t, double, double *) nogil
        void int16_products(const int16_t *, Py_ssize_t, const int *, Py_ssize_t, const float *,
                            Py_ssize_t, double *) nogil
        void decode(const int16_t *, double, double, const double *, Py_ssize_t, double *) nogil
        double to_floats(const double *, Py_ssize_t, float *) nogil
        void solve_factored(const double *, Py_ssize_t, Py_ssize_t, double *) nogil
        void gaussian(const double *, const double *, const double *, Py_ssize_t, double *,
                      Totals *) nogil
        void logistic(const double *, const double *, const double *, Py_ssize_t, double *,
                      double *, Totals *) nogil
        void log_linear(int, const double *, const double *, const double *, Py_ssize_t, double *,
                        double *, Totals *) nogil
        void exponentiate(double *, Py_ssize_t) nogil
        void sweep_operator(const double *, Py_ssize_t, Py_ssize_t, const double *, double,
                            double *) nogil
        double inverse_form(const double *, Py_ssize_t, Py_ssize_t, const double *,
                            const double *, double *) nogil
        void to_correlations(const double *, Py_ssize_t, Py_ssize_t, const float *, float *) nogil
        void start_relaxation(PerspectiveRelaxation *) nogil
        void relaxation_pass(PerspectiveRelaxation *, float, float) nogil


cdef const Kernels *simd  # The table for this processor.
