"""Whole passes over data. Each is defined here by its NumPy twin, and runs natively by default."""

from rankfill.kernels.backend import build_facts, instruction_set, thread_count, use
from rankfill.kernels.cells import large_residuals, largest_residuals, pursuit_step, trim_residuals
from rankfill.kernels.dense import column_moments, convert, inner, multiply, orthonormalize, scatter
from rankfill.kernels.hessian import reduced_hessian
from rankfill.kernels.index import Index, build_index, encode_keys, index_cells, transpose
from rankfill.kernels.patches import match_patches, shrink_patches
from rankfill.kernels.posterior import infer_rows
from rankfill.kernels.ranking import top_n
from rankfill.kernels.rows import solve_rows
from rankfill.kernels.sampled import (
    Summary,
    predict,
    residuals,
    sparse_product,
    summarize,
    summarize_rows,
)
from rankfill.kernels.sgd import SgdSide, sgd_epoch, split_rows
from rankfill.kernels.svd import Callbacks, Operator, Sparse, Svd, threshold, truncated_svd

__all__ = [
    "Callbacks",
    "Index",
    "Operator",
    "SgdSide",
    "Sparse",
    "Summary",
    "Svd",
    "build_facts",
    "build_index",
    "column_moments",
    "convert",
    "encode_keys",
    "index_cells",
    "infer_rows",
    "inner",
    "instruction_set",
    "large_residuals",
    "largest_residuals",
    "match_patches",
    "multiply",
    "orthonormalize",
    "predict",
    "pursuit_step",
    "reduced_hessian",
    "residuals",
    "scatter",
    "sgd_epoch",
    "shrink_patches",
    "solve_rows",
    "sparse_product",
    "split_rows",
    "summarize",
    "summarize_rows",
    "thread_count",
    "threshold",
    "top_n",
    "transpose",
    "trim_residuals",
    "truncated_svd",
    "use",
]
