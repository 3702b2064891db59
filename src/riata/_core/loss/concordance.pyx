"""Harrell's concordance index (Harrell and others 1982)."""

import numpy as np

from ..runtime.basics cimport isize


def concordant_pairs(const isize[::1] order, const isize[::1] ranks, const double[::1] weights,
                     const signed char[::1] actions):
    """Harrell's weighted counts of concordant pairs (ties count half) and of all pairs.

    Row order[i] joins the risk set (action 1), is compared with it (0) or leaves it (-1). A Fenwick
    tree over the ranks of the predictions makes each O(log n).
    """
    cdef isize i, row, at, size = len(ranks) + 1
    cdef double[::1] tree = np.zeros(size), tied = np.zeros(size)
    cdef double below, present = 0, concordant = 0, pairs = 0
    with nogil:
        for i in range(order.shape[0]):
            row = order[i]
            if actions[i] == 0:
                at = ranks[row]
                below = tied[ranks[row]] / 2
                while at > 0:
                    below += tree[at]
                    at -= at & -at
                concordant += weights[row] * below
                pairs += weights[row] * present
            else:
                at = ranks[row] + 1
                present += actions[i] * weights[row]
                tied[ranks[row]] += actions[i] * weights[row]
                while at < size:
                    tree[at] += actions[i] * weights[row]
                    at += at & -at
    return concordant, pairs
