"""Decompositions of whole matrices."""

from rankfill.decomposition.hankel import SignalParts, split_signal
from rankfill.decomposition.lda import Discriminants, lda
from rankfill.decomposition.pca import PrincipalComponents, pca
from rankfill.decomposition.result import Decomposition
from rankfill.decomposition.robust.robust_pca import robust_pca
from rankfill.decomposition.toolbox import (
    Approximation,
    Denoised,
    approximate,
    condition_number,
    denoise,
    effective_rank,
    singular_values,
)
from rankfill.decomposition.transfer.anchored import (
    anchored_decomposition,
    anchored_low_rank_projection,
    sparse_edit_projection,
)
from rankfill.decomposition.transfer.transfer_pca import TransferredComponents, transfer_pca

__all__ = [
    "Approximation",
    "Decomposition",
    "Denoised",
    "Discriminants",
    "PrincipalComponents",
    "SignalParts",
    "TransferredComponents",
    "anchored_decomposition",
    "anchored_low_rank_projection",
    "approximate",
    "condition_number",
    "denoise",
    "effective_rank",
    "lda",
    "pca",
    "robust_pca",
    "singular_values",
    "sparse_edit_projection",
    "split_signal",
    "transfer_pca",
]
