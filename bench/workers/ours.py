"""rankfill, through its public calls."""

import time
import warnings

import numpy as np
import pandas as pd
from inputs import matrix_of

import rankfill as rf


def _observed(data: dict, n_threads: int | None) -> object:
    if "table" in data:
        return data["table"]
    shape = tuple(data["shape"])
    return rf.Observations(data["rows"], data["cols"], data["values"], shape, n_threads=n_threads)


def _labelled(data: dict, n_threads: int | None) -> rf.Observations:
    lines = pd.DataFrame({name: data[name] for name in ("rows", "cols", "values")})
    return rf.Observations.from_frame(lines, row="rows", col="cols", value="values")


def _solver(solve, observed=_observed):
    def contender(data):
        def fit(effort=None, n_threads=None, **settings):
            if effort is not None:
                settings |= {"max_iter": effort, "tol": 0}
            return solve(observed(data, n_threads), n_threads=n_threads, **settings)

        def export(model):
            cells = data["test_rows"], data["test_cols"]
            result = {
                "predictions": model.predict(*cells),
                "left": model.u * model.s,
                "right": model.vt.T,
            }
            if solve is rf.complete:
                result["low"], result["high"] = model.interval(*cells)
            return result | {"rank": model.rank}

        return fit, export

    return contender


def __getattr__(name):
    return _solver(getattr(rf, name))


def by_label(data):
    """`complete` knows only the labels that have entries, so some test cells have unknown ones."""
    fit, export = _solver(rf.complete, _labelled)(data)

    def quietly(model):
        with warnings.catch_warnings(action="ignore", category=rf.DataWarning):
            return export(model)

    return fit, quietly


def seeds(data):
    def fit(method, count, **settings):
        runs = []
        for seed in range(count):
            start = time.perf_counter()
            objective = getattr(rf, method)(data["table"], random_state=seed, **settings).objective
            runs.append((objective, time.perf_counter() - start))
        return runs

    return fit, lambda runs: dict(zip(("objectives", "seconds"), np.transpose(runs), strict=True))


def svd(data):
    matrix = matrix_of(data)
    return lambda **settings: rf.svd(matrix, **settings), lambda found: {"s": np.asarray(found.s)}


def tables(data):
    def export(fits):
        cells = np.indices(fits[0].shape)
        low, high = np.swapaxes([fit.interval(*cells) for fit in fits], 0, 1)
        return {
            "filled": [fit.fill() for fit in fits],
            "low": low,
            "high": high,
            "rank": [fit.rank for fit in fits],
        }

    return lambda: [rf.complete(table) for table in data["tables"]], export


def recommend(data):
    fit = rf.complete(_observed(data, None))
    return lambda: fit.recommend(n=10), lambda found: {"best": found[0]}


def robust_pca(data):
    def export(found):
        return {"low_rank": found.low_rank.to_dense()}

    return lambda rank: rf.robust_pca(data["matrix"], rank), export
