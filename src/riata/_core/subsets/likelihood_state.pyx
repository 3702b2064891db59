"""The state of a stepwise search for generalised linear models and Cox's."""

cimport cython

from ..runtime.basics cimport copy
from .candidates cimport IN, OUT
from .likelihood cimport Likelihood
from .stepwise_state cimport StepwiseState


@cython.final
cdef class LikelihoodState(StepwiseState):
    """Each fit starts from the last. The loss is NaN if it was not shown to converge."""

    cdef Likelihood likelihood
    cdef double *coef
    cdef double *trial_coef

    def __init__(self, Likelihood likelihood):
        StepwiseState.__init__(self, likelihood.candidates, likelihood.threads)
        self.likelihood = likelihood
        self.coef = self.doubles(self.candidates.n_columns + 1)
        self.trial_coef = self.doubles(self.candidates.n_columns + 1)
        likelihood.first_guess(self.coef)
        self.loss = self.fit(self.coef, &self.size)

    cdef double fit(self, double *coef, int *size) except? -1 nogil:
        size[0] = self.likelihood.choose(self.status, False)
        return self.likelihood.fit(coef)

    cdef int move_to(self, const char *status) except -1 nogil:
        cdef int g
        for g in range(self.candidates.n_groups):
            self.status[g] = IN if status[g] == IN else OUT
        self.loss = self.fit(self.coef, &self.size)
        return 0

    cdef int switch(self, int group) except -1 nogil:
        self.status[group] = OUT if self.status[group] == IN else IN
        self.loss = self.fit(self.coef, &self.size)
        return 0

    cdef double loss_if_switched(self, int group, int *size) except? -1 nogil:
        cdef char status = self.status[group]
        copy(self.coef, self.trial_coef, self.candidates.n_columns + 1)
        self.status[group] = OUT if status == IN else IN
        cdef double loss = self.fit(self.trial_coef, size)
        self.status[group] = status
        return loss
