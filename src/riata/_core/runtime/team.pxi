cdef extern from "pythread.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int signals)


# Work is counted in rough processor cycles throughout the core.
cdef double POLL_EVERY = 3e7
cdef double WORTH_SHARING = 4e5

ctypedef void (*Job)(void *context, int part, int parts) noexcept nogil


cdef inline isize share(isize count, int part, int parts) noexcept nogil:
    """Where `part` of `count` items starts; boundaries fall on whole cache lines."""
    return count if part == parts else count * part // parts // 16 * 16


cdef PyThread_type_lock new_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError
    return lock


cdef inline void wait_for(PyThread_type_lock signal) noexcept nogil:
    # The next job usually comes sooner than a sleeping thread wakes.
    for _ in range(3000):
        if PyThread_acquire_lock(signal, NOWAIT_LOCK):
            return
    PyThread_acquire_lock(signal, WAIT_LOCK)


@cython.final
cdef class Team(Owner):
    """The threads that share one computation's large passes, and the means of stopping it.

    The calling thread is part 0. Python lends the others by running `serve` on each.
    """

    cdef readonly int size
    cdef public object on_poll
    cdef Team root
    cdef object error
    cdef volatile bint stopped, dismissed
    cdef double unpolled
    cdef Job job
    cdef void *context
    cdef int parts
    cdef PyThread_type_lock *signals  # For helper i: 2i starts it, and 2i + 1 says it is done.

    def __init__(self, int size=1, Team root=None):
        self.root = root
        self.signals = <PyThread_type_lock *>self.take(2 * size * sizeof(PyThread_type_lock))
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
        """End `serve`, and stop any work that this team is the root of."""
        self.stopped = self.dismissed = True
        for part in range(1, self.size):
            PyThread_release_lock(self.signals[2 * part])

    def resume(self):
        """Take up work again after `on_poll` has stopped it."""
        self.error = None
        self.stopped = self.dismissed
        self.unpolled = 0

    def poll(self):
        self.tick(POLL_EVERY)

    cdef int parts_for(self, double work) noexcept nogil:
        return <int>max(1.0, min(<double>self.size, 2 * work / WORTH_SHARING))

    cdef int run(self, Job job, void *context, int parts) except -1 nogil:
        cdef int part
        self.job, self.context, self.parts = job, context, parts
        for part in range(1, parts):
            PyThread_release_lock(self.signals[2 * part])
        job(context, 0, parts)
        for part in range(1, parts):
            wait_for(self.signals[2 * part + 1])
        return self.tick(0)

    cdef bint interrupted(self, int part, double work) noexcept nogil:
        """Count work inside a job, and say whether the job should return early."""
        if part == 0:
            self.unpolled += work
            if self.unpolled >= POLL_EVERY and not self.stopped:
                self.unpolled = 0
                with gil:
                    self.check_signals()
        return self.stopped

    cpdef int tick(self, double work) except -1 nogil:
        """Count work, and raise if the computation has been stopped."""
        if self.interrupted(0, work):
            with gil:
                raise self.error or KeyboardInterrupt
        return 0

    cdef void check_signals(self) noexcept:
        try:
            PyErr_CheckSignals()
            if self.on_poll is not None:
                self.on_poll()
        except BaseException as error:
            self.error, self.stopped = error, True
        if self.root is not None and self.root.stopped:
            self.stopped = True
