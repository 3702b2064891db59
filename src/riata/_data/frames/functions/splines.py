"""Spline bases: R's `bs` and `ns`, and the cubic regression splines `cr` and `cc`."""

import functools
from typing import Any

import numpy as np
lazy from scipy.interpolate import BSpline, CubicSpline

from ...._support.arguments import choice
from ...._support.types import Floats
from .stateful import State, Stateful
from .values import MOST_PIECES, as_floats, as_vector, flag, number, require_finite, whole

EXTRAPOLATIONS = ("extend", "clip", "zero", "na", "raise")
_NUDGE = 1 / 8  # As in R, a quantile on a boundary moves this share of the way to the next knot.


def _boundary(x: Floats, both: Any, lower: Any = None, upper: Any = None) -> Floats:
    require_finite("x", x)
    if both is None:
        low = x.min() if lower is None else number("lower_bound", lower)
        high = x.max() if upper is None else number("upper_bound", upper)
        ends = np.array([low, high])
    elif lower is not None or upper is not None or np.shape(both) != (2,):
        raise ValueError("Boundary.knots must be two numbers, without lower_bound or upper_bound")
    else:
        ends = np.sort(require_finite("Boundary.knots", as_floats(both)))
    if ends[0] >= ends[1]:
        raise ValueError(f"its boundary, from {ends[0]:g} to {ends[1]:g}, has no width")
    return ends


def _inner_knots(x: Floats, ends: Floats, df: Any, knots: Any, least_df: int) -> Floats:
    """Those given, or as many quantiles as `df` exceeds `least_df` by."""
    if df is not None and knots is not None:
        raise ValueError("it takes df or knots, and not both")
    if knots is not None:
        inner = np.sort(require_finite("knots", as_floats(knots).ravel()))
        if len(inner) > MOST_PIECES:
            raise ValueError(f"it may have at most {MOST_PIECES} knots")
        if len(stray := inner[(inner <= ends[0]) | (inner >= ends[1])]):
            raise ValueError(
                f"the knot {stray[0]:g} is not strictly inside the boundary, which runs from "
                f"{ends[0]:g} to {ends[1]:g}"
            )
        return inner
    n_knots = 0 if df is None else whole("df", df, max(least_df, 1)) - least_df
    if n_knots == 0:
        return np.empty(0)
    inside = x[(x >= ends[0]) & (x <= ends[1])]
    if len(inside) == 0:
        raise ValueError("no value is inside the boundary, so df cannot place the knots")
    inner = np.quantile(inside, np.linspace(0, 1, n_knots + 2)[1:-1])
    for end in ends:
        others = inner[inner != end]
        if len(others) == 0:
            raise ValueError(f"so many values are {end:g} that every knot falls there: give knots")
        inner[inner == end] += _NUDGE * (others[np.abs(others - end).argmin()] - end)
    return inner


def _all_knots(inner: Floats, ends: Floats, degree: int) -> Floats:
    return np.concatenate([np.full(degree + 1, ends[0]), inner, np.full(degree + 1, ends[1])])


def _limited(x: Floats, low: float, high: float, extrapolation: str) -> Floats:
    outside = (x < low) | (x > high)
    if extrapolation == "raise" and outside.any():
        raise ValueError(f"{x[outside][0]:g} is outside the boundary, from {low:g} to {high:g}")
    if extrapolation == "clip":
        return np.clip(x, low, high)
    return np.where(outside, np.nan, x) if extrapolation == "na" else x


def _learn_bs(
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: Any = False,
    boundary_knots: Any = None,
    *,
    warn_outside: Any = False,
    include_intercept: Any = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
    extrapolation: Any = "extend",
) -> State:
    x = as_vector(x)
    degree = whole("degree", degree, 0)
    flag("warn.outside", warn_outside)
    intercept = flag("intercept", intercept) | flag("include_intercept", include_intercept)
    ends = _boundary(x, boundary_knots, lower_bound, upper_bound)
    inner = _inner_knots(x, ends, df, knots, degree + intercept)
    if len(inner) + degree + intercept == 0:
        raise ValueError("a spline of degree 0 needs a knot")
    return {
        "knots": _all_knots(inner, ends, degree),
        "degree": degree,
        "intercept": intercept,
        "extrapolation": choice("extrapolation", extrapolation, EXTRAPOLATIONS),
    }


def _apply_bs(x: Any, *, knots: Floats, degree: int, intercept: bool, extrapolation: str) -> Floats:
    """The recursion of de Boor (1972). SciPy's refuses the unsorted knots that a file may hold."""
    x = _limited(as_vector(x), knots[0], knots[-1], extrapolation)
    starts = knots[:-1].copy()
    stops = knots[1:].copy()
    last = len(knots) - degree - 2
    if extrapolation == "extend":
        starts[degree] = -np.inf
        stops[last] = np.inf
    else:
        stops[last] = np.nextafter(stops[last], np.inf)
    basis = ((x >= starts[:, None]) & (x < stops[:, None])).astype(np.float64)
    for order in range(1, degree + 1):
        for i, span in enumerate(knots[order:] - knots[:-order]):
            # Each spline gives a rising share to the next order's i, and the rest to its i - 1.
            rising = (x - knots[i]) / span * basis[i] if span else 0
            if i:
                basis[i - 1] += basis[i] - rising
            basis[i] = rising
        basis = basis[:-1]
    basis[:, np.isnan(x)] = np.nan
    return basis[0 if intercept else 1 :].T


def _learn_ns(
    x: Any, df: Any = None, knots: Any = None, intercept: Any = False, boundary_knots: Any = None
) -> State:
    """The combinations of cubic B-splines that have no curvature at either boundary."""
    x = as_vector(x)
    intercept = flag("intercept", intercept)
    ends = _boundary(x, boundary_knots)
    knots = _all_knots(_inner_knots(x, ends, df, knots, 1 + intercept), ends, 3)
    b_splines = np.eye(len(knots) - 4)[:, 0 if intercept else 1 :]
    curvatures = BSpline(knots, b_splines, 3)(ends, nu=2)
    return {"knots": knots, "coefficients": b_splines @ null_space(curvatures)}


def null_space(constraints: Floats) -> Floats:
    """By Householder's QR, whose basis is the one that R's `ns` and mgcv take."""
    # Adding 0 turns -0 into 0, whose sign would otherwise choose a reflection.
    return np.linalg.qr(constraints.T + 0.0, mode="complete")[0][:, len(constraints) :]


def _apply_ns(x: Any, *, knots: Floats, coefficients: Floats) -> Floats:
    x = as_vector(x)
    spline = BSpline(knots, coefficients, 3)
    inside = np.clip(x, knots[0], knots[-1])
    basis = spline(inside)
    outside = x != inside
    basis[outside] += (x - inside)[outside, None] * spline(inside[outside], nu=1)
    return basis


def cardinal_splines(knots: Floats, cyclic: bool) -> tuple[Floats, Floats]:
    """The values and second derivatives, at the knots, of splines that are 1 at one knot each."""
    values = np.eye(len(knots))
    if cyclic:  # The last knot is the first.
        values = np.vstack([values[:-1, :-1], values[0, :-1]])
    return values, CubicSpline(knots, values, bc_type="periodic" if cyclic else "natural")(knots, 2)


def _learn_cubic(
    x: Any,
    df: Any = None,
    knots: Any = None,
    lower_bound: Any = None,
    upper_bound: Any = None,
    constraints: Any = None,
    *,
    cyclic: Any = False,
    extrapolation: Any = "extend",
) -> State:
    """Wood (2017), Generalized Additive Models, sections 5.3.1 and 5.3.2."""
    x = as_vector(x)
    cyclic = flag("cyclic", cyclic)
    is_centred = isinstance(constraints, str)
    if df is None and knots is None:
        raise ValueError("it needs df or knots")
    if is_centred:
        choice("constraints", constraints, ("center",))
    n_constraints = 0 if constraints is None else len(np.atleast_2d(constraints))
    ends = _boundary(x, None, lower_bound, upper_bound)
    inner = _inner_knots(np.unique(x), ends, df, knots, 2 - cyclic - n_constraints)
    knots = np.unique([*ends, *inner])
    values, curvatures = cardinal_splines(knots, cyclic)
    state = {"knots": knots, "values": values, "curvatures": curvatures, "cyclic": cyclic}
    state["extrapolation"] = choice("extrapolation", extrapolation, EXTRAPOLATIONS)
    if constraints is None:
        return state
    rows = _apply_cubic(x, **state).mean(axis=0) if is_centred else as_floats(constraints)
    rows = require_finite("constraints", np.atleast_2d(rows))
    if not len(rows) < rows.shape[1] == values.shape[1]:
        raise ValueError(f"constraints must have {values.shape[1]} columns, and fewer rows")
    free = null_space(rows)
    return state | {"values": values @ free, "curvatures": curvatures @ free}


def _apply_cubic(
    x: Any, *, knots: Floats, values: Floats, curvatures: Floats, cyclic: bool, extrapolation: str
) -> Floats:
    low, high = knots[0], knots[-1]
    x = _limited(as_vector(x), low, high, extrapolation)
    outside = (x < low) | (x > high)
    if cyclic:
        x = np.where(outside, low + (x - low) % (high - low), x)
    piece = np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)
    width = np.diff(knots)[piece, None]
    share = (x - knots[piece])[:, None] / width
    basis = np.zeros((len(x), values.shape[1]))
    for knot, weight in ((piece, 1 - share), (piece + 1, share)):
        held = np.clip(weight, 0, 1)  # Past the boundary, the cubic goes on along its tangent.
        bend = (held**3 + 3 * held**2 * (weight - held) - weight) * width**2 / 6
        basis += weight * values[knot] + bend * curvatures[knot]
    if extrapolation == "zero":
        basis[outside] = 0
    return basis


bs = Stateful(_learn_bs, _apply_bs)
ns = Stateful(_learn_ns, _apply_ns)
cr = Stateful(_learn_cubic, _apply_cubic)
cc = Stateful(functools.partial(_learn_cubic, cyclic=True), _apply_cubic)
