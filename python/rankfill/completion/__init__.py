"""Solvers for matrices with holes."""

from collections.abc import Callable

from rankfill.completion.als import als
from rankfill.completion.building_blocks import residuals, solve_rows
from rankfill.completion.complete import complete
from rankfill.completion.soft_impute import lambda_max, soft_impute, soft_impute_path
from rankfill.model import Fit

SOLVERS: dict[str, Callable[..., Fit]] = {
    solver.__name__: solver for solver in (complete, soft_impute, als)
}

__all__ = [
    "SOLVERS",
    "als",
    "complete",
    "lambda_max",
    "residuals",
    "soft_impute",
    "soft_impute_path",
    "solve_rows",
]
