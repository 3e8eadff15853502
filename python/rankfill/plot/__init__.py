"""Pictures. Each function draws on `ax`, or on a new figure, and returns the Axes.

They need the extra ``rankfill[plot]``.
"""

from rankfill.plot.curves import convergence, spectrum, validation_path
from rankfill.plot.matrices import before_after, holes
from rankfill.plot.page import summary
from rankfill.plot.sensors import sensor_map

__all__ = [
    "before_after",
    "convergence",
    "holes",
    "sensor_map",
    "spectrum",
    "summary",
    "validation_path",
]
