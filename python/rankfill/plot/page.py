"""One page on a fit."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rankfill.model import Fit
from rankfill.observations import Observations, as_observations
from rankfill.plot.canvas import ACCENT, MAIN
from rankfill.plot.curves import convergence, spectrum, validation_path
from rankfill.plot.matrices import before_after, holes

_SHOWN = 120  # rows and columns


def summary(fit: Fit, data: Any = None) -> Figure:
    """The holes, a corner before and after, the spectrum, the convergence, the fit to the known entries,
    and the validation path or else the residuals. A fit from `load` needs its data again."""
    known = fit.data if data is None else as_observations(data)
    if known is None:
        raise ValueError("a saved fit does not hold the observed values; pass the data")
    indices = known.row_axis.indices_in(fit.row_axis), known.col_axis.indices_in(fit.col_axis)
    predictor = fit.predictor.select_rows(indices[0]).select_cols(indices[1])
    figure = Figure(figsize=(13, 8), layout="constrained")
    pattern, corner, agreement, values, run, last = figure.subplots(2, 3).flat
    figure.suptitle(textwrap.fill(repr(fit)[1:-1], 130))
    holes(known, pattern)
    spectrum(fit, values, color=MAIN)
    convergence(fit, run, color=MAIN)

    rows, cols = (np.arange(min(size, _SHOWN)) for size in known.shape)
    own_units = bool(np.any(fit.col_scale != 1))
    before, after = _corner(known), predictor.select_rows(rows).select_cols(cols).to_dense()
    before_after(before, np.where(np.isnan(before), after, before), corner, by_column=own_units)
    corner.set_title(f"The first {len(rows)} rows and {len(cols)} columns")

    some = np.random.default_rng(0).choice(len(known), min(len(known), 4000), replace=False)
    i, j = known.rows[some], known.cols[some]
    measured, fitted = known.values[some], predictor.at(i, j)
    if own_units:
        centres, scales = predictor.mean + predictor.col_bias[j], fit.col_scale[indices[1]][j]
        measured, fitted = (measured - centres) / scales, (fitted - centres) / scales
    _agreement(agreement, measured, fitted, ", standardised" * own_units)
    if fit.validation is not None:
        validation_path(fit, last)
    else:
        last.hist(measured - fitted, 60, color=MAIN)
        last.set(
            title="Residuals of known entries",
            xlabel="known - fitted" + ", standardised" * own_units,
        )
    return figure


def _corner(known: Observations) -> Any:
    cells = np.full(np.minimum(known.shape, _SHOWN), np.nan)
    inside = (known.rows < _SHOWN) & (known.cols < _SHOWN)
    cells[known.rows[inside], known.cols[inside]] = known.values[inside]
    return cells


def _agreement(ax: Axes, measured: Any, fitted: Any, unit: str) -> None:
    ax.scatter(measured, fitted, 6, MAIN, alpha=0.3, linewidths=0, rasterized=True)
    ax.axline((measured[0], measured[0]), slope=1, color=ACCENT, linewidth=1)
    ax.set(title="Known entries, which the fit has seen", xlabel="known" + unit, ylabel="fitted")
