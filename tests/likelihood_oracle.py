"""Maximum likelihood, slowly and plainly. What it finds is attained, so no fit may be worse."""

import numpy as np
from family_oracle import ROWWISE
from scipy.special import logsumexp


def _rowwise(name, y, w):
    _, loss, slope = ROWWISE[name]

    def derivatives(eta):
        h = 1e-5 * (eta if name == "inverse" else 1)
        curvature = np.maximum(w * (slope(y, eta - h) - slope(y, eta + h)) / (2 * h), 0)
        return w * slope(y, eta), lambda A: A * np.sqrt(np.nan_to_num(curvature))[:, None]

    return lambda eta: w @ loss(y, eta), derivatives


def _cox(efron, y, w):
    """Each event has a row that holds its risk set's weights."""
    start, stop, event = np.c_[np.full(len(y), -np.inf), y].T[-3:]
    sets, sizes = [], []
    for time in np.unique(stop[event > 0]):
        dying = (stop == time) & (event > 0)
        for fraction in np.arange(dying.sum()) / dying.sum() * efron:
            sets.append(w * (((start < time) & (time <= stop)) - fraction * dying))
            sizes.append(w[dying].mean())
    sets, sizes = np.log(sets), np.array(sizes)

    def derivatives(eta):
        chances = np.exp(sets + eta - logsumexp(sets + eta, axis=1, keepdims=True))

        def root(A):
            centred = A - (chances @ A)[:, None]
            return (centred * np.sqrt(sizes[:, None] * chances)[..., None]).reshape(-1, A.shape[1])

        return w * event - sizes @ chances, root

    return lambda eta: sizes @ logsumexp(sets + eta, axis=1) - (w * event) @ eta, derivatives


class Likelihood:
    """Losses are minus the log-likelihood, up to a constant and the dispersion."""

    def __init__(self, name, y, w):
        with np.errstate(divide="ignore"):
            made = _rowwise(name, y, w) if name in ROWWISE else _cox(name == "efron", y, w)
        self._loss, self._derivatives = made

    def loss(self, eta):
        with np.errstate(all="ignore"):
            return self._loss(eta)

    def descend(self, A, eta):
        """The least loss that damped Newton steps find from `eta`, within the span of A."""
        loss, idle = self.loss(eta), 0
        A = A / np.linalg.norm(A, axis=0)
        for _ in range(150 if A.size else 0):
            with np.errstate(all="ignore"):
                residual, root = self._derivatives(eta)
                sizes, directions = np.linalg.svd(root(A), full_matrices=False)[1:]
                kept = sizes > 1e-11 * sizes[0]
                basis = A @ directions[kept].T / sizes[kept]
                step = basis @ (residual @ basis)
            for share in 0.5 ** np.arange(30):
                if (trial := self.loss(eta + share * step)) <= loss:
                    break
            else:
                break
            # An outlier can hold a fit nearly still for many steps, so a short step ends it sooner.
            idle = idle + 1 if loss - trial <= 1e-13 * abs(loss) else 0
            eta, loss = eta + share * step, trial
            if idle > 12 or (idle and np.abs(step).max() < 1e-6):
                break
        return loss
