"""Where a picture goes, and the colours that all share."""

from matplotlib.axes import Axes

MAIN, ACCENT, FAINT = "#1f5f99", "#d1495b", "#c8ccd0"


def axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
