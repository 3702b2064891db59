# The interface of a design: one fit's view of X, with each column standardised as it is read. A
# fold is a view too, in which the other rows weigh nothing.
#
# The columns of the working set each have a slot, so that a design can keep them packed. The
# intercepts, if there are any, have the first slots.

from ..loss.loss cimport Loss
from ..runtime.basics cimport isize
from ..runtime.counter cimport WorkCounter
from ..runtime.dispatch cimport Totals
from ..runtime.memory cimport Arena
from ..runtime.threads cimport Threads
from .csc cimport Csc
from .quantized cimport QuantizedMatrix


cdef enum:
    # So many columns may be written at a time, with repeats. Row-major data then uses whole lines.
    MAX_WRITTEN = 16
    N_TOTALS = 3  # The doubles in a Totals.


cdef struct Slots:
    isize size, n_intercepts
    int *column  # By slot. With K outputs, it is the variable j K + k.
    const double *centre  # By column. The design's column is (x - centre) * inverse.
    const double *inverse


cdef struct RowRange:
    isize first, count


cdef struct RowValues:
    # What an evaluation leaves for each row.
    double *eta
    double *residual
    double *curvature


cdef struct Iterate:
    # By slot. Gradients are negative ones, which point downhill, throughout the core.
    const double *coef
    const double *gradient


cdef struct HessianRows:
    # Where to add a Hessian's entries for the slots a >= first and b <= a: out[a * stride + b].
    isize first
    double *out
    isize stride


cdef struct SparseColumns:
    # By slot. The design's column is that of `scaled`, less its `shift`.
    const Csc *scaled
    const double *shift
    const Csc *source  # All of X, by column, as it was given.


cdef struct SparseVector:
    isize size
    const int *places
    double *values


cdef class Design(Arena):
    cdef object arrays
    cdef Threads threads
    cdef WorkCounter counter
    cdef QuantizedMatrix quantized  # It may be None.
    cdef void *coded_vector
    cdef isize n_rows, n_columns
    cdef Slots slots
    cdef const int *screening_order  # The order in which the columns are quickest to read, or NULL.

    # These are abstract.

    # Take note of the slots from `first` on, which are new.
    cdef int load(self, isize first) except -1 nogil
    # Keep only the slots at these increasing positions. `slots` has been closed up already.
    cdef int close_up(self, const int *kept, isize count) except -1 nogil
    # eta += the slots from `first` to `stop` times their coefficients, on at least these rows.
    cdef int add_product(self, const double *coef, isize first, isize stop, RowRange rows,
                         double *eta) except -1 nogil
    # out[s] = vector . slot s, for s >= first, which is past the intercepts.
    cdef int slot_dots(self, const double *vector, isize first, double *out) except -1 nogil
    # The products of a vector with any columns.
    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil
    # Add the slots' products under weights that sum to 1.
    cdef int weighted_products(self, const double *weights, HessianRows rows) except -1 nogil
    # Write these rows of the listed slots' columns, one column after another. The list may be
    # longer than MAX_WRITTEN if it has no repeats.
    cdef int write_columns(self, const int *slots, isize count, RowRange rows,
                           double *out) except -1 nogil
    # The bytes that X takes, or would take in double precision.
    cdef double size_of_data(self) except -1 nogil
    # The costs of reading the slots once, and of their Hessian.
    cdef double pass_cost(self) except -1 nogil
    cdef double hessian_cost(self, bint couples_rows) except -1 nogil

    # These work from the ones above, and a design may have a quicker way.

    # Evaluate the loss, and its gradient on the slots.
    cdef int evaluate(self, Loss loss, const double *coef, RowValues values, Totals *totals,
                      double *gradient) except -1 nogil
    # Add the frozen Hessian of the loss, over its `total` curvature. `weights` is its diagonal in
    # eta over that total, or bounds it; with `by_bound`, that bound may stand in for it.
    cdef int hessian(self, Loss loss, const double *weights, double total, bint by_bound,
                     HessianRows rows) except -1 nogil
    # out[a * stride + s] = vector a . slot s, for s <= first + a. `out` starts at 0.
    cdef int many_dots(self, const double *vectors, isize first, isize count, double *out,
                       isize stride) except -1 nogil
    # As `weighted_products`, but the columns may first be rounded, differently for other weights.
    cdef int rounded_products(self, const double *weights, HessianRows rows) except -1 nogil
    cdef double rounded_products_cost(self) except -1 nogil
    # As `column_dots`, but each may be wrong by up to its margin.
    cdef int estimate_dots(self, const double *vector, const int *columns, isize count,
                           double *estimates, double *margins) except -1 nogil
    # The products of a vector with the listed slots, over these rows. Only a design that is stacked
    # by `StackedDesign`'s own passes needs this.
    cdef int listed_dots(self, const double *vector, const int *slots, isize count, RowRange rows,
                         double *out) except -1 nogil
    # How many slots, and how many rows, are worth reading at a time if each is to be read again.
    # Only a design that gives fewer than all the rows need keep to a RowRange.
    cdef isize slots_in_cache(self) noexcept nogil
    cdef isize rows_in_cache(self) noexcept nogil

    # A design may offer these.

    # Whether `estimate` is on offer, and quicker than `evaluate`.
    cdef bint estimate_pays(self) noexcept nogil
    # As `evaluate`, but only nearly, from the `last` evaluation and the change since. The `slots`
    # are its own, or those of the design that stacks it.
    cdef int estimate(self, Loss loss, const Slots *slots, Iterate last, const double *coef,
                      RowValues values, Totals *totals, double *gradient) except -1 nogil
    # Approximate no more, in estimates or in Hessians, and say whether it had been.
    cdef bint stop_approximating(self) noexcept nogil
    # Take note that each pass will read the columns once for each of several outputs.
    cdef int expect_outputs(self) except -1
    # Whether an evaluation would cost no more with every column in the working set.
    cdef bint reads_every_column(self) except -1 nogil
    # Its slots as compressed columns; otherwise NULLs.
    cdef SparseColumns sparse_columns(self) noexcept nogil
    # The cost of every slot's `sparse_products`, or -1 if they are not on offer.
    cdef double sparse_hessian_cost(self) noexcept nogil
    # A slot's weighted products with all the columns of X, scaled but not centred, and last with a
    # column of ones, at the place after theirs. They last until the next call.
    cdef int sparse_products(self, isize slot, const double *weights,
                             SparseVector *out) except -1 nogil
    # With those, the column of X in which each is nested, or -1.
    cdef const int *parents(self) noexcept nogil
    # The design of one output, if this one stacks several; otherwise itself.
    cdef Design per_output(self)
    # The slot of that design which holds this slot's column.
    cdef isize slot_per_output(self, isize slot) noexcept nogil

    # These are for callers.

    cdef int append(self, const int *columns, isize count) except -1 nogil
    cdef int retain(self, const int *kept, isize count) except -1 nogil


# List the places from `first` to `stop` in the order of their variables' outputs. Output k's are
# out[starts[k]:starts[k + 1]], and `starts` has room for two more than the outputs.
cdef void sort_by_output(const int *variables, isize first, isize stop, int n_outputs,
                         isize *starts, int *out) noexcept nogil
