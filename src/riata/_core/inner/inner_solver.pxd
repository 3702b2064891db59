# The interface of an inner solver, which minimises the penalty plus a quadratic model of the loss
# on the working set. The model's Hessian is frozen at `restart`, and is scaled to weights that sum
# to 1. It only steers: the datafit's exact gradient decides whether a fit is optimal.
#
# A subclass also has a `name`, for `Work.solvers`, and a static method `accepts(datafit, penalty)`.

cimport cython

from ..datafit.datafit cimport Datafit
from ..datafit.working_set cimport WorkingSet
from ..design.design cimport Iterate
from ..penalty.term cimport Term
from ..runtime.basics cimport isize
from ..runtime.counter cimport WorkCounter
from ..runtime.dispatch cimport Line
from ..runtime.memory cimport Arena, Scratch
from ..runtime.threads cimport Threads


cdef struct Request:
    Iterate anchor  # The point about which the loss is expanded.
    double scale  # It multiplies the frozen Hessian.
    double damping  # It multiplies half the squared distance from the anchor.
    double accuracy  # Solve to this multiple of each slot's tolerance.
    double budget  # An iterative solver may stop once it has cost this much.


cdef struct Spectrum:
    # The curvature by which a group steps. Without `vectors`, it is a diagonal matrix.
    double *values
    double *vectors


@cython.final
cdef class GroupSpectra(Arena):
    cdef isize *place  # By a group's first slot: where its spectrum is, or -1.
    cdef double *store
    cdef isize used, capacity

    cdef void forget(self, isize first, isize size) noexcept nogil
    cdef int make_room(self, isize first, isize group_size, bint has_vectors) except -1 nogil
    cdef Spectrum find(self, isize first, isize group_size) noexcept nogil


cdef class InnerSolver(Arena):
    cdef Datafit datafit
    cdef WorkingSet working_set
    cdef Threads threads
    cdef WorkCounter counter
    cdef readonly isize n_solves
    cdef bint gains_from_good_start  # A subclass sets this, unless it solves exactly from anywhere.
    cdef bint is_approximate  # A subclass sets this if even its fresh Hessian is not the true one.

    # The model. The arrays are by slot, but for `weights`.
    cdef isize size  # The slots that the Hessian covers so far.
    cdef const double *weights  # The rows' frozen curvatures, if there are rows.
    cdef Term *term
    cdef double *kink  # Of each term.
    cdef double *ridge  # Of each term.
    cdef double *diagonal  # Of the Hessian.
    cdef double *coef
    cdef double *gradient  # At the anchor, when `descend` begins.
    cdef double rounding_error  # Of the gradient.
    cdef GroupSpectra spectra  # It is None unless the penalty has groups.
    cdef isize max_diagonal_group  # A group of so few slots may step by `diagonal` alone.
    cdef Scratch group_room, probe_room, eigen_room

    # These are abstract.

    # Bring the Hessian and its `diagonal` up from `size` slots to the whole working set.
    cdef int extend(self) except -1 nogil
    # Move `coef` to the model's minimum, to within each term's tolerance.
    cdef int descend(self, const double *anchor, double budget) except -1 nogil
    # The model's negative gradient at `coef`.
    cdef double slope(self, isize slot) except? -1 nogil
    # Take account of a change in one coefficient.
    cdef int shift(self, isize slot, double step) except -1 nogil
    # The expected costs of one solve, and of starting again from a fresh Hessian.
    cdef double solve_cost(self) except -1 nogil
    cdef double restart_cost(self) except -1 nogil
    # What the last solve cost.
    cdef double last_cost(self) except -1 nogil
    # The `accuracy` that is worth having, when the fit is at this multiple of its tolerance.
    cdef double accuracy_for(self, double kkt_ratio) except -1 nogil
    # Only a direct solver needs this. It says whether the slots' columns are linearly dependent.
    cdef int has_dependent_slots(self) except -1 nogil

    # A solver may do better than these do.

    # As `slope` and `shift`, for a group's slots.
    cdef int slopes(self, isize first, isize count, double *out) except -1 nogil
    cdef int shift_all(self, isize first, isize count, const double *steps) except -1 nogil
    # Write a group's block of the Hessian.
    cdef int write_block(self, isize first, isize count, double *out) except -1 nogil
    # Follow the working set as it closes up.
    cdef int retain(self, const int *kept, isize count) except -1 nogil
    # Learn that it was given up for a solver whose solves cost this much.
    cdef int was_abandoned(self, double rival_cost) except -1 nogil

    # These are for callers.
    cdef void restart(self, const double *weights) noexcept nogil
    cdef int minimise(self, Request request, double *out) except -1 nogil

    # These are for subclasses.
    cdef int leave_anchor(self, const double *anchor, isize first) except -1 nogil
    cdef Line slots_along(self, const double *earlier, double diagonal_share) noexcept nogil
    cdef double update(self, isize slot, double slope) except? -1 nogil
    cdef double update_group(self, isize first) except -1 nogil
    cdef double update_unit(self, isize slot) except -1 nogil
    cdef double sweep_groups(self) except -1 nogil

    cdef int find_spectrum(self, isize first, Spectrum *out) except -1 nogil
    cdef int probe(self, isize first, isize count, const double *vector,
                   double *out) except -1 nogil
    cdef double excess_over_diagonal(self, isize first, isize count) except -1 nogil
