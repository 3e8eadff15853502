"""Fast low-rank matrix completion and decomposition."""

from rankfill.checks import ConvergenceWarning, DataWarning
from rankfill.completion import (
    als,
    complete,
    lambda_max,
    residuals,
    soft_impute,
    soft_impute_path,
    solve_rows,
)
from rankfill.kernels import instruction_set
from rankfill.linalg import LowRank, svd, threshold
from rankfill.model import Fit
from rankfill.observations import Observations

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "Fit",
    "LowRank",
    "Observations",
    "als",
    "complete",
    "instruction_set",
    "lambda_max",
    "residuals",
    "soft_impute",
    "soft_impute_path",
    "solve_rows",
    "svd",
    "threshold",
]
