"""Cases' data and scores, from entries that are split into training and test."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.spec import Arrays


def triplets(split: Any, dtype: type = np.float64) -> Arrays:
    rows, cols, values = split.train
    return {
        "shape": np.array(split.shape, np.int32),
        "rows": rows,
        "cols": cols,
        "values": values.astype(dtype),
        "test_rows": split.test[0],
        "test_cols": split.test[1],
    }


def holes(table: np.ndarray, scored: np.ndarray) -> Arrays:
    rows, cols = np.nonzero(scored)
    return {"table": table, "test_rows": rows.astype(np.int32), "test_cols": cols.astype(np.int32)}


def rmse(truth: np.ndarray, unit: np.ndarray | float = 1.0) -> Callable[[Arrays], float]:
    return lambda result: float(np.sqrt(np.mean(((result["predictions"] - truth) / unit) ** 2)))


def relative_error(truth: np.ndarray) -> Callable[[Arrays], float]:
    return rmse(truth, np.sqrt(np.mean(truth**2)))
