"""Fast low-rank matrix completion and decomposition."""

import importlib
from types import ModuleType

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
from rankfill.model import Fit, load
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
    "load",
    "residuals",
    "soft_impute",
    "soft_impute_path",
    "solve_rows",
    "svd",
    "threshold",
]


def __getattr__(name: str) -> ModuleType:
    if name == "sklearn":  # imported on first use, since scikit-learn is optional and slow to load
        return importlib.import_module("rankfill.sklearn")
    raise AttributeError(f"module 'rankfill' has no attribute {name!r}")
