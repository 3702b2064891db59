"""Pictures of held-out error."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.types import Floats, Labels
from ..families import Family
from .axes import AS_TEXT, axes_or_new, label_rows, legend, log_lambdas

if TYPE_CHECKING:
    from .._results.assessment import Assessment, Roc, Scored
    from .._results.comparison import Comparison


_N_GROUPS = 10


def plot_observed(family: Family, rows: Scored, classes: Labels | None, ax: Any) -> Any:
    ax = axes_or_new(ax, (5, 4.5))
    handles = []
    observed = rows.y.T
    predicted = family.mean(rows.eta)[0]
    is_grouped = classes is not None or family.has_risk_sets
    if family.has_risk_sets:
        observed, predicted = family.events(rows.y, rows.eta[0], rows.weights)
    outputs = zip(*map(np.atleast_2d, (observed, predicted, rows.eta[0])), strict=True)
    for seen, guessed, eta in outputs:
        if is_grouped:
            by = eta if classes is None else guessed
            handles += ax.plot(*_in_groups(guessed, seen, by, rows.weights), "o-")
        else:
            alpha = np.clip(20 / np.sqrt(len(seen)), 0.05, 0.8)
            handles += ax.plot(guessed, seen, ".", alpha=alpha, rasterized=len(seen) > 10_000)
    ax.axline((np.nanmean(predicted),) * 2, slope=1, color="black", linewidth=0.8)
    quantity = " events" if family.has_risk_sets else "" if classes is None else " share"
    ax.set(xlabel=f"Predicted{quantity}", ylabel=f"Observed{quantity}")
    if len(handles) > 1:
        names = range(len(handles)) if classes is None else classes.tolist()
        legend(ax, handles, list(map(str, names)))
    return ax


def _in_groups(first: Floats, second: Floats, by: Floats, weights: Floats) -> list[Floats]:
    groups = np.array_split(np.argsort(by, kind="stable"), min(_N_GROUPS, len(by)))
    return [
        np.array([np.average(values[g], weights=weights[g]) for g in groups])
        for values in (first, second)
    ]


def plot_along_path(assessment: Assessment, ax: Any, measure: str | None) -> Any:
    assert assessment.lambdas is not None
    name, scores = assessment._along_path(measure)
    order, x = log_lambdas(assessment.lambdas)
    ax = axes_or_new(ax)
    (line,) = ax.plot(x, scores[order])
    if (best := assessment.best_lambda(name)) > 0:
        ax.axvline(np.log(best), color=line.get_color(), linestyle="--", linewidth=1)
    ax.set(xlabel="log λ", ylabel=name)
    return ax


def plot_roc(roc: Roc, auc: float, ax: Any, label: str | None) -> Any:
    ax = axes_or_new(ax, (5, 4.5))
    (line,) = ax.plot(roc.false_positive_rate, roc.true_positive_rate, gid="roc")
    line.set_label(f"AUC {auc:.3f}" if label is None else f"{label}: AUC {auc:.3f}")
    ax.axline((0, 0), slope=1, color="0.7", linewidth=0.8)
    ax.set(xlabel="False positive rate", ylabel="True positive rate")
    curves = [curve for curve in ax.lines if curve.get_gid() == "roc"]
    legend(ax, curves, [curve.get_label() for curve in curves])
    return ax


def plot_comparison(comparison: Comparison, ax: Any) -> Any:
    rows = np.arange(len(comparison.names))
    ax = axes_or_new(ax, (7, max(2.2, 1 + 0.35 * len(rows))))
    ax.errorbar(comparison.mean, rows, xerr=comparison.se, fmt="o", color="C3", ecolor="0.6")
    best = comparison.mean[comparison.names.index(comparison.best)]
    ax.axvline(best, color="black", linestyle=":", linewidth=1)
    label_rows(ax, comparison.names)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.set_xlabel(f"Held-out {comparison.measure}, ± one standard error", **AS_TEXT)
    return ax
