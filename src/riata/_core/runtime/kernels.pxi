cdef extern from "kernels.h" nogil:
    ctypedef struct Block:
        const void *data
        isize stride, n_rows, n_columns
        const int *columns
        const double *centre

    ctypedef struct DenseKernels:
        void times(const Block *, const double *, double *) nogil
        void transpose_times(const Block *, const double *, double *, isize) nogil
        void summarise(const Block *, const double *, double *, double *, double *) nogil
        void gather(const Block *, const int *, const double *, const double *, double *,
                    isize, isize) nogil

    ctypedef struct Totals:
        double loss, residual, curvature

    enum:
        CODE_PADDING
        CODE_RANGE
        FINE_RUN
        FINE_GROUP
        SUBSET_PADDING

    ctypedef struct Relaxation:
        isize size, stride
        float *coupling
        float *cross
        float *rows
        float *pull
        float *dual
        double fit, spare, count, doubt

    ctypedef struct Kernels:
        const char *name
        DenseKernels dense[2][2]
        double total(const double *, isize) nogil
        double dot(const double *, const double *, isize) nogil
        void axpy(double, const double *, double *, isize) nogil
        float dot_single(const float *, const float *, isize) nogil
        void axpy_single(float, const float *, float *, isize) nogil
        void rotate(double, double, const double *, double *, double *, isize) nogil
        double encode(int, double *, isize, void *) nogil
        void fine_times(const int16_t *, isize, const int *, isize, const float *, isize,
                        float *) nogil
        void fine_dots(const int16_t *, isize, const int *, isize, const float *, isize, double,
                       double *) nogil
        void fine_products(const int16_t *, isize, const int *, isize, const float *, isize,
                           double *) nogil
        void decode(const int16_t *, double, double, const double *, isize, double *) nogil
        double to_singles(const double *, isize, float *) nogil
        void solve_factored(const double *, isize, isize, double *) nogil
        void coded_dots(const int8_t *, isize, const int *, isize, const int16_t *, double *) nogil
        void gaussian(const double *, const double *, const double *, isize, double *,
                      Totals *) nogil
        void logistic(const double *, const double *, const double *, isize, double *, double *,
                      Totals *) nogil
        void log_linear(int, const double *, const double *, const double *, isize, double *,
                        double *, Totals *) nogil
        void exponentiate(double *, isize) nogil
        void eliminate(const double *, isize, isize, const double *, double, double *) nogil
        double inverse_form(const double *, isize, isize, const double *, const double *,
                            double *) nogil
        void rescale(const double *, isize, isize, const float *, float *) nogil
        void start_relaxation(Relaxation *) nogil
        void relax(Relaxation *, float, float) nogil

    const Kernels *riata_supported_kernels(int index)


cdef extern from "packed.h" nogil:
    ctypedef struct Quad:
        int row[4]
        float value[4]

    float quads_dot(const Quad *quad, const Quad *stop, const float *v)
    void quads_add(const Quad *quad, const Quad *stop, float factor, float *v)


cdef const Kernels *simd = NULL


def kernel_tables():
    """Name the kernel tables that this processor can run, slowest first."""
    names = []
    while riata_supported_kernels(len(names)) != NULL:
        names.append(riata_supported_kernels(len(names)).name.decode())
    return names


def current_kernels():
    return simd.name.decode()


def use_kernels(name):
    global simd
    names = kernel_tables()
    if name not in names:
        raise ValueError(f"RIATA_KERNELS must be one of {names} on this processor, not {name!r}")
    simd = riata_supported_kernels(names.index(name))


use_kernels(os.environ.get("RIATA_KERNELS") or kernel_tables().pop())
