"""Fast low-rank matrix completion and decomposition."""

import importlib
from types import ModuleType

from rankfill.applications import (
    CompressedImage,
    IdentifiedSystem,
    Localization,
    ReducedSystem,
    System,
    Transitions,
    compress_image,
    controllability_rank,
    estimate_transitions,
    identify_system,
    inpaint,
    localize,
    observability_rank,
    psnr,
    reduce_model,
)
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
from rankfill.decomposition import (
    Approximation,
    Decomposition,
    Denoised,
    Discriminants,
    PrincipalComponents,
    SignalParts,
    TransferredComponents,
    anchored_decomposition,
    anchored_low_rank_projection,
    approximate,
    condition_number,
    denoise,
    effective_rank,
    lda,
    pca,
    robust_pca,
    singular_values,
    sparse_edit_projection,
    split_signal,
    transfer_pca,
)
from rankfill.distributed import from_dask
from rankfill.iteration import Step
from rankfill.kernels import instruction_set
from rankfill.linalg import LowRank, svd, threshold
from rankfill.model import Fit, load
from rankfill.model.bayes.outliers import Outliers
from rankfill.model.bayes.spec import ModelSpec
from rankfill.model.fit import Errors
from rankfill.model.pooling import Pooled, pool
from rankfill.model.ranking import RankingScores
from rankfill.model.validation import Validation
from rankfill.observations import Observations

__version__ = "0.3.0"

__all__ = [
    "Approximation",
    "CompressedImage",
    "ConvergenceWarning",
    "DataWarning",
    "Decomposition",
    "Denoised",
    "Diagnosis",
    "Discriminants",
    "Errors",
    "Fit",
    "IdentifiedSystem",
    "Localization",
    "LowRank",
    "ModelSpec",
    "Observations",
    "Outliers",
    "Pooled",
    "PrincipalComponents",
    "RankingScores",
    "ReducedSystem",
    "SignalParts",
    "Step",
    "System",
    "TransferredComponents",
    "Transitions",
    "Validation",
    "als",
    "altmin",
    "anchored_decomposition",
    "anchored_low_rank_projection",
    "approximate",
    "complete",
    "complete_subspaces",
    "compress_image",
    "condition_number",
    "controllability_rank",
    "denoise",
    "diagnose",
    "effective_rank",
    "estimate_transitions",
    "from_dask",
    "gauss_newton",
    "identify_system",
    "inpaint",
    "instruction_set",
    "iterative_svd",
    "lambda_max",
    "lda",
    "load",
    "localize",
    "min_nuclear_norm",
    "observability_rank",
    "optspace",
    "pca",
    "pool",
    "psnr",
    "reduce_model",
    "residuals",
    "robust_pca",
    "sgd",
    "singular_values",
    "soft_impute",
    "soft_impute_path",
    "solve_rows",
    "sparse_edit_projection",
    "split_signal",
    "svd",
    "svt",
    "threshold",
    "transfer_pca",
    "wlmf",
]


def __getattr__(name: str) -> ModuleType:
    # These are imported on first use, since they are optional and slow to load.
    if name in ("plot", "sklearn"):
        return importlib.import_module(f"rankfill.{name}")
    raise AttributeError(f"module 'rankfill' has no attribute {name!r}")
