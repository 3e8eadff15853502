"""Completion: the solvers, the building blocks, and what a fit can do."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.impute import IterativeImputer, KNNImputer

import rankfill as rf
from bench.survey import inputs
from bench.survey.match import Match, Timed


def als_peers(peers, data, rank, lam, sweeps, wanted="predictions"):
    model = {
        "rank": rank,
        "lam": lam,
        "effort": sweeps,
        "bias": False,
        "scale_lam": False,
        "wanted": wanted,
    }
    found = peers.fit("wrmf", data, solver="conjugate_gradient", **model)
    return found | (peers.fit("peers.cmfrec", data, cg=True, **model) if rank < 100 else {})


def als(size, peers, form="square", rank=16, dtype="float32"):
    """Four sweeps each on the same objective."""
    data = inputs.ratings(size, form, dtype)
    rank = min(rank, *data.shape)

    def objective(found):
        """For each entry."""
        if isinstance(found, rf.Fit):
            return found.objective / size
        left, right = (found[side].astype(float) for side in ("left", "right"))
        loss = np.sum(rf.residuals(data.coo(), left, right) ** 2)
        return (loss / 2 + 8 * rf.LowRank.of_product(left, right).s.sum()) / size

    ours = partial(rf.als, rank=rank, lam=8, max_iter=4, tol=0)
    return Match(lambda: ours(data.coo()), als_peers(peers, data, rank, 8, 4, None), objective)


def validated(size, peers, solve, lams=(24, 8, 3), convex=False):
    """The peer runs a short grid of penalties."""
    data = inputs.ratings(size)

    def grid(run):
        fits = [run(lam=lam) for lam in lams]
        return Timed(
            sum(fit.seconds for fit in fits), min((fit.result for fit in fits), key=data.error)
        )

    if convex:  # whose optimum at the best penalty has a rank of over 100
        single = peers.fit(
            "rsparse_soft_impute", data, effort=30, rank=min(150, *data.shape), lam=3
        )
    else:
        single = als_peers(peers, data, min(16, *data.shape), 3, 10)
    rivals = {f"{len(lams)} x {name}": partial(grid, run) for name, run in single.items()}
    return Match(lambda: solve(data.coo()), rivals, data.error)


def sgd(size, peers):
    data = inputs.ratings(size)
    rival = peers.fit("recosystem", data, effort=20, rank=8, rate=0.1, lam=0.02, bias=False)
    return Match(
        lambda: rf.sgd(data.coo(), 8, 0.02, scale_lam=True, max_iter=10, tol=0), rival, data.error
    )


def soft_impute(size, peers):
    data = inputs.ratings(size, dtype="float64")
    lam, rank = rf.lambda_max(data.coo()) / 3, min(16, *data.shape)
    rivals = peers.fit("rsparse_soft_impute", data, effort=30, rank=rank, lam=lam)
    rivals |= peers.fit("soft_impute", data, effort=30, rank=rank, lam=lam, type="als")
    return Match(lambda: rf.soft_impute(data.coo(), lam), rivals, data.error)


def labelled(size, peers):
    """pandas numbers the labels for the peer."""
    data = inputs.ratings(size)
    names = {"user": data.rows, "item": data.cols}
    frame = pd.DataFrame({k: k + pd.Series(v).astype(str) for k, v in names.items()})
    frame["value"] = data.values

    def ours():
        known = rf.Observations.from_frame(frame, row="user", col="item", value="value")
        return rf.als(known, 16, 3, max_iter=4, tol=0)

    def numbered(run):
        start = time.perf_counter()
        frame.user.factorize(), frame.item.factorize()
        return Timed(time.perf_counter() - start + run().seconds, None)

    rivals = als_peers(peers, data, min(16, *data.shape), 3, 4)
    return Match(ours, {name: partial(numbered, run) for name, run in rivals.items()})


def impute(size, peers, ours):
    data = inputs.table(size)
    cells = data.table()
    imputers = [IterativeImputer, KNNImputer][: 1 + (size < 1e6)]
    rivals = {each.__name__: partial(each().fit_transform, cells) for each in imputers}
    return Match(lambda: ours(cells), rivals, data.error, impatient=True)


def against_twins(size, peers, solve, form="square"):
    data = inputs.ratings(size, form, "float64", 0.0).coo()
    return Match(
        lambda: solve(data), {"NumPy twins": lambda: solve(data, backend="numpy")}, impatient=True
    )


def five_steps(solver, *arguments):
    solve = lambda data, **options: solver(data, *arguments, max_iter=5, tol=0, **options)  # noqa: E731
    return partial(against_twins, solve=solve)


def observations(size, peers):
    data = inputs.ratings(size)
    return Match(
        lambda: rf.Observations(data.rows, data.cols, data.values),
        {"SciPy tocsr": lambda: data.coo().tocsr()},
    )


def split(size, peers):
    known = rf.Observations.from_dense(inputs.table(size).table())
    triplets = known.rows, known.cols, known.values

    def plain():
        held = np.random.default_rng(0).random(len(known)) < 0.1
        return [part[chosen] for chosen in (held, ~held) for part in triplets]

    return Match(known.split, {"NumPy": plain})


def block(size, peers, name):
    data = inputs.ratings(size)
    known, csr = rf.Observations(data.rows, data.cols, data.values, data.shape), data.coo().tocsr()
    left, right = (inputs.generator().normal(size=(side, 33)).astype("f") for side in data.shape)

    def solve_each():
        for row in map(slice, csr.indptr[:-1], csr.indptr[1:], strict=True):
            v = right[csr.indices[row]]
            np.linalg.solve(v.T @ v + np.eye(33, dtype="f"), v.T @ csr.data[row])

    ours, plain = {
        "residuals": (
            lambda: rf.residuals(known, left, right),
            lambda: data.values - np.einsum("ij,ij->i", left[data.rows], right[data.cols]),
        ),
        "solve_rows": (lambda: rf.solve_rows(known, right, 1), solve_each),
        "lambda_max": (lambda: rf.lambda_max(known), lambda: sp.linalg.svds(csr.astype(float), 1)),
    }[name]
    return Match(ours, {"NumPy or SciPy": plain})


def method(size, peers, name):
    dense = name in ("to_dense", "fill", "transform", "sample")
    data = inputs.table(size) if dense else inputs.ratings(size)
    cells = data.table() if dense else None
    fit = rf.complete(cells if dense else data.coo(), max_iter=12, tol=0)
    fit = rf.als(data.coo(), 6, 1, max_iter=5, tol=0) if name == "similar_rows" else fit
    left, right, rows, cols = fit.u * fit.s, fit.vt.T.copy(), data.rows, data.cols
    path = Path(peers.enter_context(tempfile.TemporaryDirectory()), "model.npz")
    some = np.arange(min(2000, data.shape[0]))
    seen, spreads = data.coo().tocsr(), [np.abs(left), np.abs(right)]

    def at():
        biases = fit.mean + fit.row_bias[rows] + fit.col_bias[cols]
        return biases + np.einsum("ij,ij->i", left[rows], right[cols])

    def whole():
        return fit.mean + fit.row_bias[:, None] + fit.col_bias + left @ right.T

    def best(scores):
        top = np.argpartition(-scores, 3, axis=1)[:, :3]
        return np.take_along_axis(top, np.take_along_axis(-scores, top, 1).argsort(), 1)

    def unseen():
        scores = left[some] @ right.T + fit.col_bias
        scores[seen[some].nonzero()] = -np.inf
        return best(scores)

    def cosines():
        unit = left / np.linalg.norm(left, axis=1, keepdims=True)
        return best(unit[some] @ unit.T)

    def fold_in():
        for row in cells.copy():
            known = ~np.isnan(row)
            v = right[known]
            row[~known] = right[~known] @ np.linalg.solve(
                v.T @ v + np.eye(fit.rank), row[known] @ v
            )

    def bands():
        predictive_variances = (
            spreads[0][rows] * right[cols] ** 2 + spreads[1][cols] * left[rows] ** 2
        )
        centre, reach = at(), 1.64 * np.sqrt(fit.noise**2 + predictive_variances.sum(axis=1))
        return centre - reach, centre + reach

    def draw():
        rng = np.random.default_rng(0)
        u, v = (
            f + s * rng.normal(size=f.shape) for f, s in zip((left, right), spreads, strict=True)
        )
        drawn = fit.row_bias[:, None] + fit.col_bias + u @ v.T + rng.normal(size=data.shape)
        return np.where(np.isnan(cells), drawn, cells)

    def stored():
        np.savez(path, left, right, *spreads, seen.indices, seen.indptr, fit.row_bias, fit.col_bias)
        return dict(np.load(path))

    ours, plain = {
        "predict": (lambda: fit.predict(rows, cols), at),
        "evaluate": (lambda: fit.evaluate(fit.data), lambda: np.mean((at() - data.values) ** 2)),
        "to_dense": (fit.to_dense, whole),
        "fill": (fit.fill, lambda: np.where(np.isnan(cells), whole(), cells)),
        "recommend": (lambda: fit.recommend(some, 3), unseen),
        "similar_rows": (lambda: fit.similar_rows(some, 3), cosines),
        "transform": (lambda: fit.transform(cells), fold_in),
        "interval": (lambda: fit.interval(rows, cols), bands),
        "sample": (fit.sample, draw),
        "save, load": (lambda: fit.save(path) or rf.load(path), stored),
    }[name]
    return Match(ours, {"NumPy": plain})


METHODS = (
    "predict;evaluate;to_dense;fill;recommend;similar_rows;transform;interval;sample;save, load"
)
MATCHES = {
    **{f"als, {form}": partial(als, form=form) for form in inputs.SHAPES},
    **{f"als, rank {rank}": partial(als, rank=rank) for rank in (1, 7, 33, 100, 300)},
    "als, float64": partial(als, dtype="float64"),
    "als, text labels": labelled,
    "als, choosing lam": partial(validated, solve=partial(rf.als, rank=16)),
    "soft_impute, choosing lam": partial(validated, solve=rf.soft_impute, convex=True),
    "complete, ratings": partial(validated, solve=rf.complete, lams=[3]),
    "complete, table": partial(impute, ours=lambda cells: rf.complete(cells).fill()),
    "LowRankImputer": partial(impute, ours=rf.sklearn.LowRankImputer().fit_transform),
    "sgd": sgd,
    "soft_impute": soft_impute,
    "soft_impute_path": five_steps(rf.soft_impute_path),
    "svt": five_steps(rf.svt),
    "min_nuclear_norm": five_steps(rf.min_nuclear_norm),
    **{
        solver.__name__: five_steps(solver, 6)
        for solver in (rf.optspace, rf.altmin, rf.iterative_svd, rf.gauss_newton, rf.wlmf)
    },
    "complete_subspaces": partial(five_steps(rf.complete_subspaces, 2, 3), form="nearly full"),
    "diagnose": partial(against_twins, solve=partial(rf.diagnose, rank=3)),
    "Observations": observations,
    "Observations.split": split,
    **{name: partial(block, name=name) for name in ("residuals", "solve_rows", "lambda_max")},
    **{f"Fit.{name}": partial(method, name=name) for name in METHODS.split(";")},
}
