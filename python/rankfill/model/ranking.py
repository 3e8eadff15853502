"""Recommending: the best columns for rows, similar lines, and how good the lists are."""

from typing import Any, NamedTuple

import numpy as np

from rankfill import kernels, limits
from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.model.linear_predictor import LinearPredictor
from rankfill.observations import Axis
from rankfill.observations.rows import PerRow, Rows
from rankfill.observations.subsets import runs


class Pattern(NamedTuple):
    """The ascending columns that each row has entries in."""

    offsets: Array
    columns: Array

    def select_rows(self, rows: Array) -> Pattern:
        """The position -1 has no entries."""
        counts = np.where(rows >= 0, self.offsets[rows + 1] - self.offsets[rows], 0)
        offsets, entries = runs(self.offsets[rows], counts)
        return Pattern(offsets, self.columns[entries])

    def select_cols(self, cols: Array, size: int) -> Pattern:
        """Keep the ascending `cols`, out of `size`, and number them from 0."""
        numbers = np.full(size, -1, np.int32)
        numbers[cols] = np.arange(len(cols))
        renumbered = numbers[self.columns]
        kept = np.flatnonzero(renumbered >= 0)
        return Pattern(np.searchsorted(kept, self.offsets).astype(np.int64), renumbered[kept])


class RankingScores(NamedTuple):
    """Means over the rows that have a relevant held-out entry."""

    precision: float
    recall: float
    ndcg: float


def best_columns(
    predictor: LinearPredictor, seen: Rows, rows: Array | None, n: int, candidates: Array | None
) -> tuple[Array, Array]:
    """Positions and scores, for `rows` or for all. Short lists end in -1.

    The order is that of the scores before clipping.
    """
    predictor = predictor if rows is None else predictor.select_rows(rows)
    predictor = predictor if candidates is None else predictor.select_cols(candidates)
    n = min(n, len(predictor.right))
    limits.dense_size((len(predictor.left), n), np.float64, "ask for fewer rows or a smaller n")
    left, right = predictor.factors()
    given = PerRow(left) if rows is None else left, right, n
    order, best, scores = seen.run(_best_of_block, seen.lines, rows, candidates, *given)
    if order is not None:
        best[order], scores[order] = best.copy(), scores.copy()
    scores = predictor.clip(scores + (predictor.mean + predictor.row_bias)[:, None], best)
    return best if candidates is None else np.concatenate([candidates, [-1]])[best], scores


def _best_of_block(
    csr: Csr,
    lines: range,
    rows: Array | None,
    candidates: Array | None,
    left: Array,
    right: Array,
    n: int,
) -> tuple[Array | None, Array, Array]:
    """Which of `rows` this block has, and their lists. The first also serves the unknown ones."""
    seen, own = Pattern(csr.offsets, csr.columns), None
    if rows is not None:
        own = np.flatnonzero((rows.clip(0) >= lines.start) & (rows < lines.stop))
        seen, left = seen.select_rows(rows[own] - lines.start), left[own]
    if candidates is not None:
        seen = seen.select_cols(candidates, csr.shape[1])
    return own, *kernels.top_n(left, right, *seen, n)


def nearest(vectors: Array, lines: Array, n: int) -> tuple[Array, Array]:
    """For each of `lines`, the others with the highest cosine."""
    vectors = vectors / (np.abs(vectors).max(initial=0) or 1)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit = vectors / np.where(lengths > 0, lengths, 1)
    itself = Pattern(np.arange(len(lines) + 1, dtype=np.int64), lines.astype(np.int32))
    return kernels.top_n(unit[lines], unit, *itself, min(n, len(unit) - 1))


def as_lists(best: Array, scores: Array, axis: Axis, single: bool) -> tuple[Any, Any]:
    """Labels and scores without filler: arrays, or lists of arrays if the lengths differ."""
    lengths = np.count_nonzero(best >= 0, axis=1)
    longest = lengths.max(initial=0)
    names, scores = axis.names(best[:, :longest]), scores[:, :longest]
    if single:
        return names[0], scores[0]
    if np.all(lengths == longest):
        return names, scores
    ends = list(map(slice, lengths))
    return [row[end] for row, end in zip(names, ends, strict=True)], [
        row[end] for row, end in zip(scores, ends, strict=True)
    ]


def score_lists(best: Array, n: int, lists: Array, relevant: Array, size: int) -> RankingScores:
    """`relevant[e]`, a column out of `size` or -1, should have been in the list `lists[e]`."""
    wanted = lists[relevant >= 0].astype(np.int64) * size + relevant[relevant >= 0]
    hits = np.isin(np.arange(len(best))[:, None] * size + best, wanted) & (best >= 0)
    counts = np.bincount(lists, minlength=len(best))
    gains = 1 / np.log2(np.arange(max(best.shape[1], min(n, int(counts.max())))) + 2)
    ideal = np.cumsum(gains)[np.minimum(counts, n) - 1]
    found, ndcg = hits.sum(axis=1), hits @ gains[: best.shape[1]] / ideal
    return RankingScores(
        float(found.mean() / n), float(np.mean(found / counts)), float(ndcg.mean())
    )
