"""Matrices and images, as pictures."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from rankfill import checks
from rankfill.checks import Array
from rankfill.decomposition.inputs import whole_matrix
from rankfill.observations import as_observations
from rankfill.observations.adapters import frames, tables
from rankfill.plot.canvas import FAINT, MAIN, axes

_MOST_CELLS = 300  # along a side; more are pooled


def holes(data: Any, ax: Axes | None = None) -> Axes:
    """Which cells are known, in colour. A large matrix shows the share that is known of each block."""
    known = as_observations(data)
    (m, n), ax = known.shape, axes(ax)
    height, width = min(m, _MOST_CELLS), min(n, _MOST_CELLS)
    rows, cols = known.rows.astype(np.int64) * height // m, known.cols.astype(np.int64) * width // n
    sizes = (
        np.diff(-(-np.arange(count + 1) * side // count))
        for count, side in ((height, m), (width, n))
    )
    shares = np.bincount(rows * width + cols, minlength=height * width) / np.outer(*sizes).ravel()
    top = np.quantile(shares[shares > 0], 0.9) if len(known) else 1
    colours = LinearSegmentedColormap.from_list("known", ["white", MAIN])
    extent = -0.5, n - 0.5, m - 0.5, -0.5
    ax.imshow(
        shares.reshape(height, width),
        colours,
        vmin=0,
        vmax=top,
        aspect="auto",
        extent=extent,
        interpolation="nearest",
    )
    ax.set(
        xlabel="column",
        ylabel="row",
        title=f"{100 * len(known) / (m * n):.3g}% of the cells are known",
    )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if known.col_labels is not None and n <= 30:
        names = [str(label)[:16] for label in known.col_labels]
        ax.set_xticks(range(n), names, rotation=90, fontsize="small", parse_math=False)
        ax.set_xlabel("")
    return ax


def before_after(
    before: Any, after: Any, ax: Axes | None = None, *, by_column: bool | None = None
) -> Axes:
    """Two matrices or images side by side, on one scale. Holes are grey in a matrix and black in a photo.

    With `by_column` each column has a scale of its own, as is the default for a DataFrame.
    """
    by_column = frames.is_frame(before) if by_column is None else by_column
    first, second = _cells("before", before), _cells("after", after)
    if first.shape != second.shape:
        raise ValueError(f"before and after differ in shape: {first.shape} and {second.shape}")
    (m, n), depth = first.shape[:2], getattr(after, "dtype", None)
    photo = first.ndim == 3 or hasattr(after, "getbands") or depth in (np.uint8, np.uint16)
    if photo:  # white is 1, or the least number of bits that holds the image
        tops = (np.nanmax(each, initial=0) for each in (first, second))
        whites = [1 if top < 2 else max(255, 2 ** np.ceil(np.log2(top + 1)) - 1) for top in tops]
        whites = [max(whites)] * 2 if min(whites) > 1 else whites
        panels = [
            np.nan_to_num(each / white).clip(0, 1)
            for each, white in zip((first, second), whites, strict=True)
        ]
    else:
        low, high = np.nanquantile(second, (0.01, 0.99), axis=0 if by_column else None)
        panels = [(each - low) / np.where(high > low, high - low, 1) for each in (first, second)]
    ax, gap = axes(ax, (8, min(max(4 * m / n, 2), 6) + 0.4) if photo else None), 0.03 * n
    colours = colormaps["gray" if photo else "viridis"].with_extremes(bad=FAINT)
    for panel, left in zip(panels, (0, n + gap), strict=True):
        ax.imshow(
            panel,
            colours,
            vmin=0,
            vmax=1,
            extent=(left, left + n, m, 0),
            interpolation=None if photo else "nearest",
        )
    ax.set(xlim=(0, 2 * n + gap), aspect="equal" if photo else "auto", yticks=[], frame_on=False)
    ax.set_xticks([n / 2, 1.5 * n + gap], ["before", "after"])
    ax.tick_params(length=0)
    return ax


def _cells(name: str, data: Any) -> Array:
    if frames.is_frame(data):
        return tables.numeric_table(data)[0].cells
    if getattr(data, "ndim", 2) == 3 or hasattr(data, "getbands"):
        cells = checks.reals(name, data)
        return cells[..., 0] if cells.ndim == 3 and cells.shape[2] < 3 else cells
    return whole_matrix(name, data).cells
