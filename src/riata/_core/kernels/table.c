/* Compiled once per instruction set, with TABLE set to its name. */
#include "kernels.h"
#include "simd.h"

#define PASTE(a, b) a##_##b
#define JOIN(a, b) PASTE(a, b)
#define QUOTE(name) #name
#define STRING(name) QUOTE(name)

#include "vectors.h"

#include "codes.h"
#include "int16.h"
#include "losses.h"
#include "perspective.h"
#include "triangle.h"

#include "descent.h"
#include "outputs.h"
#include "rows.h"

#define ELEMENT double
#include "dense.h"
#undef ELEMENT
#define ELEMENT float
#include "dense.h"
#undef ELEMENT

#define DENSE(order, type)                                                              \
    {order##_times_##type, order##_transpose_times_##type, order##_summarise_##type, \
     order##_gather_##type}

const Kernels JOIN(riata_kernels, TABLE) = {
    .name = STRING(TABLE),
    .dense = {{DENSE(columns, double), DENSE(rows, double)},
              {DENSE(columns, float), DENSE(rows, float)}},
    .total = total,
    .dot = dot,
    .axpy = axpy,
    .rotate = rotate,
    .dot_mixed = dot_mixed,
    .axpy_mixed = axpy_mixed,
    .square_mixed = square_mixed,
    .axpy_weighted = axpy_weighted,
    .square_weighted = square_weighted,
    .rounded_roots = rounded_roots,
    .pack_dense = pack_dense,
    .go_on = go_on,
    .square_along = square_along,
    .slots_along = slots_along,
    .list_sign_changes = list_sign_changes,
    .open_class = open_class,
    .close_class = close_class,
    .class_along = class_along,
    .outputs_dot = outputs_dot,
    .outputs_add = outputs_add,
    .row_products = row_products,
    .block_dot_sparse = block_dot_sparse,
    .block_add_sparse = block_add_sparse,
    .block_dot_dense = block_dot_dense,
    .block_add_dense = block_add_dense,
    .rows_times = rows_times,
    .rows_add = rows_add,
    .listed_rows_add = listed_rows_add,
    .encode = encode,
    .coded_dots = coded_dots,
    .int16_times = int16_times,
    .int16_dots = int16_dots,
    .int16_products = int16_products,
    .reweigh = reweigh,
    .int16_gram = int16_gram,
    .to_floats = to_floats,
    .solve_factored = solve_factored,
    .gaussian = gaussian,
    .logistic = logistic,
    .log_linear = log_linear,
    .softmax = softmax,
    .exponentiate = exponentiate,
    .sweep_operator = sweep_operator,
    .inverse_form = inverse_form,
    .to_correlations = to_correlations,
    .start_relaxation = start_relaxation,
    .relaxation_pass = relaxation_pass,
};
