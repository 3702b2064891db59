"""Coefficient paths, and the cross-validation curve."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import isotonic_regression

from .._scoring.scores import GAMMAS
from .._support.arguments import choice, count
from .._support.extras import require
from .._support.types import Floats, Ints
from .axes import AS_TEXT, axes_or_new, count_along_top, log_lambdas, shortened

if TYPE_CHECKING:
    from .._results.cross_validation import CrossValidation
    from .._results.path import Path
    from .._results.ridge import RidgePath


_AXIS_LABELS = {
    "lambda": "log λ",
    "norm": "L1 norm",
    "share": "L1 norm, as a share of the unpenalised fit's",
    "deviance": "Share of deviance explained",
}
_LABEL_SIZE = 8  # It is in points.


def plot_path(
    path: Path, ax: Any, against: str, labels: int, standardize: bool, output: Any
) -> Any:
    choice("against", against, _AXIS_LABELS)
    labels = count("labels", labels, 0)
    units = path._predictor.spread if standardize else np.ones(len(path._predictor.spread))
    order, x = _abscissae(path, against, units)
    values = path._values[order] * units[path._columns]
    quantity = "Coefficient"
    if output is not None:
        outputs = path._predictor.output_names if values.ndim == 3 else []
        values = values[:, outputs.index(choice("output", str(output), outputs))]
    elif values.ndim == 3:
        values = np.linalg.norm(values, axis=1)
        quantity = "Norm of the coefficients"
    ax = axes_or_new(ax)
    room = int(ax.get_position().height * ax.figure.get_figheight() * 72 / (1.5 * _LABEL_SIZE))
    named = np.argsort(-np.abs(values[-1]), kind="stable")[: min(labels, room)]
    others = np.delete(values, named, axis=1).T
    segments = np.stack([np.broadcast_to(x, others.shape), others], axis=-1)
    collection = require("matplotlib.collections").LineCollection
    ax.add_collection(collection(segments, colors="0.75", linewidths=0.7))
    lines = ax.plot(x, values[:, named], linewidth=1.4, marker="o" if len(x) == 1 else None)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.margins(x=0.01)
    ax.autoscale_view()
    ax.set_xlabel(_AXIS_LABELS[against])
    ax.set_ylabel(quantity + " per standard deviation" * standardize)
    count_along_top(ax, x, path.df[order])
    names = path._predictor.encoding.names(path._columns[named])
    if against == "lambda":  # The path ends on the left, so the scale moves out of the way.
        ax.yaxis.tick_right()
        ax.yaxis.set_label_position("right")
    _label_ends(ax, lines, names, on_left=against == "lambda", gap=1 / max(room, 1))
    return ax


def _abscissae(path: Path, against: str, units: Floats) -> tuple[Ints, Floats]:
    if against == "lambda":
        return log_lambdas(path.lambdas)
    order = np.argsort(-path.lambdas, kind="stable")
    if against == "deviance":
        return order, path.dev_ratio[order]
    norms = (np.abs(path._values[order]) @ units[path._columns]).reshape(len(order), -1).sum(axis=1)
    return order, norms if against == "norm" else norms / (
        np.sum(np.abs(path.at(0).coef) @ units) or 1
    )


def _label_ends(ax: Any, lines: list[Any], names: list[str], on_left: bool, gap: float) -> None:
    """Name each line beside the axes, as near to its end as the other names allow."""
    low, high = ax.get_ylim()
    ends = np.array([line.get_xydata()[-1] for line in lines]).reshape(-1, 2)
    order = np.argsort(ends[:, 1], kind="stable")
    # Less its rank's share of the gaps, each height must be non-decreasing: isotonic regression.
    ramp = gap * np.arange(len(order))
    wanted = (ends[order, 1] - low) / (high - low) - ramp
    heights = isotonic_regression(wanted).x if len(order) else wanted
    heights = np.clip(heights, gap / 2, max(1 - gap * (len(order) - 0.5), gap / 2)) + ramp
    for index, height in zip(order, heights, strict=True):
        colour = lines[index].get_color()
        ax.annotate(
            shortened(names[index]),
            ends[index],
            (-0.035 if on_left else 1.035, height),
            textcoords="axes fraction",
            ha="right" if on_left else "left",
            va="center",
            color=colour,
            fontsize=_LABEL_SIZE,
            arrowprops={
                "arrowstyle": "-",
                "color": colour,
                "linewidth": 0.5,
                "relpos": (on_left, 0.5),
            },
            **AS_TEXT,
        )


def plot_curve(cv: CrossValidation, ax: Any) -> Any:
    order, x = log_lambdas(cv.lambdas)
    ax = axes_or_new(ax)
    if cv.gamma_means is None or cv.gamma_ses is None:
        ax.errorbar(
            x, cv.mean[order], cv.se[order], fmt="o", markersize=3, color="C3", ecolor="0.75"
        )
    else:
        for gamma, mean, se in zip(GAMMAS, cv.gamma_means, cv.gamma_ses, strict=True):
            ax.plot(x, mean[order], label=f"γ = {gamma:g}")
            ax.fill_between(x, (mean - se)[order], (mean + se)[order], alpha=0.1)
    for rule, lam, style in [("min", cv.lambda_min, "--"), ("1se", cv.lambda_1se, ":")]:
        _mark_choice(ax, rule, lam, style)
    ax.set(xlabel="log λ", ylabel=f"Cross-validated {cv.measure}")
    count_along_top(ax, x, cv.path.df[order])
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    return ax


def plot_ridge_scores(ridge: RidgePath, ax: Any) -> Any:
    order, x = log_lambdas(ridge.lambdas)
    ax = axes_or_new(ax)
    ax.plot(x, ridge.gcv[order] * ridge._gcv_to_mse, label="n × GCV")
    ax.plot(x, ridge.loocv[order], label="Leave-one-out")
    for name, style in [("GCV", "--"), ("HKB", ":"), ("LW", "-.")]:
        _mark_choice(ax, name, getattr(ridge, f"lambda_{name.lower()}"), style)
    ax.set(xlabel="log λ", ylabel="Estimated mean squared error")
    ax.legend()
    return ax


def _mark_choice(ax: Any, rule: str, lam: float, style: str) -> None:
    if lam > 0:
        label = f"{rule}: λ = {lam:.3g}"
        ax.axvline(np.log(lam), color="black", linestyle=style, linewidth=1, label=label)
