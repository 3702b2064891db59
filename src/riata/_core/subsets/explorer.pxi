cdef struct Visit:
    # A child of `node` that is yet to be searched; or the node itself, if `group` is -1.
    void *node
    int group
    bint joins
    Window window
    double share  # Of the whole tree, as a guess at progress.


cdef struct Task:
    # Sizes that are yet to be searched, with their node's bounds.
    Window window
    double share, floor, level, price


@cython.final
cdef class Explorer(Arena):
    """One thread's depth-first search."""

    cdef Search search
    cdef Incumbents incumbents
    cdef Candidates candidates
    cdef Node root
    cdef Threads threads
    cdef Visit *stack
    cdef isize bottom, top, capacity
    cdef char *reachable
    cdef Task under_way  # If `is_busy`. It is on no stack, and a poll may stop it half done.
    cdef bint is_busy
    cdef double done
    cdef isize n_certified
    cdef object error

    def __init__(self, Search search, Node root, Threads threads):
        self.search, self.incumbents, self.candidates = search, search.incumbents, root.candidates
        self.root, self.threads = root, threads
        self.reachable = <char *>self.allocate(self.incumbents.max_size + 1)

    cdef int examine(self, Node node, Window window, double share) except -1 nogil:
        """Rule out a node's subsets, or push smaller problems that cover them. Say which."""
        if node.redundant:
            return True
        node.offer_ends()
        window = self.trimmed(node, window)
        if window.lo > window.hi or node.enumerate(window):
            return True
        cdef void *quicker = node.quicker_form()
        if quicker != NULL:
            return self.push(Visit(quicker, -1, False, window, share))
        window = self.trimmed(node, window)
        if window.lo > window.hi:
            return True
        cdef int middle, group = node.essential_group(self.easiest(node, window))
        if group >= 0:
            return self.push(Visit(<void *>node, group, True, window, share))
        cdef bint tightened = node.can_tighten(window)
        if tightened:
            if not self.is_straight(window):
                middle = (window.lo + window.hi) // 2
                self.push(Visit(<void *>node, -1, False, Window(window.lo, middle), share / 2))
                return self.push(Visit(<void *>node, -1, False, Window(middle + 1, window.hi),
                                       share / 2))
            tightened = isfinite(self.incumbents.to_beat[window.lo])
        if tightened:
            node.tighten(&window)
            if window.lo > window.hi:
                self.n_certified += 1
                return True
        cdef Branch branch = node.branch(tightened)
        self.push(Visit(<void *>node, branch.group, not branch.joins_first, window, share / 2))
        return self.push(Visit(<void *>node, branch.group, branch.joins_first, window, share / 2))

    cdef Window trimmed(self, Node node, Window window) noexcept nogil:
        """Without the sizes at either end that the node cannot reach, or cannot improve on."""
        window = Window(max(window.lo, node.size + 1), min(window.hi, node.largest))
        if window.lo > window.hi:
            return window
        self.find_reachable(node, window.hi)
        while window.lo <= window.hi and not self.is_open(node, window.hi):
            window.hi -= 1
        while window.lo <= window.hi and not self.is_open(node, window.lo):
            window.lo += 1
        return window

    cdef inline bint is_open(self, Node node, int size) noexcept nogil:
        return self.reachable[size] and self.incumbents.could_improve(size, node.bound(size))

    cdef void find_reachable(self, Node node, int most) noexcept nogil:
        cdef int g, size, width
        cdef bint all_are = self.candidates.are_single() or not node.sizes_add_up()
        memset(self.reachable, all_are, most + 1)
        self.reachable[node.size] = True
        for g in range(0 if all_are else self.candidates.n_groups):
            if node.status[g] == FREE:
                width = self.candidates.width(g)
                node.work += most - node.size
                for size in range(most, node.size + width - 1, -1):
                    self.reachable[size] |= self.reachable[size - width]

    cdef double easiest(self, Node node, Window window) noexcept nogil:
        cdef int size
        cdef double loss = -INFINITY
        for size in range(window.lo, window.hi + 1):
            if self.reachable[size]:
                loss = max(loss, self.incumbents.to_beat[size])
        return loss

    cdef bint is_straight(self, Window window) noexcept nogil:
        """Whether one line could follow the losses to beat across the window."""
        cdef const double *to_beat = self.incumbents.to_beat
        cdef int size
        if window.lo == window.hi:
            return True
        cdef double slope = (to_beat[window.lo] - to_beat[window.hi]) / (window.hi - window.lo)
        cdef double allowed = slope * (3 if self.incumbents.penalty else 0.6)
        for size in range(window.lo, window.hi + 1):
            if not fabs(to_beat[window.lo] - slope * (size - window.lo) - to_beat[size]) < allowed:
                return False
        return True

    cdef int push(self, Visit visit) except -1 nogil:
        if self.top == self.capacity:
            self.capacity = 2 * self.capacity + 64
            self.stack = <Visit *>self.enlarge(self.stack, self.top * sizeof(Visit),
                                               self.capacity * sizeof(Visit))
        self.stack[self.top] = visit
        self.top += 1
        return False

    cdef int visit(self, Visit visit) except -1 nogil:
        cdef void *node = visit.node
        self.under_way, self.is_busy = task_of(visit), True
        if visit.group >= 0:
            # A node's last child takes its place, so that only open nodes hold memory.
            if self.top > self.bottom and self.stack[self.top - 1].node == node:
                (<Node>node).make_room_below()
                node = <void *>(<Node>node).below
            (<Node>node).derive(<Node>visit.node, visit.group, visit.joins)
        if self.examine(<Node>node, visit.window, visit.share):
            self.done += visit.share
        self.is_busy = False
        self.threads.poll((<Node>node).work + 200)
        (<Node>node).work = 0
        return 0

    cdef int explore(self) except -1 nogil:
        while self.search.take_task(self):
            while self.top > self.bottom and not self.search.halted:
                self.top -= 1
                self.visit(self.stack[self.top])
                if self.search.n_idle > self.search.n_tasks and self.top - self.bottom > 1:
                    self.give_away()
            if self.search.halted:
                break
            self.top = self.bottom = 0
        return 0

    cdef int give_up(self) except -1:
        """Once all have stopped, hand over what is unfinished, for the sake of its bounds."""
        while self.top > self.bottom:
            self.give_away()
        if self.is_busy:
            self.search.store(self.under_way, self.candidates.status)
        return 0

    cdef int give_away(self) except -1 nogil:
        """Hand the largest open problem to the shared list."""
        self.bottom += 1
        return self.search.add_task(self.stack[self.bottom - 1])
