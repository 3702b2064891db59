# The open nodes that no thread holds. Each is a status for every group, from which the thread that
# takes it builds its own numbers.

cimport cython
from cpython.pythread cimport PyThread_type_lock

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena
from ..runtime.threads cimport Threads
from .node cimport LowerBound, Window


cdef struct Task:
    # These sizes are yet to be searched, and this is known of them.
    Window window
    LowerBound bound
    double fraction  # Of the whole tree, as a guess at progress.


@cython.final
cdef class TaskPool(Arena):
    cdef PyThread_type_lock lock
    cdef PyThread_type_lock never_released  # A timed wait for it is a portable short sleep.
    cdef isize n_groups, n_threads, capacity
    cdef Task *tasks
    cdef char *statuses
    cdef volatile isize n_tasks, n_idle
    cdef volatile bint is_halted

    # Add a task whose groups have this status, but for `group`, which may be NO_GROUP.
    cdef int add(self, Task task, const char *status, int group, bint joins) except -1 nogil
    # Wait for a task, and write it and its status. Return False once there can be no more.
    cdef int take(self, Threads threads, Task *task, char *status) except -1 nogil

    cdef int make_room(self) except -1 nogil

    cdef inline bint is_short(self) noexcept nogil:
        """Say whether a thread is waiting for a task that is not there."""
        return self.n_idle > self.n_tasks

    cdef inline void halt(self) noexcept nogil:
        self.is_halted = True
