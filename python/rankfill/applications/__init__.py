"""Uses of the solvers, in their users' own terms."""

from rankfill.applications.compress import compress_image
from rankfill.applications.identify import identify_system
from rankfill.applications.inpaint import inpaint
from rankfill.applications.localize import Localization, localize
from rankfill.applications.markov import Transitions, estimate_transitions
from rankfill.applications.pixels import psnr
from rankfill.applications.reduce import controllability_rank, observability_rank, reduce_model
from rankfill.applications.system import System

__all__ = [
    "Localization",
    "System",
    "Transitions",
    "compress_image",
    "controllability_rank",
    "estimate_transitions",
    "identify_system",
    "inpaint",
    "localize",
    "observability_rank",
    "psnr",
    "reduce_model",
]
