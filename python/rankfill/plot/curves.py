"""How a run went, and what it found."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from rankfill import checks
from rankfill.iteration import Reported
from rankfill.model import Fit
from rankfill.plot.canvas import ACCENT, MAIN, axes


def convergence(result: Reported, ax: Axes | None = None, **style: Any) -> Axes:
    """The objective after each iteration, above the least that it reached. `style` goes to the line."""
    ax, history = axes(ax), result.history
    excess = history - history.min(initial=np.inf)
    shown = np.flatnonzero(excess > 0)
    style.setdefault("marker", "." if len(shown) < 60 else "")
    ax.plot(shown + 1, excess[shown], **style)
    if len(shown):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(
        xlabel="iteration", ylabel="objective, above its least", title=result.ending.capitalize()
    )
    return ax


def spectrum(result: Any, ax: Axes | None = None, **style: Any) -> Axes:
    """The singular values of any result that has them, or a vector of them."""
    result = getattr(result, "low_rank", result)
    for name in ("hankel_singular_values", "singular_values", "singular_values_", "s"):
        result = getattr(result, name, result)
    s = checks.reals("the singular values", result)
    if s.ndim != 1:
        raise ValueError(
            "spectrum takes a result or a vector; for a matrix, pass its singular_values"
        )
    ax = axes(ax)
    style.setdefault("marker", "o" if len(s) < 60 else "")
    style.setdefault("markersize", 4)
    ax.plot(np.arange(1, len(s) + 1), s, **style)
    if np.any(s > 0) and s.max() > 30 * s[s > 0].min():
        ax.set_yscale("log", nonpositive="mask")
    else:
        ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(
        xlabel="direction",
        ylabel="singular value",
        title=f"Spectrum, of rank {np.count_nonzero(s)}",
    )
    return ax


def validation_path(fit: Fit, ax: Axes | None = None) -> Axes:
    """The held-out error of each penalty that a solver tried, and the one that it chose."""
    if fit.validation is None or fit.lam is None:
        raise ValueError(
            f"this fit by {fit.method} chose no penalty; that needs a solver with lam=None"
        )
    ax, order = axes(ax), np.argsort(fit.validation.lams)
    ax.semilogx(
        fit.validation.lams[order], fit.validation.errors[order], "o-", color=MAIN, markersize=4
    )
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(fit.validation.lams)) < 2 else (1,))
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.axvline(fit.lam, color=ACCENT, linestyle="--", label=f"chosen: {fit.lam:.3g}")
    ax.set(xlabel="penalty", ylabel="held-out RMSE", title="Validation")
    ax.legend()
    return ax
