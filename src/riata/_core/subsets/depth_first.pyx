"""The loop of the branch and bound, as one thread runs it. It knows no numbers: a Node has them."""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite
from libc.string cimport memset

from ..tuning.subsets_values cimport subsets
from .candidates cimport FREE, NO_GROUP
from .node cimport Branch, Node, Window, bound_at, is_empty
from .search_counter cimport SearchEvent
from .task_pool cimport Task, TaskPool


cdef enum:
    FIRST_CAPACITY = 64


@cython.final
cdef class DepthFirstSearch(Arena):
    def __init__(self, TaskPool pool, Node root):
        self.pool = pool
        self.root = root
        self.incumbents = root.incumbents
        self.candidates = root.candidates
        self.threads = root.threads
        self.counter = root.counter
        self.root_status = <char *>self.allocate(self.candidates.n_groups)
        self.reachable = <char *>self.allocate(self.incumbents.max_size + 1)

    cdef int run(self) except -1 nogil:
        while self.start_task():
            while self.top > self.bottom and not self.pool.is_halted:
                self.top -= 1
                self.visit(self.stack[self.top])
                if self.pool.is_short() and self.top - self.bottom > 1:
                    self.counter.add(SearchEvent.shared_tasks)
                    self.give_away()
            if self.pool.is_halted:
                break
            self.top = 0
            self.bottom = 0
        return 0

    cdef int start_task(self) except -1 nogil:
        """Build the root for the pool's next task, and say whether there was one."""
        cdef Task *task = &self.under_way
        if not self.pool.take(self.threads, task, self.root_status):
            return False
        self.is_busy = True
        self.root.start(self.root_status, task.bound)
        self.push(<void *>self.root, NO_GROUP, False, task.window, task.fraction)
        self.is_busy = False
        return True

    cdef int visit(self, Visit visit) except -1 nogil:
        cdef void *node = visit.node
        self.under_way = task_of(visit)
        self.is_busy = True
        if visit.group != NO_GROUP:
            # A node's last child takes its place, so that only open nodes hold memory.
            if self.top > self.bottom and self.stack[self.top - 1].node == node:
                node = (<Node>node).spare_node()
            (<Node>node).derive(<Node>visit.node, visit.group, visit.joins)
        self.counter.add((<Node>node).kind)
        if self.examine(<Node>node, visit.window, visit.fraction):
            self.fraction_done += visit.fraction
        self.is_busy = False
        return self.threads.poll((<Node>node).take_cost() + subsets.node_visit_cost)

    cdef int examine(self, Node node, Window window, double fraction) except -1 nogil:
        """Close a node and return True, or push smaller problems that cover its subsets."""
        if node.is_redundant:
            self.counter.add(SearchEvent.redundant_nodes)
            return True
        node.offer_ends()
        if not self.trim(node, &window):
            return True
        if node.enumerate(window):
            self.counter.add(SearchEvent.enumerations)
            return True
        cdef void *quicker = node.quicker_form()
        if quicker != NULL:
            return self.push(quicker, NO_GROUP, False, window, fraction)
        if not self.trim(node, &window):  # Looking for a quicker form may have raised the bound.
            return True

        cdef int group = node.essential_group(self.easiest_to_beat(window))
        if group != NO_GROUP:
            self.counter.add(SearchEvent.essential_groups)
            return self.push(<void *>node, group, True, window, fraction)

        cdef int middle = (window.lo + window.hi) // 2
        cdef double half = fraction / 2
        cdef bint tightens = node.can_tighten(window)
        if tightens and not self.is_straight(window):
            self.counter.add(SearchEvent.window_splits)
            self.push(<void *>node, NO_GROUP, False, Window(window.lo, middle), half)
            return self.push(<void *>node, NO_GROUP, False, Window(middle + 1, window.hi), half)
        tightens = tightens and isfinite(self.incumbents.to_beat[window.lo])
        if tightens:
            node.tighten(&window)
            if is_empty(window):
                self.counter.add(SearchEvent.perspective_prunes)
                return True

        cdef Branch branch
        node.choose_branch(tightens, &branch)
        self.counter.add(SearchEvent.branchings)
        self.push(<void *>node, branch.group, not branch.joins_first, window, half)
        return self.push(<void *>node, branch.group, branch.joins_first, window, half)

    cdef bint trim(self, Node node, Window *window) noexcept nogil:
        """Remove the sizes at either end that the node cannot reach, or cannot improve on. Say
        whether any are left, and count the reason if none are."""
        cdef Window whole = Window(max(window.lo, node.size + 1), min(window.hi, node.largest))
        if not is_empty(whole):
            self.find_reachable(node, whole.hi)
        window[0] = whole
        while window.lo <= window.hi and not self.is_open(node, window.hi):
            window.hi -= 1
        while window.lo <= window.hi and not self.is_open(node, window.lo):
            window.lo += 1
        if not is_empty(window[0]):
            return True
        cdef double easiest = self.easiest_to_beat(whole)
        if easiest == -INFINITY:
            self.counter.add(SearchEvent.exhausted_nodes)
        elif node.bound.superset >= easiest:
            self.counter.add(SearchEvent.superset_prunes)
        else:
            self.counter.add(SearchEvent.inherited_prunes)
        return False

    cdef bint is_open(self, Node node, int size) noexcept nogil:
        return self.reachable[size] and self.incumbents.could_improve(
            size, bound_at(node.bound, size))

    cdef void find_reachable(self, Node node, int most) noexcept nogil:
        """Mark the sizes up to `most` that whole groups add up to, as in the subset-sum problem."""
        cdef int g, size, width
        if self.candidates.are_ungrouped() or not node.sizes_add_up():
            memset(self.reachable, True, most + 1)
            return
        memset(self.reachable, False, most + 1)
        self.reachable[node.size] = True
        for g in range(self.candidates.n_groups):
            if node.status[g] == FREE:
                width = self.candidates.width(g)
                node.add_cost(most - node.size)
                for size in range(most, node.size + width - 1, -1):
                    self.reachable[size] |= self.reachable[size - width]

    cdef double easiest_to_beat(self, Window window) noexcept nogil:
        cdef int size
        cdef double loss = -INFINITY
        for size in range(window.lo, window.hi + 1):
            if self.reachable[size]:
                loss = max(loss, self.incumbents.to_beat[size])
        return loss

    cdef bint is_straight(self, Window window) noexcept nogil:
        """Say whether one line could follow the losses to beat across the window."""
        cdef const double *to_beat = self.incumbents.to_beat
        cdef int size
        if window.lo == window.hi:
            return True
        cdef double slope = (to_beat[window.lo] - to_beat[window.hi]) / (window.hi - window.lo)
        cdef double bend = slope * (subsets.max_bend_by_criterion if self.incumbents.has_criterion()
                                    else subsets.max_bend_by_size)
        for size in range(window.lo, window.hi + 1):
            if not fabs(to_beat[window.lo] - slope * (size - window.lo) - to_beat[size]) < bend:
                return False
        return True

    cdef int push(self, void *node, int group, bint joins, Window window,
                  double fraction) except -1 nogil:
        """Return False, which is what `examine` says of a node that is still open."""
        if self.top == self.capacity:
            self.capacity = 2 * self.capacity + FIRST_CAPACITY
            self.stack = <Visit *>self.enlarge(self.stack, self.top * sizeof(Visit),
                                               self.capacity * sizeof(Visit))
        cdef Visit *visit = self.stack + self.top
        visit.node = node
        visit.group = group
        visit.joins = joins
        visit.window = window
        visit.fraction = fraction
        self.top += 1
        return False

    cdef int give_away(self) except -1 nogil:
        """Hand the shallowest open problem, which is likely the largest, to the pool."""
        cdef Visit visit = self.stack[self.bottom]
        self.bottom += 1
        return self.pool.add(task_of(visit), (<Node>visit.node).status, visit.group, visit.joins)

    cdef int give_up(self) except -1 nogil:
        while self.top > self.bottom:
            self.give_away()
        if self.is_busy:
            self.pool.add(self.under_way, self.candidates.status, NO_GROUP, False)
        return 0


cdef inline Task task_of(Visit visit) noexcept nogil:
    cdef Task task
    task.window = visit.window
    task.bound = (<Node>visit.node).bound
    task.fraction = visit.fraction
    return task
