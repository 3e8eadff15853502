"""Whether the observed entries can determine the holes."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from rankfill import lapack
from rankfill.checks import Array
from rankfill.completion.bayes.complete import complete
from rankfill.completion.fixed_rank.variable_projection import inverse_grams
from rankfill.completion.problem import Options, open_problem
from rankfill.observations import Entries, Observations

_MOST_TESTED = 1500  # rank * shorter side, up to which the pattern is tested exactly


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found. Printing it gives the verdict and its reasons.

    Attributes
    ----------
    verdict : {"determined", "borderline", "undetermined"}
    reasons : list of str
    rank : int
        As given, or as `complete` learned it, and then at least 1.
    entries, degrees_of_freedom : int
        The latter is rank * (rows + columns - rank).
    rule_of_thumb : int
        n r log n, for the longer side n: about what the guarantees for random patterns ask for.
    thin_rows, thin_cols : array
        The labels or positions of the rows and columns that have fewer than `rank` entries.
    n_components, row_components, col_components
        The connected parts of the pattern, and that of each row and column. An empty one is its own part.
    coherence : (float, float)
        Of the fitted row and column spaces, from 1 if all rows weigh alike to rows / rank for one alone.
    """

    verdict: str
    reasons: list[str]
    rank: int
    entries: int
    degrees_of_freedom: int
    rule_of_thumb: int
    thin_rows: Array
    thin_cols: Array
    n_components: int
    row_components: Array
    col_components: Array
    coherence: tuple[float, float]

    @property
    def determined(self) -> bool:
        return self.verdict == "determined"

    def __repr__(self) -> str:
        return "\n".join(
            [
                f"{self.verdict} at rank {self.rank}",
                *(f"- {reason}" for reason in self.reasons),
                f"entries: {self.entries:,}; degrees of freedom: {self.degrees_of_freedom:,}; "
                f"n r log n: {self.rule_of_thumb:,}",
                f"connected parts: {self.n_components:,}; coherence: {self.coherence[0]:.1f} in "
                f"the rows, {self.coherence[1]:.1f} in the columns",
            ]
        )


def diagnose(
    data: object,
    rank: int | None = None,
    *,
    n_threads: int | None = None,
    backend: str | None = None,
) -> Diagnosis:
    """Say whether a matrix of the given rank is determined by these entries, and why.

    The verdict concerns the pattern, for values in general position and without noise.
    "undetermined" is proved: some holes can take any value. "borderline" means that nothing proves
    it, but solvers are likely to struggle. By default the rank is the one that `complete` learns.

    Examples
    --------
    >>> diagnose([[2, None], [3, 6]], 1).verdict, diagnose([[2, None], [None, 6]], 1).verdict
    ('determined', 'undetermined')
    """
    with open_problem("diagnose", data, Options(n_threads=n_threads, backend=backend)) as problem:
        known = problem.data.without_zero_weights()
        with warnings.catch_warnings(action="ignore"):  # empty rows and columns are reported below
            fit = complete(known, rank=rank, refine=False, max_iter=30, progress=False)
        rank = max(fit.rank, 1) if rank is None else problem.checked_rank(rank)
        (m, n), entries = known.shape, Entries.of(known.csr._replace(weights=None), known.dtype)
        thin = [np.flatnonzero(each.counts() < rank) for each in (entries, entries.T)]
        count, parts = _components(known)
        freedom, longer = rank * (m + n - rank), max(m, n)
        rule = math.ceil(longer * rank * math.log(longer))
        rows, cols = (
            float(len(x) / fit.rank * np.max(np.sum(x**2, axis=1))) if fit.rank else 1.0
            for x in (fit.u, fit.vt.T)
        )
        faults = _faults(known, entries, rank, thin, count, freedom)
        concerns = [] if faults else _concerns(known, rank, freedom, rule, max(rows, cols))
        verdict = "borderline" if concerns else "determined"
        return Diagnosis(
            "undetermined" if faults else verdict,
            faults or concerns or ["the entries tie every hole to the rest"],
            rank,
            len(known),
            freedom,
            rule,
            known.row_axis.names(thin[0]),
            known.col_axis.names(thin[1]),
            count,
            parts[:m],
            parts[m:],
            (rows, cols),
        )


def _components(known: Observations) -> tuple[int, Array]:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    (m, n), csr = known.shape, known.csr
    offsets = np.pad(csr.offsets, (0, n), "edge")
    graph = csr_array(
        (np.ones(len(known), bool), csr.columns + np.int64(m), offsets), (m + n, m + n)
    )
    count, parts = connected_components(graph, directed=False)
    return int(count), parts


def _faults(
    known: Observations, entries: Entries, rank: int, thin: list[Array], parts: int, freedom: int
) -> list[str]:
    faults = []
    if len(known) < freedom:
        faults.append(f"{len(known):,} entries cannot fix {freedom:,} degrees of freedom")
    for axis, indices in zip((known.row_axis, known.col_axis), thin, strict=True):
        if len(indices):
            faults.append(f"too few entries, under {rank}, in {axis.listing(indices)}")
    if parts > 1 and rank > 0:
        faults.append(
            f"the pattern falls into {parts:,} parts, and nothing can be inferred across them"
        )
    # At rank 1 a connected pattern is enough.
    if (
        not faults
        and 1 < rank <= _MOST_TESTED / min(known.shape)
        and (free := _free_directions(entries, rank))
    ):
        faults.append(
            f"parts of the pattern overlap too little: {free:,} directions change only holes"
        )
    return faults


def _free_directions(entries: Entries, rank: int) -> int:
    """The null space of the Gauss-Newton matrix at random factors, less the rank^2 of every product."""
    entries = entries.T if entries.shape[0] > entries.shape[1] else entries
    left, right = (
        np.random.default_rng(seed).normal(size=(size, rank))
        for seed, size in enumerate(entries.shape)
    )
    inverses = inverse_grams(entries.T, left, 0.0).reshape(len(right), -1)
    values = lapack.eigvalsh(entries.reduced_hessian(left, right, inverses))
    return int(np.count_nonzero(values < 1e-8 * entries.counts().max())) - rank**2


def _concerns(
    known: Observations, rank: int, freedom: int, rule: int, coherence: float
) -> list[str]:
    if rank <= 1 or len(known) == math.prod(known.shape):
        return []
    concerns = []
    if len(known) < min(2 * freedom, rule):
        concerns.append(
            f"there are only {len(known) / freedom:.2f} entries for each degree of "
            "freedom; try gauss_newton"
        )
    if coherence > 30 and len(known) < coherence * rule / 10:
        concerns.append(
            "a few rows or columns carry whole directions, which their few entries may miss"
        )
    return concerns
