cdef inline int offer_and_poll(Incumbents incumbents, Threads threads, isize size, double loss,
                               const char *status, int flip, int other_flip) except -1 nogil:
    """Offer a subset, and count the work: one that is kept is fitted again, and put in order."""
    if size > incumbents.max_size or not incumbents.could_improve(size, loss):
        return 0
    incumbents.offer(size, loss, status, False, flip, other_flip)
    cdef double n_ranked = incumbents.lengths[0 if incumbents.penalty else size] + 8
    return threads.poll(n_ranked * (20 + incumbents.candidates.n_groups / 8.0)
                        + incumbents.verify * size * size * (incumbents.candidates.n_rows / 2.0))
