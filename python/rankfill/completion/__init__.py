"""Solvers for matrices with holes."""

from rankfill.completion.als import als
from rankfill.completion.building_blocks import residuals, solve_rows
from rankfill.completion.complete import complete
from rankfill.completion.soft_impute import lambda_max, soft_impute, soft_impute_path

__all__ = [
    "als",
    "complete",
    "lambda_max",
    "residuals",
    "soft_impute",
    "soft_impute_path",
    "solve_rows",
]
