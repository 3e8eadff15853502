"""Whole passes over data. Each is defined here by its NumPy twin, and runs natively by default."""

from rankfill.kernels.backend import (
    backend_name,
    build_facts,
    instruction_set,
    side_by_side,
    thread_count,
    use,
)
from rankfill.kernels.dense.cells import (
    Pursued,
    large_residuals,
    largest_residuals,
    pursuit_step,
    trim_residuals,
)
from rankfill.kernels.dense.products import (
    add_product,
    column_moments,
    convert,
    expand,
    inner,
    multiply,
    orthonormalize,
    plus,
    scaled,
    scatter,
)
from rankfill.kernels.images import match_patches, shrink_patches
from rankfill.kernels.rows.draws import add_normals, correlate
from rankfill.kernels.rows.hessian import reduced_hessian
from rankfill.kernels.rows.least_squares import solve_rows
from rankfill.kernels.rows.posterior import infer_rows, predictive_variances
from rankfill.kernels.sparse.csr import Csr, build_csr, csr_of_cells, transpose
from rankfill.kernels.sparse.labels import encode_keys, has_padded_number
from rankfill.kernels.sparse.ranking import top_n
from rankfill.kernels.sparse.sampled import (
    Summary,
    combine_values,
    place_entries,
    predict,
    residuals,
    room_for,
    sparse_product,
    standardize,
    summarize,
    summarize_rows,
)
from rankfill.kernels.sparse.select import draw_entries, fingerprint, select_entries
from rankfill.kernels.sparse.sgd import SgdSide, sgd_epoch, split_rows
from rankfill.kernels.svd import Callbacks, Operator, Sparse, Svd, threshold, truncated_svd
from rankfill.kernels.tables.condition import condition_rows
from rankfill.kernels.tables.forest import find_leaves, grow_trees, sum_leaf_means

__all__ = [
    "Callbacks",
    "Csr",
    "Operator",
    "Pursued",
    "SgdSide",
    "Sparse",
    "Summary",
    "Svd",
    "add_normals",
    "add_product",
    "backend_name",
    "build_csr",
    "build_facts",
    "column_moments",
    "combine_values",
    "condition_rows",
    "convert",
    "correlate",
    "csr_of_cells",
    "draw_entries",
    "encode_keys",
    "expand",
    "find_leaves",
    "fingerprint",
    "grow_trees",
    "has_padded_number",
    "infer_rows",
    "inner",
    "instruction_set",
    "large_residuals",
    "largest_residuals",
    "match_patches",
    "multiply",
    "orthonormalize",
    "place_entries",
    "plus",
    "predict",
    "predictive_variances",
    "pursuit_step",
    "reduced_hessian",
    "residuals",
    "room_for",
    "scaled",
    "scatter",
    "select_entries",
    "sgd_epoch",
    "shrink_patches",
    "side_by_side",
    "solve_rows",
    "sparse_product",
    "split_rows",
    "standardize",
    "sum_leaf_means",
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
