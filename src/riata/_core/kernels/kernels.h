/* The vector loops that the compiled core calls, as one table per instruction set.
 * No kernel allocates, fails or keeps state. */
#ifndef RIATA_KERNELS_H
#define RIATA_KERNELS_H

#include <stddef.h>
#include <stdint.h>

/* A rectangle of a dense matrix, read as x[i, j] - centre[j]. */
typedef struct {
    const void *data;     /* the element in the rectangle's first row and the matrix's column 0 */
    ptrdiff_t stride;     /* elements from one contiguous line (column or row) to the next */
    ptrdiff_t n_rows;
    ptrdiff_t n_columns;
    const int *columns;   /* which columns; NULL for the first n_columns */
    const double *centre; /* indexed by the matrix's column */
} Submatrix;

/* One set for each element type and memory order. Arrays other than `centre` are indexed by
 * position in the submatrix. On row-major data, `times` and `summarise` take no list of columns. */
typedef struct {
    /* out[i] += sum_j x[i, j] coef[j] */
    void (*times)(const Submatrix *x, const double *coef, double *out);
    /* out[j] += sum_i x[i, j] v[i], while fetching the next `ahead` rows into the cache */
    void (*transpose_times)(const Submatrix *x, const double *v, double *out, ptrdiff_t ahead);
    /* sum[j] += sum_i w[i] x[i, j]; likewise the squares and the absolute values */
    void (*summarise)(const Submatrix *x, const double *w, double *sum, double *squares, double *sizes);
    /* out[i row_step + j column_step] = x[rows[i], j] row_scale[i] column_scale[j].
     * `rows` may be NULL. Column-major data needs row_step == 1. */
    void (*gather)(const Submatrix *x, const int *rows, const double *row_scale,
                   const double *column_scale, double *out, ptrdiff_t row_step,
                   ptrdiff_t column_step);
} DenseKernels;

/* Sums over rows of the weighted loss, its negative gradient and its curvature in eta. */
typedef struct {
    double loss, residual, curvature;
} Totals;

/* Columns of codes are padded with zeros to a multiple of CODE_PADDING rows. Those of 8 bits meet
 * 16-bit codes no larger than CODE_RANGE; those of 16 bits are read INT16_RUN rows at most. */
enum { CODE_PADDING = 64, CODE_RANGE = 4095, INT16_RUN = 2048, INT16_BATCH = 4 };

/* The perspective relaxation. Column j has a row u_j = (b_j, v_j) of four numbers, and is
 * z_j = b_j^2 / |u_j|^2 of the way in. Arrays are `stride` long, and zero past `size`. */
enum { SUBSET_PADDING = 16 };
typedef struct {
    ptrdiff_t size, stride;
    float *correlations;  /* A, with a zero diagonal */
    float *cross;         /* c, the products with the response */
    float *rows;          /* four arrays */
    float *partial;       /* four arrays: (c_j, 0) - sum_k correlations_jk u_k */
    float *dual;          /* s, for the certificate */
    double fit;           /* b'Ab - 2 c'b */
    double trace;         /* tr V'AV */
    double soft_size;     /* sum z */
    double size_variance; /* sum z (1 - z) */
} PerspectiveRelaxation;

typedef struct {
    const char *name;
    DenseKernels dense[2][2]; /* [float32?][row-major?] */
    double (*total)(const double *x, ptrdiff_t n);
    double (*dot)(const double *x, const double *y, ptrdiff_t n);
    void (*axpy)(double a, const double *x, double *y, ptrdiff_t n);
    float (*dot_float)(const float *x, const float *y, ptrdiff_t n);
    void (*axpy_float)(float a, const float *x, float *y, ptrdiff_t n);
    /* out = c x + s y, y = c y - s x */
    void (*rotate)(double c, double s, const double *x, double *y, double *out, ptrdiff_t n);
    /* Codes x, leaves the rounding errors in x, and returns the value of code 1. */
    double (*encode)(int is_int16, double *x, ptrdiff_t n, void *codes);
    void (*coded_dots)(const int8_t *codes, ptrdiff_t length, const int *columns, ptrdiff_t count,
                       const int16_t *v, double *out);
    /* out[i] = sum_j codes[i, columns[j]] coef[j] */
    void (*int16_times)(const int16_t *codes, ptrdiff_t length, const int *columns, ptrdiff_t count,
                       const float *coef, ptrdiff_t n, float *out);
    /* out[j] += scale sum_i codes[i, columns[j]] v[i] */
    void (*int16_dots)(const int16_t *codes, ptrdiff_t length, const int *columns, ptrdiff_t count,
                      const float *v, ptrdiff_t n, double scale, double *out);
    /* out[j INT16_BATCH + k] = sum_i codes[i, columns[j]] v[k n + i] */
    void (*int16_products)(const int16_t *codes, ptrdiff_t length, const int *columns,
                          ptrdiff_t count, const float *v, ptrdiff_t n, double *out);
    /* out = (codes step + level) w */
    void (*decode)(const int16_t *codes, double step, double level, const double *w, ptrdiff_t n,
                   double *out);
    /* Writes x over its largest magnitude, and returns that. */
    double (*to_floats)(const double *x, ptrdiff_t n, float *out);
    /* x = (L L')^-1 x, for a lower triangle whose columns are `stride` apart */
    void (*solve_factored)(const double *lower, ptrdiff_t stride, ptrdiff_t n, double *x);
    void (*gaussian)(const double *eta, const double *y, const double *w, ptrdiff_t n,
                     double *residual, Totals *totals);
    void (*logistic)(const double *eta, const double *y, const double *w, ptrdiff_t n,
                     double *residual, double *curvature, Totals *totals);
    void (*log_linear)(int is_gamma, const double *eta, const double *y, const double *w,
                       ptrdiff_t n, double *residual, double *curvature, Totals *totals);
    /* x = exp(x), for x <= 700 */
    void (*exponentiate)(double *x, ptrdiff_t n);
    /* out = matrix - inverse pivot pivot'; out may be matrix */
    void (*sweep_operator)(const double *matrix, ptrdiff_t stride, ptrdiff_t size,
                           const double *pivot, double inverse, double *out);
    /* vector' (matrix - diag(shift))^-1 vector, or infinity if that matrix is not definite */
    double (*inverse_form)(const double *matrix, ptrdiff_t stride, ptrdiff_t size,
                           const double *shift, const double *vector, double *scratch);
    /* out_ij = matrix_ij scale_i scale_j off the diagonal, and 0 on it */
    void (*to_correlations)(const double *matrix, ptrdiff_t stride, ptrdiff_t size,
                            const float *scale, float *out);
    /* Takes the rows out of partial products that start as (c_j, 0). */
    void (*start_relaxation)(PerspectiveRelaxation *state);
    /* One pass of successive over-relaxation, row by row, that lowers
     * fit + (1 - slack) trace + l0_penalty soft_size. */
    void (*relaxation_pass)(PerspectiveRelaxation *state, float l0_penalty, float slack);
} Kernels;

/* The tables that this processor can run, slowest first; NULL past the last. */
const Kernels *riata_supported_kernels(int index);

#endif
