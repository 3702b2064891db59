from libc.stdint cimport uint64_t

from ..design.design cimport Design
from ..runtime.basics cimport isize
from ..runtime.dispatch cimport Line
from .inner_solver cimport InnerSolver
from .packed_columns cimport PackedColumns, Span


cdef struct Coordinate:
    # The model's slope is the gradient less `read` . `vector`, and a step adds `write` to `vector`.
    Span read, write
    double offset  # What was added to the slot's column before it was packed.
    double overlap  # Its product with the intercept's column, scaled to norm 1.
    int run  # Neighbours that have the same may take their turns at once.
    double cost  # Of a turn.
    # These spare a sweep its divisions.
    double inverse  # Of the curvature, with the penalty's.
    double ratio_per_step  # It turns a step into a KKT residual over its tolerance.
    double merit_per_square  # It turns a step's square into the model's fall, over `cost`.


cdef class CoordinateDescent(InnerSolver):
    cdef Design design  # Of one output.
    cdef PackedColumns columns
    cdef int n_outputs
    cdef double expected_sweeps, sweep_cost, spent
    cdef uint64_t random
    cdef bint is_arranged  # `order` is up to date.

    # A subclass sets these.
    cdef bint shuffles
    cdef bint centres  # Each step in a column takes along the intercept's best answer to it.
    cdef int n_blocks  # Block k has output k's slots, or else one block has them all.
    cdef isize image_size

    # These are by slot.
    cdef Coordinate *coordinates
    cdef const double *anchor
    cdef double *spare_coef
    cdef double *earlier_coef  # It and `coef` take turns to be the spare one.
    cdef double *turn_costs
    cdef double *least_merits  # With no more, a slot is solved well enough to wait.
    # These are by place in a list of slots.
    cdef int *order
    cdef int *hot
    cdef int *variables
    cdef int *places
    cdef double *merits
    cdef double *pending
    # These are by block.
    cdef isize *starts  # In `order`.
    cdef isize *block_starts  # In any other list.
    cdef Coordinate *intercepts  # With `centres`. `inverse` is that of the column's norm.

    cdef double *image  # Whatever is kept of the step from the anchor. It is linear in that step.
    cdef double *earlier_image
    # These are of the block that is open.
    cdef double *vector
    cdef double gap  # The model's slope along the intercept's column, scaled to norm 1.

    # Abstract. Pack the slots from `first` on, and set their `coordinates` and `diagonal`.
    cdef int load(self, isize first) except -1 nogil
    # Abstract. Add the derivatives of the model's quadratic term, going on the way that the image
    # came from the earlier one.
    cdef int add_quadratic(self, Line *line) except -1 nogil

    # A subclass with several blocks overrides these. The first points `vector` at a block's part of
    # the image, and the second takes up what has changed there.
    cdef void open_vector(self, int block) noexcept nogil
    cdef void close_vector(self, int block) noexcept nogil
    # One that knows a better direction than the last round's puts the earlier state behind it.
    cdef int improve_direction(self, isize n_sweeps, bint is_last) except -1 nogil
    # One that moves several slots at a time overrides these.
    cdef isize slots_in_turn(self, isize slot) noexcept nogil
    cdef double take_turns(self, const int *slots, isize count) except -1 nogil
    cdef int apply_pending(self, isize count) except -1 nogil

    cdef int make_images(self, isize size) except -1
    cdef int begin(self) except -1 nogil
    cdef void arrange(self) noexcept nogil
    cdef double open_block(self, int block) noexcept nogil
    cdef void close_block(self, int block) noexcept nogil
    cdef double sweep_block(self, int block) except -1 nogil
    cdef void shuffle(self, int *slots, isize count) noexcept nogil
    cdef int give_extra_turns(self, const int *slots, isize count) except -1 nogil
    cdef void find_runs(self) noexcept nogil
    cdef double take_group_turns(self, const int *slots, isize count) except -1 nogil
    cdef int accelerate(self) except -1 nogil
    cdef int forget_stopped(self) except -1 nogil
    cdef int stop_at_kinks(self) except -1 nogil
    cdef int measure_line(self, Line *line) except -1 nogil
    cdef double room_to_go_on(self) noexcept nogil
    cdef void go_on(self, double momentum) noexcept nogil
    cdef void swap_with_earlier(self) noexcept nogil
