# The interface of an inner solver, which minimises the penalty plus a quadratic model of the loss
# on the working set. The model's Hessian is frozen at `restart`, and is scaled to weights that sum
# to 1. It only steers: the datafit's exact gradient decides whether a fit is optimal.
#
# A subclass also has a `name`, for `Work.solvers`, and a static method `accepts(datafit, penalty)`.

cimport cython

from ..datafit.datafit cimport Datafit
from ..datafit.working_set cimport WorkingSet
from ..design.design cimport Iterate
from ..penalty.term cimport LineDerivatives, Term
from ..runtime.basics cimport isize
from ..runtime.counter cimport WorkCounter
from ..runtime.memory cimport Arena, Scratch
from ..runtime.threads cimport Threads
from ..tuning.path_values cimport tuning


cdef struct Request:
    Iterate anchor  # The point about which the loss is expanded.
    double scale  # It multiplies the frozen Hessian.
    double damping  # It multiplies half the squared distance from the anchor.
    double accuracy  # Solve to this multiple of each slot's tolerance.
    double budget  # An iterative solver may stop once it has cost this much.


@cython.final
cdef class GroupSpectra(Arena):
    cdef isize *place  # By a group's first slot: where its eigenvalues and vectors are, or -1.
    cdef double *store
    cdef isize used, capacity

    cdef void forget(self, isize first, isize size) noexcept nogil
    cdef double *make_room(self, isize first, isize group_size) except NULL nogil


cdef class InnerSolver(Arena):
    cdef Datafit datafit
    cdef WorkingSet working_set
    cdef Threads threads
    cdef WorkCounter counter
    cdef readonly isize n_solves
    cdef bint gains_from_good_start  # A subclass sets this, unless it solves exactly from anywhere.

    # The model. The arrays are by slot, but for `weights`.
    cdef isize size  # The slots that the Hessian covers so far.
    cdef const double *weights  # The rows' frozen curvatures, if there are rows.
    cdef Term *term
    cdef double *ridge  # Of each term.
    cdef double *diagonal  # Of the Hessian.
    cdef double *coef
    cdef double *gradient  # At the anchor, when `descend` begins.
    cdef double rounding_error  # Of the gradient.
    cdef GroupSpectra spectra  # It is None unless the penalty has groups.
    cdef Scratch group_room, eigen_room

    # These are abstract.

    # Bring the Hessian and its `diagonal` up from `size` slots to the whole working set.
    cdef int extend(self) except -1 nogil
    # Move `coef` to the model's minimum, to within each term's tolerance.
    cdef int descend(self, const double *anchor, double budget) except -1 nogil
    # The model's negative gradient at `coef`.
    cdef double slope(self, isize slot) except? -1 nogil
    # Take account of a change in one coefficient.
    cdef int shift(self, isize slot, double step) except -1 nogil
    # An entry of the Hessian.
    cdef double entry(self, isize a, isize b) except? -1 nogil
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

    # Follow the working set as it closes up.
    cdef int retain(self, const int *kept, isize count) except -1 nogil
    # Learn that it was given up for a solver whose solves cost this much.
    cdef int was_abandoned(self, double rival_cost) except -1 nogil

    # These are for callers.
    cdef void restart(self, const double *weights) noexcept nogil
    cdef int minimise(self, Request request, double *out) except -1 nogil

    # These are for subclasses.
    cdef int leave_anchor(self, const double *anchor, isize first) except -1 nogil
    cdef double update(self, isize slot, double slope) except? -1 nogil
    cdef double update_group(self, isize first) except -1 nogil
    cdef const double *spectrum(self, isize first) except NULL nogil
    cdef double sweep_groups(self, isize first, const int *order) except -1 nogil


cdef inline double best_momentum(LineDerivatives line) noexcept nogil:
    """How many times its last sweep's step a fit should go on, by an exact line search."""
    if not (line.fall > 0 and line.curvature > 0):
        return 0
    return min(line.fall / line.curvature, tuning.max_momentum)


cdef inline void apply_momentum(double *values, double *earlier, isize size,
                                double momentum) noexcept nogil:
    """Go on in the direction from `earlier`, which is then set to where that started."""
    cdef isize i
    cdef double value
    for i in range(size):
        value = values[i]
        values[i] += momentum * (value - earlier[i])
        earlier[i] = value
