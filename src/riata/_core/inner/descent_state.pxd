from ..design.design cimport Design
from ..runtime.basics cimport isize
from ..runtime.dispatch cimport Line
from .inner_solver cimport InnerSolver
from .packed_columns cimport PackedColumns, Span


cdef struct Coordinate:
    # The model's slope is the gradient less `read` . `vector`, and a step adds `write` to `vector`.
    Span read, write
    double overlap  # Its product with the intercept's column, scaled to norm 1.
    double inverse  # Of its curvature, with the penalty's.
    double ratio_per_step  # It turns a step into a KKT residual over its tolerance.
    double merit_per_square  # It turns a step's square into the model's fall, over `cost`.
    double cost  # Of a turn.
    double offset  # What was added to the slot's column before it was packed.


cdef class DescentState(InnerSolver):
    cdef Design design  # Of one output.
    cdef int n_outputs
    cdef bint has_only_signs  # No term has a bound or a group, so every kink is at zero.

    # A subclass sets these.
    cdef PackedColumns columns
    cdef bint centres  # Each step in a column takes along the intercept's best answer to it.
    cdef int n_blocks  # Block k has output k's slots, or else one block has them all.

    cdef double *image  # Whatever is kept of the step from the anchor. It is linear in that step.
    cdef double *earlier_image
    cdef isize image_size
    cdef double round_cost  # That of a sweep and a line search, beside the turns.
    # These are by slot.
    cdef Coordinate *coordinates
    cdef double *spare_coef
    cdef double *earlier_coef  # It and `coef` take turns to be the spare one.
    # These are by place in a list of slots.
    cdef int *listed
    cdef int *variables
    cdef int *places
    cdef double *pending
    # These are by block.
    cdef isize *block_starts  # In such a list.
    cdef Coordinate *intercepts  # With `centres`. `inverse` is that of the column's norm.
    # These are of the block that is open.
    cdef double *vector
    cdef double gap  # The model's slope along the intercept's column, scaled to norm 1.

    # Abstract. Add the derivatives of the model's quadratic term, going on the way that the image
    # came from the earlier one.
    cdef int add_quadratic(self, Line *line) except -1 nogil

    # A subclass with several blocks overrides these. The first points `vector` at a block's part of
    # the image, and the second takes up what has changed there.
    cdef void open_vector(self, int block) noexcept nogil
    cdef void close_vector(self, int block) noexcept nogil
    # One that can only move several slots at a time overrides this.
    cdef int apply_pending(self, isize count) except -1 nogil

    cdef int make_images(self, isize size) except -1
    # `slope` and `shift` may be called between these, for the block's slots.
    cdef double open_block(self, int block) noexcept nogil
    cdef void close_block(self, int block) noexcept nogil
    cdef void go_on(self, double momentum) noexcept nogil
    cdef void swap_with_earlier(self) noexcept nogil
