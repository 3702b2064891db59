/* The vector loops that the compiled core calls, as one table per instruction set.
 * No kernel allocates, fails or keeps state. */
#ifndef RIATA_KERNELS_H
#define RIATA_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "packed.h"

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

/* A smaller entry of a weighted column is dropped, since subnormal numbers are slow. */
#define LEAST_PACKED 1e-30

/* How fast a function falls along a line, and its second derivative there. */
typedef struct {
    double fall, curvature;
} Line;

/* The parts of a model that each belong to one slot: -gradient b + l1 |b| + l2 b^2 / 2. */
typedef struct {
    ptrdiff_t size;
    const double *gradient, *l1, *l2, *diagonal;
    double diagonal_share; /* This much of the diagonal is added to the curvature. */
} SlotTerms;

/* One class's part in a step of a multinomial model, by row. A row's Hessian in its linear
 * predictors is weight (diag(p) - p p'). */
typedef struct {
    ptrdiff_t n_rows;
    const double *weight;
    const double *share;        /* the class's p */
    const double *inverse_root; /* of the Hessian's diagonal entry, or 0 */
    double *eta;                /* the step in the class's linear predictor */
    double *mean;               /* the sum of p eta over all the classes */
} ClassRows;

/* A value for each row and output. Beside sparse columns a row's outputs are adjacent, and beside
 * dense ones an output's rows are. Whichever are adjacent are padded to OUTPUT_PADDING. */
enum { OUTPUT_PADDING = 8 };
typedef struct {
    ptrdiff_t width;    /* the number of outputs, with any padding */
    double *image;
    const double *root; /* of each class's probability; NULL if the outputs are not classes */
} OutputRows;

/* Sparse rows. Without `starts` each has `length` entries, and without `values` each entry is 1. */
typedef struct {
    const ptrdiff_t *starts;
    ptrdiff_t length;
    const int *columns;
    const double *values;
} CompressedRows;

/* Some rows of a row-major matrix, each with a weight. */
enum { PRODUCT_PADDING = 16 };
typedef struct {
    const float *data;
    ptrdiff_t stride, count;
    const int *rows;
    const float *weights;
} WeightedRows;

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
    /* out = c x + s y, y = c y - s x */
    void (*rotate)(double c, double s, const double *x, double *y, double *out, ptrdiff_t n);
    double (*dot_mixed)(const float *x, const double *y, ptrdiff_t n);
    void (*axpy_mixed)(double a, const float *x, double *y, ptrdiff_t n);
    double (*square_mixed)(const float *x, ptrdiff_t n);
    /* y += a x w */
    void (*axpy_weighted)(double a, const float *x, const double *w, double *y, ptrdiff_t n);
    /* Returns the sum of w x^2, and writes that of w x. */
    double (*square_weighted)(const float *x, const double *w, ptrdiff_t n, double *product);
    /* out = sqrt(x), rounded as a packed column is */
    void (*rounded_roots)(const double *x, ptrdiff_t n, double *out);
    /* out = (x - centre) scale */
    void (*pack_dense)(const double *x, double centre, const double *scale, ptrdiff_t n, float *out);
    /* x += momentum (x - earlier), and earlier becomes the old x */
    void (*go_on)(double *x, double *earlier, double momentum, ptrdiff_t n);
    /* Adds the derivatives of |x|^2 / 2, going on the way that x came from `earlier`. */
    void (*square_along)(const double *x, const double *earlier, ptrdiff_t n, Line *line);
    /* Likewise for these terms. */
    void (*slots_along)(const SlotTerms *terms, const double *x, const double *earlier, Line *line);
    /* Lists the places where two vectors differ in sign, with 0 as a third, and counts them. */
    ptrdiff_t (*list_sign_changes)(const double *x, const double *earlier, ptrdiff_t n, int *out);
    /* Writes, twice, the class's part of the Hessian times the step, over the diagonal's root. */
    void (*open_class)(const ClassRows *rows, double *out, double *copy);
    /* Takes up a change in that vector, which moves in this class alone have made. */
    void (*close_class)(const ClassRows *rows, const double *now, const double *before);
    /* As square_along, for the class's part of the model's quadratic term. */
    void (*class_along)(const ClassRows *now, const ClassRows *earlier, Line *line);
    /* out[k] = sum_e values[e] v[rows[e] width + k], for a width that is padded as in OutputRows */
    void (*outputs_dot)(const int *rows, const double *values, ptrdiff_t count, const double *v,
                        ptrdiff_t width, double *out);
    /* v[rows[e] width + k] += values[e] coef[k] */
    void (*outputs_add)(const int *rows, const double *values, ptrdiff_t count, const double *coef,
                        ptrdiff_t width, double *v);
    /* out[i stride + j] = column a + i . column b + j, and only for j <= i if a == b. It reads and
     * writes up to PRODUCT_PADDING past n_a and n_b. */
    void (*row_products)(const WeightedRows *x, ptrdiff_t a, ptrdiff_t n_a, ptrdiff_t b,
                         ptrdiff_t n_b, float *out, ptrdiff_t stride);
    /* One column's products with the image of a step, and its part in that image, for all the
     * outputs. A dense column's n is padded. */
    void (*block_dot_sparse)(const Quad *quad, const Quad *stop, const OutputRows *rows, double *out);
    void (*block_add_sparse)(const Quad *quad, const Quad *stop, const OutputRows *rows,
                             const double *step);
    void (*block_dot_dense)(const float *x, ptrdiff_t n, const OutputRows *rows, double *out);
    void (*block_add_dense)(const float *x, ptrdiff_t n, const OutputRows *rows, const double *step);
    /* out[i] += row i . coef, for a run of rows */
    void (*rows_times)(const CompressedRows *x, ptrdiff_t first, ptrdiff_t count, const double *coef,
                       double *out);
    /* sums[2 j] + sums[2 j + 1] += sum_i x[i, j] v[i], for a run of rows */
    void (*rows_add)(const CompressedRows *x, ptrdiff_t first, ptrdiff_t count, const double *v,
                     double *sums);
    /* Likewise for the listed rows, each with a factor beside v. It returns the sum of their products. */
    double (*listed_rows_add)(const CompressedRows *x, const int *rows, const double *factors,
                              ptrdiff_t count, const double *v, double *sums);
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
    /* Rounds (codes step + level) root to 16 bits again, and returns the value of code 1. */
    double (*reweigh)(const int16_t *codes, float step, float level, const float *root, ptrdiff_t n,
                      int16_t *out);
    /* out[a stride + b] = left a . right b, for adjacent columns of n rows that `reweigh` wrote. It
     * rounds both counts up to INT16_BATCH. */
    void (*int16_gram)(const int16_t *left, ptrdiff_t n_left, const int16_t *right,
                       ptrdiff_t n_right, ptrdiff_t n, int32_t *out, ptrdiff_t stride);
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
    /* Every array but w has each class's n rows in turn. It also writes the probabilities p. */
    void (*softmax)(const double *eta, const double *y, const double *w, ptrdiff_t n,
                    ptrdiff_t n_classes, double *p, double *residual, double *curvature,
                    Totals *totals);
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
