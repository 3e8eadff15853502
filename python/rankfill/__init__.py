"""Fast low-rank matrix completion and decomposition."""

import importlib
from types import ModuleType

from rankfill.checks import ConvergenceWarning, DataWarning
from rankfill.completion import (
    Diagnosis,
    als,
    altmin,
    complete,
    complete_subspaces,
    diagnose,
    gauss_newton,
    iterative_svd,
    lambda_max,
    min_nuclear_norm,
    optspace,
    residuals,
    sgd,
    soft_impute,
    soft_impute_path,
    solve_rows,
    svt,
    wlmf,
)
from rankfill.kernels import instruction_set
from rankfill.linalg import LowRank, svd, threshold
from rankfill.model import Fit, load
from rankfill.observations import Observations

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "Diagnosis",
    "Fit",
    "LowRank",
    "Observations",
    "als",
    "altmin",
    "complete",
    "complete_subspaces",
    "diagnose",
    "gauss_newton",
    "instruction_set",
    "iterative_svd",
    "lambda_max",
    "load",
    "min_nuclear_norm",
    "optspace",
    "residuals",
    "sgd",
    "soft_impute",
    "soft_impute_path",
    "solve_rows",
    "svd",
    "svt",
    "threshold",
    "wlmf",
]


def __getattr__(name: str) -> ModuleType:
    if name == "sklearn":  # imported on first use, since scikit-learn is optional and slow to load
        return importlib.import_module("rankfill.sklearn")
    raise AttributeError(f"module 'rankfill' has no attribute {name!r}")
