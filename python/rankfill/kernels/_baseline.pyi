"""The extension. Each kernel has the signature of its twin, which defines it."""

from rankfill.kernels import add_normals as add_normals
from rankfill.kernels import add_product as add_product
from rankfill.kernels import build_csr as build_csr
from rankfill.kernels import column_moments as column_moments
from rankfill.kernels import combine_values as combine_values
from rankfill.kernels import condition_rows as condition_rows
from rankfill.kernels import convert as convert
from rankfill.kernels import correlate as correlate
from rankfill.kernels import csr_of_cells as csr_of_cells
from rankfill.kernels import draw_entries as draw_entries
from rankfill.kernels import encode_keys as encode_keys
from rankfill.kernels import expand as expand
from rankfill.kernels import find_leaves as find_leaves
from rankfill.kernels import fingerprint as fingerprint
from rankfill.kernels import grow_trees as grow_trees
from rankfill.kernels import has_padded_number as has_padded_number
from rankfill.kernels import infer_rows as infer_rows
from rankfill.kernels import inner as inner
from rankfill.kernels import large_residuals as large_residuals
from rankfill.kernels import largest_residuals as largest_residuals
from rankfill.kernels import match_patches as match_patches
from rankfill.kernels import multiply as multiply
from rankfill.kernels import orthonormalize as orthonormalize
from rankfill.kernels import place_entries as place_entries
from rankfill.kernels import predict as predict
from rankfill.kernels import predictive_variances as predictive_variances
from rankfill.kernels import pursuit_step as pursuit_step
from rankfill.kernels import reduced_hessian as reduced_hessian
from rankfill.kernels import residuals as residuals
from rankfill.kernels import room_for as room_for
from rankfill.kernels import scatter as scatter
from rankfill.kernels import select_entries as select_entries
from rankfill.kernels import sgd_epoch as sgd_epoch
from rankfill.kernels import shrink_patches as shrink_patches
from rankfill.kernels import solve_rows as solve_rows
from rankfill.kernels import sparse_product as sparse_product
from rankfill.kernels import split_rows as split_rows
from rankfill.kernels import standardize as standardize
from rankfill.kernels import sum_leaf_means as sum_leaf_means
from rankfill.kernels import summarize as summarize
from rankfill.kernels import summarize_rows as summarize_rows
from rankfill.kernels import threshold as threshold
from rankfill.kernels import top_n as top_n
from rankfill.kernels import transpose as transpose
from rankfill.kernels import trim_residuals as trim_residuals
from rankfill.kernels import truncated_svd as truncated_svd

compiler: str
eigen: str
openmp: bool

def cpu_has_avx2() -> bool: ...
def cpu_has_avx512() -> bool: ...
def openmp_threads() -> int: ...
def set_threads(threads: int, /) -> None: ...
def recycle(active: bool, /) -> None: ...
