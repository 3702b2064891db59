# The vector loops in C. kernels/kernels.h says what each one does.

from libc.stdint cimport int8_t, int16_t, int32_t


cdef extern from "kernels.h" nogil:
    ctypedef struct Quad:
        int row[4]
        float value[4]

    float quads_dot(const Quad *quad, const Quad *stop, const float *v)
    double quads_dot_mixed(const Quad *quad, const Quad *stop, const double *v)
    void quads_add_mixed(const Quad *quad, const Quad *stop, double factor, double *v)

    const double LEAST_PACKED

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
        OUTPUT_PADDING
        PRODUCT_PADDING
        SUBSET_PADDING

    ctypedef struct Line:
        double fall, curvature

    ctypedef struct SlotTerms:
        Py_ssize_t size
        const double *gradient
        const double *l1
        const double *l2
        const double *diagonal
        double diagonal_share

    ctypedef struct ClassRows:
        Py_ssize_t n_rows
        const double *weight
        const double *share
        const double *inverse_root
        double *eta
        double *mean

    ctypedef struct OutputRows:
        Py_ssize_t width
        double *image
        const double *root

    ctypedef struct CompressedRows:
        const Py_ssize_t *starts
        Py_ssize_t length
        const int *columns
        const double *values

    ctypedef struct WeightedRows:
        const float *data
        Py_ssize_t stride, count
        const int *rows
        const float *weights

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
        void rotate(double, double, const double *, double *, double *, Py_ssize_t) nogil
        double dot_mixed(const float *, const double *, Py_ssize_t) nogil
        void axpy_mixed(double, const float *, double *, Py_ssize_t) nogil
        double square_mixed(const float *, Py_ssize_t) nogil
        void axpy_weighted(double, const float *, const double *, double *, Py_ssize_t) nogil
        double square_weighted(const float *, const double *, Py_ssize_t, double *) nogil
        void rounded_roots(const double *, Py_ssize_t, double *) nogil
        void pack_dense(const double *, double, const double *, Py_ssize_t, float *) nogil
        void go_on(double *, double *, double, Py_ssize_t) nogil
        void square_along(const double *, const double *, Py_ssize_t, Line *) nogil
        void slots_along(const SlotTerms *, const double *, const double *, Line *) nogil
        Py_ssize_t list_sign_changes(const double *, const double *, Py_ssize_t, int *) nogil
        void open_class(const ClassRows *, double *, double *) nogil
        void close_class(const ClassRows *, const double *, const double *) nogil
        void class_along(const ClassRows *, const ClassRows *, Line *) nogil
        void outputs_dot(const int *, const double *, Py_ssize_t, const double *, Py_ssize_t,
                         double *) nogil
        void outputs_add(const int *, const double *, Py_ssize_t, const double *, Py_ssize_t,
                         double *) nogil
        void row_products(const WeightedRows *, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t,
                          float *, Py_ssize_t) nogil
        void block_dot_sparse(const Quad *, const Quad *, const OutputRows *, double *) nogil
        void block_add_sparse(const Quad *, const Quad *, const OutputRows *, const double *) nogil
        void block_dot_dense(const float *, Py_ssize_t, const OutputRows *, double *) nogil
        void block_add_dense(const float *, Py_ssize_t, const OutputRows *, const double *) nogil
        void rows_times(const CompressedRows *, Py_ssize_t, Py_ssize_t, const double *,
                        double *) nogil
        void rows_add(const CompressedRows *, Py_ssize_t, Py_ssize_t, const double *,
                      double *) nogil
        double listed_rows_add(const CompressedRows *, const int *, const double *, Py_ssize_t,
                               const double *, double *) nogil
        double encode(int, double *, Py_ssize_t, void *) nogil
        void coded_dots(const int8_t *, Py_ssize_t, const int *, Py_ssize_t, const int16_t *,
                        double *) nogil
        void int16_times(const int16_t *, Py_ssize_t, const int *, Py_ssize_t, const float *,
                         Py_ssize_t, float *) nogil
        void int16_dots(const int16_t *, Py_ssize_t, const int *, Py_ssize_t, const float *,
                        Py_ssize_t, double, double *) nogil
        void int16_products(const int16_t *, Py_ssize_t, const int *, Py_ssize_t, const float *,
                            Py_ssize_t, double *) nogil
        double reweigh(const int16_t *, float, float, const float *, Py_ssize_t, int16_t *) nogil
        void int16_gram(const int16_t *, Py_ssize_t, const int16_t *, Py_ssize_t, Py_ssize_t,
                        int32_t *, Py_ssize_t) nogil
        double to_floats(const double *, Py_ssize_t, float *) nogil
        void solve_factored(const double *, Py_ssize_t, Py_ssize_t, double *) nogil
        void gaussian(const double *, const double *, const double *, Py_ssize_t, double *,
                      Totals *) nogil
        void logistic(const double *, const double *, const double *, Py_ssize_t, double *,
                      double *, Totals *) nogil
        void log_linear(int, const double *, const double *, const double *, Py_ssize_t, double *,
                        double *, Totals *) nogil
        void softmax(const double *, const double *, const double *, Py_ssize_t, Py_ssize_t,
                     double *, double *, double *, Totals *) nogil
        void exponentiate(double *, Py_ssize_t) nogil
        void sweep_operator(const double *, Py_ssize_t, Py_ssize_t, const double *, double,
                            double *) nogil
        double inverse_form(const double *, Py_ssize_t, Py_ssize_t, const double *,
                            const double *, double *) nogil
        void to_correlations(const double *, Py_ssize_t, Py_ssize_t, const float *, float *) nogil
        void start_relaxation(PerspectiveRelaxation *) nogil
        void relaxation_pass(PerspectiveRelaxation *, float, float) nogil


cdef const Kernels *simd  # The table for this processor.
