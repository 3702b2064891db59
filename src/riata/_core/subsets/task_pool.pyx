"""Shares the open nodes of a branch and bound among its threads."""

cimport cython
from cpython.pythread cimport (WAIT_LOCK, PyThread_acquire_lock, PyThread_free_lock,
                               PyThread_release_lock)
from libc.string cimport memcpy

from ..runtime.basics cimport isize
from ..runtime.threads cimport PyThread_acquire_lock_timed, Threads, new_lock
from ..tuning.subsets_values cimport subsets
from .candidates cimport IN, NO_GROUP, OUT


cdef enum:
    FIRST_CAPACITY = 8


@cython.final
cdef class TaskPool(Arena):
    def __init__(self, isize n_groups, isize n_threads):
        self.n_groups = n_groups
        self.n_threads = n_threads
        self.lock = new_lock()
        self.never_released = new_lock()
        PyThread_acquire_lock(self.never_released, WAIT_LOCK)

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)
        if self.never_released != NULL:
            PyThread_free_lock(self.never_released)

    cdef int make_room(self) except -1 nogil:
        cdef isize count = self.n_tasks, capacity = 2 * self.capacity + FIRST_CAPACITY
        if count == self.capacity:
            self.tasks = <Task *>self.enlarge(self.tasks, count * sizeof(Task),
                                              capacity * sizeof(Task))
            self.statuses = <char *>self.enlarge(self.statuses, count * self.n_groups,
                                                 capacity * self.n_groups)
            self.capacity = capacity
        return 0

    cdef int add(self, Task task, const char *status, int group, bint joins) except -1 nogil:
        cdef char *stored
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        try:
            self.make_room()
            self.tasks[self.n_tasks] = task
            stored = self.statuses + self.n_tasks * self.n_groups
            memcpy(stored, status, self.n_groups)
            if group != NO_GROUP:
                stored[group] = IN if joins else OUT
            self.n_tasks += 1
        finally:
            PyThread_release_lock(self.lock)
        return 0

    cdef int take(self, Threads threads, Task *task, char *status) except -1 nogil:
        cdef bint is_found, is_over, is_idle = False
        while True:
            PyThread_acquire_lock(self.lock, WAIT_LOCK)
            is_found = self.n_tasks > 0 and not self.is_halted
            if is_found:
                self.n_tasks -= 1
                task[0] = self.tasks[self.n_tasks]
                memcpy(status, self.statuses + self.n_tasks * self.n_groups, self.n_groups)
            if is_found and is_idle:
                self.n_idle -= 1
            elif not is_found and not is_idle:
                self.n_idle += 1
            is_over = self.is_halted or self.n_idle == self.n_threads
            PyThread_release_lock(self.lock)
            if is_found or is_over:
                return is_found
            is_idle = True
            PyThread_acquire_lock_timed(self.never_released, subsets.idle_sleep_microseconds, 0)
            threads.poll(subsets.idle_sleep_cost)
