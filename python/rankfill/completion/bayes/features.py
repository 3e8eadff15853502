"""Giving each axis the features that its prior mean is regressed on, and taking useless ones away."""

from dataclasses import replace

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.bayes.axis_state import AxisState
from rankfill.completion.bayes.components import EXPLAINED_BY_FEATURES
from rankfill.completion.bayes.setting import Setting
from rankfill.kernels import scaled
from rankfill.model.bayes.axis import AxisModel
from rankfill.model.bayes.priors import Features, Prior, Regression
from rankfill.model.bayes.priors.features import SideInformation
from rankfill.observations import Entries

# With the log count, these are a whole number of vector registers.
_PATTERN_FEATURES = 31
# A pattern that sets fewer rows apart would give each a prior mean of its own.
_LEAST_PATTERN_ROWS = 16
# Chance gives a regression about a nat for each variance that it learns. It must gain so many more.
_LEAST_EVIDENCE = 5.0


def with_features(
    setting: Setting, rows: AxisModel, cols: AxisModel
) -> tuple[AxisState, AxisState]:
    request, entries = setting.request, setting.entries
    row_basis = col_basis = None
    if request.pattern or (request.pattern is None and len(entries) < np.prod(entries.shape)):
        row_basis, col_basis = _pattern_bases(entries, request.problem.rng)
    if setting.standardiser is not None:
        col_basis = None  # where a variable's holes lie says nothing of its loadings
    row_side, col_side = setting.oriented(*request.sides)
    return (
        _axis_state(rows, entries, row_basis, row_side, bool(request.pattern)),
        _axis_state(cols, entries.T, col_basis, col_side, bool(request.pattern)),
    )


def _axis_state(
    model: AxisModel, entries: Entries, basis: Array | None, side: SideInformation, forced: bool
) -> AxisState:
    if basis is None and not side.width:
        return AxisState(model, entries.counts())
    rule, features = Features.learn(entries, basis, side)
    optional = not side.width and not forced
    if optional and _participation_ratio(features[:, :-1]) < _LEAST_PATTERN_ROWS:
        return AxisState(model, entries.counts())
    variances, width = model.prior.variances, features.shape[1]
    coefficients = np.zeros((width, len(variances)))
    regression = Regression(rule, coefficients, EXPLAINED_BY_FEATURES * variances / width)
    model.prior = Prior(variances, regression)
    return AxisState(model, entries.counts(), features, optional)


def _participation_ratio(features: Array) -> float:
    """How many rows carry the features' variance."""
    squares = np.einsum("ij,ij->i", features, features).astype(np.float64)
    return float(squares.sum() ** 2 / (squares @ squares or 1.0))


def drop_if_useless(axis: AxisState, evidence: Array) -> bool:
    """Without evidence the coefficients only shrink towards zero, at the cost of every sweep."""
    useless = np.maximum(evidence, 0).sum() < len(evidence) + _LEAST_EVIDENCE
    if not useless or not axis.features_optional or axis.features is None:
        return False
    axis.model.prior = replace(axis.model.prior, regression=None)
    axis.refresh_prior_means()
    return True


def _pattern_bases(entries: Entries, rng: np.random.Generator) -> tuple[Array, Array]:
    """Who rated what is information: bases in which the rows' and the columns' patterns are read.

    They are rough singular vectors of the 0/1 pattern, normalised by its degrees. The first vector
    only repeats the degrees.
    """
    count = min(_PATTERN_FEATURES, min(entries.shape) // 2)
    by_row, by_col = (
        np.maximum(view.counts(), 1).astype(np.float32)[:, None] ** -0.5
        for view in (entries, entries.T)
    )
    pattern = kernels.Callbacks(
        entries.shape,
        lambda x: scaled(entries.pattern_product(scaled(x, by_col)), by_row),
        lambda x: scaled(entries.T.pattern_product(scaled(x, by_row)), by_col),
    )
    operator, seed = kernels.Operator(pattern, np.dtype(np.float32)), int(rng.integers(2**63))
    u, _, v, _, _ = kernels.truncated_svd(operator, count + 1, -1, 1e-2, 4, None, seed)
    return scaled(v[:, 1:], by_col), scaled(u[:, 1:], by_row)
