"""Truncated SVD, thresholding and thin factors."""

from rankfill.linalg.factors import LowRank, balance
from rankfill.linalg.svd import svd, threshold

__all__ = ["LowRank", "balance", "svd", "threshold"]
