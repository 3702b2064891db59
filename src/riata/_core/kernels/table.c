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
    .dot_float = dot_float,
    .axpy_float = axpy_float,
    .rotate = rotate,
    .encode = encode,
    .coded_dots = coded_dots,
    .int16_times = int16_times,
    .int16_dots = int16_dots,
    .int16_products = int16_products,
    .decode = decode,
    .to_floats = to_floats,
    .solve_factored = solve_factored,
    .gaussian = gaussian,
    .logistic = logistic,
    .log_linear = log_linear,
    .exponentiate = exponentiate,
    .sweep_operator = sweep_operator,
    .inverse_form = inverse_form,
    .to_correlations = to_correlations,
    .start_relaxation = start_relaxation,
    .relaxation_pass = relaxation_pass,
};
