"""Uses of the solvers, in their users' own terms."""

from rankfill.applications.images.compress import CompressedImage, compress_image
from rankfill.applications.images.inpaint import inpaint
from rankfill.applications.images.pixels import psnr
from rankfill.applications.localization.localize import Localization, localize
from rankfill.applications.markov.transitions import Transitions, estimate_transitions
from rankfill.applications.systems.identify import IdentifiedSystem, identify_system
from rankfill.applications.systems.reduce import (
    ReducedSystem,
    controllability_rank,
    observability_rank,
    reduce_model,
)
from rankfill.applications.systems.system import System

__all__ = [
    "CompressedImage",
    "IdentifiedSystem",
    "Localization",
    "ReducedSystem",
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
