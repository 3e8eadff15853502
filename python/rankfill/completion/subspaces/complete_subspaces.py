"""High-rank completion: the columns lie in a union of low-dimensional subspaces."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np

from rankfill import checks, lapack
from rankfill.completion.problem import Estimate, Options, open_problem
from rankfill.completion.subspaces.affinity import Affinity
from rankfill.completion.subspaces.fits import Columns, Union
from rankfill.iteration import Loop
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.model.protocol import FullRank

_RIDGES = np.maximum(0.6 ** np.arange(45), 1e-9)

# Each round yields its union, and whether the search could end there.
Rounds = Iterator[tuple[Union, bool]]


def complete_subspaces(
    data: object,
    n_subspaces: int,
    rank: int,
    *,
    method: str = "clusters",
    max_iter: int = 200,
    tol: float = 1e-6,
    **options: Unpack[Options],
) -> Fit:
    """Fit each column in the best of `n_subspaces` subspaces of dimension `rank`.

    The matrix itself may have full rank. The objective is 0.5 |P(X - Y)|^2, and the fit's `clusters`
    give each column's subspace; -1 marks a column with at most `rank` entries, which fits them all.
    A search has 45 rounds of O(entries * n_subspaces * rank^2) under a falling ridge. The run has
    converged when a search ends with a misfit within `tol` of |P(Y)|, or else when all have ended,
    and the best is kept. The history is that of the best objective so far.

    Parameters
    ----------
    method : {"clusters", "neighbourhoods"}
        "clusters" starts from a spectral clustering of the columns, and moves them between rounds.
        "neighbourhoods" completes the nearest neighbours of random seed columns, and keeps the
        subspaces that fit and are new (Eriksson, Balzano and Nowak 2012). It needs far more columns,
        and subspaces that are independent of each other.
    **options
        See `Options`. Weights are refused. From `init`, a fit of this method, the clusters are taken.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> truth = np.hstack([rng.normal(size=(12, 2)) @ rng.normal(size=(2, 40)) for _ in range(3)])
    >>> fit = complete_subspaces(np.where(rng.random(truth.shape) < 0.8, truth, np.nan), 3, 2)
    >>> np.allclose(fit.fill(), truth, atol=1e-6), np.bincount(fit.clusters).tolist()
    (True, [40, 40, 40])
    """
    checks.choice("method", method, ("clusters", "neighbourhoods"))
    with open_problem("complete_subspaces", data, options, weighted=False) as problem:
        entries, init = problem.entries, problem.init
        k = min(checks.integer("n_subspaces", n_subspaces, 1), entries.shape[1])
        rank = problem.checked_rank(rank)
        columns = Columns(problem.data, problem.scale, rank)
        known = None
        if init is not None and init.clusters is not None:
            known = problem.data.col_axis.carry(init.col_axis, init.clusters + 1) - 1
        search = _by_neighbourhoods if method == "neighbourhoods" else _by_clusters
        rounds = search(columns, k, known, problem.rng)

        best, loop = columns.nowhere(), Loop(problem.controls(max_iter, tol))
        for _ in loop:
            union, last = next(rounds)
            best = min(best, union, key=lambda each: each.loss)
            exact = union.settled and best.loss <= tol**2 * entries.energy
            loop.record(0.5 * best.loss, 0.0 if exact or last else math.inf)

        thin = (columns.counts <= rank) & (columns.counts > 0) & (k > 1)
        if thin.any():
            names = problem.data.col_axis.listing(np.flatnonzero(thin))
            checks.warn(
                f"every subspace fits {names}: too few entries to choose one", checks.DataWarning
            )
        x = LowRank.of_product(*columns.factors(best))
        fit = problem.fit(Estimate(x), loop.report(0.5 * best.loss))
        # A new row needs all the subspaces' dimensions, and the fitted rows span only so many.
        model = fit.model if k * rank <= entries.shape[0] else FullRank()
        return replace(
            fit, clusters=np.where(thin | (columns.counts == 0), -1, best.labels), model=model
        )


def _by_clusters(
    columns: Columns, k: int, known: np.ndarray | None, rng: np.random.Generator
) -> Rounds:
    affinity = Affinity(columns, 4 * columns.rank + 20, rng)
    for attempt in itertools.count():
        labels = affinity.cluster((10, 5, 20)[attempt % 3], k, rng)
        if attempt == 0 and known is not None:
            labels = np.where((known >= 0) & (known < k), known, rng.integers(k, size=len(known)))
        groups = [np.flatnonzero(labels == cluster) for cluster in range(k)]
        bases = columns.spectral_bases(groups)
        for index, ridge in enumerate(_RIDGES):
            bases, _ = columns.refine(bases, groups, ridge)
            union = columns.assign(bases, ridge)
            groups = [np.flatnonzero(union.labels == cluster) for cluster in range(k)]
            worst = iter(np.argsort(-union.misfits))
            for cluster, group in enumerate(groups):
                if len(group) < 2 * columns.rank and k > 1:
                    groups[cluster] = affinity.around(next(worst), 4 * columns.rank)
                    bases[cluster] = columns.spectral_bases([groups[cluster]])[0]
            settled = index == len(_RIDGES) - 1
            yield union._replace(settled=settled), settled and attempt >= 2


def _by_neighbourhoods(columns: Columns, k: int, _: object, rng: np.random.Generator) -> Rounds:
    n, size = len(columns.counts), max(30, 10 * columns.rank)
    while True:
        seeds = rng.choice(n, min(n, math.ceil(5 * k * math.log(2 * k))), replace=False)
        groups = Affinity.neighbourhoods(columns, seeds, size)
        bases = columns.spectral_bases(groups)
        for index, ridge in enumerate(_RIDGES):
            bases, misfits = columns.refine(bases, groups, ridge, sweeps=10)
            exact = misfits.min() <= 1e-12
            limit = max(4 * misfits.min(), 1e-12 if exact else np.quantile(misfits, 0.5))
            fitting = np.flatnonzero(misfits <= limit)
            kept = _new_subspaces(bases[fitting[np.argsort(misfits[fitting])]], k)
            settled = index == len(_RIDGES) - 1
            yield columns.assign(kept, ridge)._replace(settled=settled), settled


def _new_subspaces(bases: np.ndarray, k: int) -> np.ndarray:
    """From the lowest dimension up, at most k subspaces that are not in the span of those before."""
    spans = []
    for basis in bases:
        u, s, _ = lapack.svd(basis, full_matrices=False)
        spans.append(u[:, s > 1e-3 * s.max(initial=0)])
    kept: list[int] = []
    whole = np.zeros((bases.shape[1], 0))
    for index in sorted(range(len(spans)), key=lambda each: spans[each].shape[1]):
        u, s, _ = lapack.svd(spans[index] - whole @ (whole.T @ spans[index]), full_matrices=False)
        if not kept or (len(kept) < k and np.any(s > 0.2)):
            kept.append(index)
            whole = np.hstack([whole, u[:, s > 0.2]])
    return bases[kept]
