"""Solvers for matrices with holes."""

from collections.abc import Callable

from rankfill.completion.bayes.complete import complete
from rankfill.completion.building_blocks import residuals, solve_rows
from rankfill.completion.diagnose import Diagnosis, diagnose
from rankfill.completion.fixed_rank.altmin import altmin
from rankfill.completion.fixed_rank.gauss_newton import gauss_newton
from rankfill.completion.fixed_rank.iterative_svd import iterative_svd
from rankfill.completion.fixed_rank.optspace import optspace
from rankfill.completion.log_norm.wlmf import wlmf
from rankfill.completion.nuclear.min_nuclear_norm import min_nuclear_norm
from rankfill.completion.nuclear.soft_impute import lambda_max, soft_impute, soft_impute_path
from rankfill.completion.nuclear.svt import svt
from rankfill.completion.problem import ON_WORKERS
from rankfill.completion.ridge.als import als
from rankfill.completion.ridge.sgd import sgd
from rankfill.completion.subspaces.complete_subspaces import complete_subspaces
from rankfill.model import Fit

_SOLVERS: list[Callable[..., Fit]] = [
    als,
    altmin,
    complete,
    complete_subspaces,
    gauss_newton,
    iterative_svd,
    min_nuclear_norm,
    optspace,
    sgd,
    soft_impute,
    svt,
    wlmf,
]
SOLVERS = {solver.__name__: solver for solver in _SOLVERS}

__all__ = [
    "ON_WORKERS",
    "SOLVERS",
    "Diagnosis",
    "als",
    "altmin",
    "complete",
    "complete_subspaces",
    "diagnose",
    "gauss_newton",
    "iterative_svd",
    "lambda_max",
    "min_nuclear_norm",
    "optspace",
    "residuals",
    "sgd",
    "soft_impute",
    "soft_impute_path",
    "solve_rows",
    "svt",
    "wlmf",
]
