cdef inline Task task_of(Visit visit) noexcept nogil:
    return Task(visit.window, visit.share, (<Node>visit.node).floor, (<Node>visit.node).level,
                (<Node>visit.node).price)


cdef void run_explorer(void *search, int part, int parts) noexcept nogil:
    with gil:
        (<Search>search).run_explorer(part)


@cython.final
cdef class Search(Arena):
    """Branch and bound over all subsets. A thread with nothing to do gets the shallowest open
    node of another, as a list of decisions from which it builds its own numbers."""

    cdef Incumbents incumbents
    cdef Threads threads
    cdef list explorers
    cdef PyThread_type_lock lock, never
    cdef Task *tasks
    cdef char *statuses
    cdef isize n_groups, capacity
    cdef volatile isize n_tasks, n_idle
    cdef isize n_explorers
    cdef volatile bint halted
    cdef readonly isize n_certified  # The nodes that the perspective bound ruled out.

    def __init__(self, Incumbents incumbents, Likelihood likelihood, Threads threads):
        """Least squares, unless there is a likelihood."""
        cdef Threads own
        cdef list explorers = []
        self.incumbents, self.threads = incumbents, threads
        self.n_groups, self.n_explorers = incumbents.candidates.n_groups, threads.size
        self.lock, self.never = new_lock(), new_lock()
        PyThread_acquire_lock(self.never, WAIT_LOCK)
        for part in range(threads.size):
            own = threads if part == 0 else Threads(root=threads)
            # A likelihood is slow to make, and is made on this thread.
            own.on_poll = threads.on_poll
            root = (OrthogonalNode(incumbents, own) if likelihood is None
                    else LikelihoodNode(incumbents, likelihood.another(own)))
            if part > 0:
                own.on_poll = None
            explorers.append(Explorer(self, root, own))
        self.explorers = explorers
        cdef Window every_size = Window(0, incumbents.max_size)
        self.store(Task(every_size, 1, 0, 0, 0), incumbents.candidates.status)

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)
        if self.never != NULL:
            PyThread_free_lock(self.never)

    def share_done(self):
        return sum([(<Explorer>explorer).done for explorer in self.explorers])

    def run(self):
        """Search until nothing is left, or a poll raises."""
        cdef Explorer explorer
        try:
            with nogil:
                self.threads.run(run_explorer, <void *>self, self.n_explorers)
            for explorer in self.explorers:
                self.n_certified += explorer.n_certified
                if explorer.error is not None:
                    raise explorer.error
        finally:
            for explorer in self.explorers:
                explorer.give_up()
            self.explorers = []  # They point back here.

    def open_bounds(self):
        """By size, a bound on the loss of any subset that is not yet ruled out."""
        cdef Task task
        cdef double[::1] bounds = np.full(self.incumbents.max_size + 1, np.inf)
        cdef double bound
        cdef int size
        for task in self.tasks[:self.n_tasks]:
            for size in range(task.window.lo, task.window.hi + 1):
                bound = max(task.floor, task.level - task.price * size)
                if self.incumbents.could_improve(size, bound):
                    bounds[size] = min(bounds[size], bound)
        return bounds.base

    cdef void run_explorer(self, int part) noexcept:
        cdef Explorer explorer = self.explorers[part]
        try:
            with nogil:
                explorer.explore()
        except BaseException as error:
            explorer.error, self.halted = error, True

    cdef char *store(self, Task task, const char *status) except NULL nogil:
        cdef isize count = self.n_tasks
        if count == self.capacity:
            self.capacity = 2 * self.capacity + 8
            self.tasks = <Task *>self.enlarge(self.tasks, count * sizeof(Task),
                                              self.capacity * sizeof(Task))
            self.statuses = <char *>self.enlarge(self.statuses, count * self.n_groups,
                                                 self.capacity * self.n_groups)
        self.tasks[count], self.n_tasks = task, count + 1
        return <char *>memcpy(self.statuses + count * self.n_groups, status, self.n_groups)

    cdef int add_task(self, Visit visit) except -1 nogil:
        cdef char *status
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        try:
            status = self.store(task_of(visit), (<Node>visit.node).status)
            if visit.group >= 0:
                status[visit.group] = IN if visit.joins else OUT
        finally:
            PyThread_release_lock(self.lock)
        return 0

    cdef int take_task(self, Explorer explorer) except -1 nogil:
        """Wait for a task and start the explorer on it; False once there can be no more."""
        cdef Task task = Task(Window(0, 0), 0, 0, 0, 0)
        cdef bint found = False, waiting = False, finished = False
        while not (found or finished):
            if waiting:
                PyThread_acquire_lock_timed(self.never, 20, 0)  # A portable short sleep.
                explorer.threads.poll(2e5)
            PyThread_acquire_lock(self.lock, WAIT_LOCK)
            found = self.n_tasks > 0 and not self.halted
            if found:
                self.n_tasks -= 1
                task = self.tasks[self.n_tasks]
                memcpy(explorer.root.status, self.statuses + self.n_tasks * self.n_groups,
                       self.n_groups)
            self.n_idle += (not found) - waiting
            waiting, finished = True, self.halted or self.n_idle == self.n_explorers
            PyThread_release_lock(self.lock)
        if found:
            explorer.root.floor, explorer.root.level = task.floor, task.level
            explorer.root.price = task.price
            explorer.under_way, explorer.is_busy = task, True
            explorer.root.start()
            explorer.push(Visit(<void *>explorer.root, -1, False, task.window, task.share))
            explorer.is_busy = False
        return found
