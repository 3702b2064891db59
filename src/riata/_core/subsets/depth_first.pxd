cimport cython

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena
from ..runtime.threads cimport Threads
from .candidates cimport Candidates
from .incumbents cimport Incumbents
from .node cimport Node, Window
from .search_counter cimport SearchCounter
from .task_pool cimport Task, TaskPool


cdef struct Visit:
    # A child of `node` that is yet to be searched, or the node itself if `group` is NO_GROUP.
    void *node
    int group
    bint joins
    Window window
    double fraction  # Of the whole tree, as a guess at progress.


@cython.final
cdef class DepthFirstSearch(Arena):
    cdef TaskPool pool
    cdef Node root
    cdef Incumbents incumbents
    cdef Candidates candidates
    cdef Threads threads
    cdef SearchCounter counter
    cdef Visit *stack  # The visits below `bottom` have been given away.
    cdef isize bottom, top, capacity
    cdef char *root_status
    cdef char *reachable  # By size: whether the node's free groups can add up to it.
    cdef Task under_way  # If `is_busy`. It is on no stack, and a poll may stop it half done.
    cdef bint is_busy
    cdef double fraction_done

    # Search the pool's tasks until there are none, or it is halted.
    cdef int run(self) except -1 nogil
    # Once all threads have stopped, hand back what is unfinished, for the sake of its bounds.
    cdef int give_up(self) except -1 nogil

    cdef int start_task(self) except -1 nogil
    cdef int visit(self, Visit visit) except -1 nogil
    cdef int examine(self, Node node, Window window, double fraction) except -1 nogil
    cdef int push(self, void *node, int group, bint joins, Window window,
                  double fraction) except -1 nogil
    cdef int give_away(self) except -1 nogil
    cdef bint trim(self, Node node, Window *window) noexcept nogil
    cdef void find_reachable(self, Node node, int most) noexcept nogil
    cdef bint is_open(self, Node node, int size) noexcept nogil
    cdef double easiest_to_beat(self, Window window) noexcept nogil
    cdef bint is_straight(self, Window window) noexcept nogil
