from .descent_state cimport DescentState


# Go on along the line from the earlier point through the current one, which becomes the earlier.
cdef int accelerate(DescentState state) except -1 nogil
