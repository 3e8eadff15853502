"""Whole passes over data. Each is defined here by its NumPy twin, and runs natively by default."""

from rankfill.kernels.backend import instruction_set, use
from rankfill.kernels.dense import convert, inner, multiply, orthonormalize
from rankfill.kernels.index import Index, build_index, index_cells, transpose
from rankfill.kernels.rows import solve_rows
from rankfill.kernels.sampled import Summary, predict, residuals, sparse_product, summarize
from rankfill.kernels.svd import Callbacks, Operator, Sparse, Svd, threshold, truncated_svd

__all__ = [
    "Callbacks",
    "Index",
    "Operator",
    "Sparse",
    "Summary",
    "Svd",
    "build_index",
    "convert",
    "index_cells",
    "inner",
    "instruction_set",
    "multiply",
    "orthonormalize",
    "predict",
    "residuals",
    "solve_rows",
    "sparse_product",
    "summarize",
    "threshold",
    "transpose",
    "truncated_svd",
    "use",
]
