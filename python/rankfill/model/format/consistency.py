"""Checks that the parts of a loaded fit belong together."""

from __future__ import annotations

from typing import Any

import numpy as np

from rankfill.checks import Array
from rankfill.model.bayes.posterior import LEVELS, Posterior, Side


def check_sizes(fit: Any) -> None:
    m, n, rank = fit.row_axis.size, fit.col_axis.size, fit.s.size
    _expect(u=(fit.u, m, rank), s=(fit.s, rank), vt=(fit.vt, rank, n))
    _expect(row_bias=(fit.row_bias, m), row_scale=(fit.row_scale, m))
    _expect(col_bias=(fit.col_bias, n), col_scale=(fit.col_scale, n))
    for axis in (fit.row_axis, fit.col_axis):
        if axis.labels is not None and len(axis.labels) != axis.size:
            raise ValueError(f"it has {len(axis.labels)} labels for {axis.size} {axis.noun}s")
    offsets, columns = fit.seen
    _expect_types((offsets, np.int64), (columns, np.int32), (fit.vt, fit.u.dtype))
    _expect_types((fit.row_bias, float), (fit.col_bias, float))
    in_order = offsets.shape == (m + 1,) and offsets[0] == 0 and np.all(np.diff(offsets) >= 0)
    # Seen as unsigned, a negative position is a huge one.
    if (
        not in_order
        or columns.shape != (offsets[-1],)
        or (columns.size and columns.view(np.uint32).max() >= n)
    ):
        raise ValueError("its observed positions are out of range")
    if isinstance(fit.fold_in, Posterior):
        posterior = fit.fold_in
        size = posterior.row_origin.size
        _expect(
            col_origin=(posterior.col_origin, size), quantiles=(posterior.quantiles, len(LEVELS))
        )
        _expect_types((posterior.rows.means, posterior.cols.means.dtype))
        _check_side(posterior.rows, m, n, size)
        _check_side(posterior.cols, n, m, size)
    elif fit.fold_in is not None:
        root, implicit = fit.fold_in.root, fit.fold_in.implicit
        _expect(root=(root, rank, root.shape[-1]))
        if implicit is not None:
            _expect(implicit=(implicit, n, root.shape[-1]))


def _check_side(side: Side, count: int, others: int, size: int) -> None:
    width = size * (size + 1) // 2 if side.full else size
    _expect(means=(side.means, count, size), spreads=(side.spreads, count, width))
    _expect(precision=(side.precision, count), prior_variances=(side.prior_variances, size))
    _expect(centres=(side.centres, count), scales=(side.scales, count))
    _expect_types(
        (side.spreads, side.means.dtype), (side.precision, float), (side.prior_variances, float)
    )
    if regression := side.regression:
        features = regression.centres.size + regression.given_centres.size + 1
        _expect(coefficients=(regression.coefficients, features, size))
        if regression.basis is not None:
            _expect(basis=(regression.basis, others, regression.centres.size - 1))


def _expect(**parts: tuple[Array, *tuple[int, ...]]) -> None:
    for name, (array, *shape) in parts.items():
        if list(array.shape) != shape or array.dtype.kind != "f" or not np.isfinite(array).all():
            raise ValueError(f"{name} should be finite and of shape {tuple(shape)}")


def _expect_types(*parts: tuple[Array, Any]) -> None:
    if any(array.dtype != dtype for array, dtype in parts):
        raise ValueError("its arrays are not of the types that belong together")
