"""Shares passes among threads, and polls for interrupts while the GIL is released."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock,
                               PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock)
from libc.string cimport memset

from ..tuning.machine_values cimport machine


cdef PyThread_type_lock new_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError
    return lock


cdef inline void wait_for(PyThread_type_lock signal) noexcept nogil:
    for _ in range(machine.spins_before_sleep):
        if PyThread_acquire_lock(signal, NOWAIT_LOCK):
            return
    PyThread_acquire_lock(signal, WAIT_LOCK)


@cython.final
cdef class Threads(Arena):
    """The threads that share one computation's large passes, and the means of stopping it.

    The calling thread is part 0. Python lends the others by running `serve` on each. Work also
    stops when that of the `root` does.
    """

    def __init__(self, int size=1, Threads root=None):
        self.root = root
        self.signals = <PyThread_type_lock *>self.allocate(2 * size * sizeof(PyThread_type_lock))
        memset(self.signals, 0, 2 * size * sizeof(PyThread_type_lock))
        self.size = size
        for i in range(2, 2 * size):
            self.signals[i] = new_lock()
            PyThread_acquire_lock(self.signals[i], WAIT_LOCK)

    def __dealloc__(self):
        for i in range(2, 2 * self.size):
            if self.signals[i] != NULL:
                PyThread_free_lock(self.signals[i])

    def serve(self, int part):
        with nogil:
            while True:
                wait_for(self.signals[2 * part])
                if self.dismissed:
                    break
                self.job(self.context, part, self.parts)
                PyThread_release_lock(self.signals[2 * part + 1])

    def dismiss(self):
        """End `serve`, and stop any work that has this as its root."""
        self.stopped = self.dismissed = True
        for part in range(1, self.size):
            PyThread_release_lock(self.signals[2 * part])

    def resume(self):
        """Take up work again after `on_poll` has stopped it."""
        self.error = None
        self.stopped = self.dismissed
        self.cost_since_poll = 0

    cdef int parts_for(self, double cost) noexcept nogil:
        """The number of threads that a job of this cost is worth."""
        return <int>max(1.0, min(<double>self.size, cost / machine.min_cost_per_thread))

    cdef int run(self, Job job, void *context, int parts) except -1 nogil:
        cdef int part
        self.job = job
        self.context = context
        self.parts = parts
        for part in range(1, parts):
            PyThread_release_lock(self.signals[2 * part])
        job(context, 0, parts)
        for part in range(1, parts):
            wait_for(self.signals[2 * part + 1])
        return self.poll(0)

    cdef bint interrupted(self, int part, double cost) noexcept nogil:
        """As `poll`, inside a job. It says whether the job should return early."""
        if part == 0:
            self.cost_since_poll += cost
            if self.cost_since_poll >= machine.cost_between_polls and not self.stopped:
                self.cost_since_poll = 0
                with gil:
                    self.check_signals()
        return self.stopped

    cpdef int poll(self, double cost) except -1 nogil:
        """Count the cost of what was just done, and raise if the computation has been stopped."""
        if self.interrupted(0, cost):
            with gil:
                raise self.error or KeyboardInterrupt
        return 0

    cpdef int poll_now(self) except -1 nogil:
        return self.poll(machine.cost_between_polls)

    cdef void check_signals(self) noexcept:
        try:
            PyErr_CheckSignals()
            if self.on_poll is not None:
                self.on_poll()
        except BaseException as error:
            self.error = error
            self.stopped = True
        if self.root is not None and self.root.stopped:
            self.stopped = True
