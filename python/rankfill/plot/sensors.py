"""A map of located nodes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from rankfill import checks
from rankfill.applications import Localization
from rankfill.applications.localization.scaling import aligned
from rankfill.checks import Array
from rankfill.plot.canvas import ACCENT, FAINT, MAIN, axes

_MOST_EDGES = 5000


def sensor_map(found: Localization, ax: Axes | None = None, *, truth: Any = None) -> Axes:
    """The first two coordinates of the nodes, with anchors, unfixed nodes, and the edges of a small graph.

    With `truth`, a line joins each node to its true position; without anchors, after aligning the two.
    """
    ax, positions, graph = axes(ax), found.positions, found.graph
    if truth is not None:
        truth = checks.finite("truth", checks.matrix("truth", truth))
        if truth.shape != positions.shape:
            raise ValueError(f"truth has the shape {truth.shape}, not {positions.shape}")
        if not found.anchored.any():
            fixed = np.flatnonzero(~found.unfixed | found.unfixed.all())
            positions = aligned(positions, fixed, truth[fixed])
    x, size = _flat(positions), float(np.clip(3000 / len(positions), 1, 22))

    def join(starts: Array, ends: Array, **style: Any) -> None:
        ax.add_collection(LineCollection(list(np.stack([starts, ends], axis=1)), **style))

    if len(graph.first) <= _MOST_EDGES:
        join(x[graph.first], x[graph.second], color=FAINT, linewidth=0.4, zorder=0)
    if truth is not None:
        join(x, _flat(truth), color=ACCENT, linewidth=1)
        ax.scatter(
            _flat(truth)[:, 0],
            _flat(truth)[:, 1],
            2.5 * size,
            facecolors="none",
            edgecolors="grey",
            linewidths=0.7,
            label="true",
        )
    for chosen, label, marker, colour, area in (
        (~found.unfixed & ~found.anchored, "located", "o", MAIN, size),
        (found.unfixed, "not fixed", "x", ACCENT, 45),
        (found.anchored, "anchor", "^", "black", 60),
    ):
        if chosen.any():
            ax.scatter(x[chosen, 0], x[chosen, 1], area, colour, marker=marker, label=label)
    ax.set(aspect="equal", title=f"{len(x):,} nodes; RMS misfit {found.rms:.2g}")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _flat(positions: Array) -> Array:
    return np.pad(positions, ((0, 0), (0, 1)))[:, :2]
