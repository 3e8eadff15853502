"""Whole passes over data. Each is defined here by its NumPy twin, and runs natively by default."""

from rankfill.kernels.backend import (
    backend_name,
    build_facts,
    instruction_set,
    side_by_side,
    thread_count,
    use,
)
from rankfill.kernels.cells import (
    Pursued,
    large_residuals,
    largest_residuals,
    pursuit_step,
    trim_residuals,
)
from rankfill.kernels.dense import (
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
from rankfill.kernels.draws import add_normals, correlate
from rankfill.kernels.hessian import reduced_hessian
from rankfill.kernels.index import Index, build_index, index_cells, transpose
from rankfill.kernels.labels import encode_keys, has_padded_number
from rankfill.kernels.patches import match_patches, shrink_patches
from rankfill.kernels.posterior import doubts, infer_rows
from rankfill.kernels.ranking import top_n
from rankfill.kernels.rows import solve_rows
from rankfill.kernels.sampled import (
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
from rankfill.kernels.select import draw_entries, fingerprint, select_entries
from rankfill.kernels.sgd import SgdSide, sgd_epoch, split_rows
from rankfill.kernels.svd import Callbacks, Operator, Sparse, Svd, threshold, truncated_svd

__all__ = [
    "Callbacks",
    "Index",
    "Operator",
    "Pursued",
    "SgdSide",
    "Sparse",
    "Summary",
    "Svd",
    "add_normals",
    "add_product",
    "backend_name",
    "build_facts",
    "build_index",
    "column_moments",
    "combine_values",
    "convert",
    "correlate",
    "doubts",
    "draw_entries",
    "encode_keys",
    "expand",
    "fingerprint",
    "has_padded_number",
    "index_cells",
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
