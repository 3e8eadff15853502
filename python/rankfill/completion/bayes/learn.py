"""What follows each sweep: the priors are learned, and components that explain nothing are pruned."""

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.completion.bayes.axis_state import AxisState, Moments
from rankfill.completion.bayes.components import change_basis
from rankfill.completion.bayes.sweep import State
from rankfill.model.bayes.priors import NO_BIAS

_PRUNED_BELOW = 1e-3  # a component with this SNR changes no prediction, and does not come back
_PRUNING_RATE = 0.8  # one whose SNR falls faster than this in a sweep is on its way out


def learn_variances(state: State, rows: Moments, cols: Moments) -> None:
    """Move to the coordinates that the priors like best, prune, and set the priors' variances.

    A change of coordinates leaves every prediction as it is. The sweeps would find it too, but slowly.
    """
    size, axes = state.rank + 1, (state.rows, state.cols)
    moments, matrices, shifts = [rows, cols], [np.eye(size)] * 2, [np.zeros(size)] * 2

    def move(own: int, matrix: Array, shift: Array) -> None:
        moments[own] = moments[own].moved(matrix, shift)
        matrices[own], shifts[own] = matrices[own] @ matrix, shifts[own] @ matrix + shift

    for own, other in ((0, 1), (1, 0)):
        if state.rank and axes[other].model.prior.has_bias:
            # u - t and b + v . t give the same predictions.
            t = _recentring(axes[own], moments[own], axes[other], moments[other])
            to_bias = np.eye(size)
            to_bias[:-1, -1] = t
            move(own, np.eye(size), np.append(-t, 0))
            move(other, to_bias, np.zeros(size))

    rotations = _rotations(*moments)
    keep = _keep_components(state, moments, rotations)
    for own, rotation in enumerate(rotations):
        matrix = np.zeros((size, keep.sum() + 1))
        matrix[:-1, :-1], matrix[-1, -1] = rotation[:, keep], 1
        move(own, matrix, np.zeros(matrix.shape[1]))
        variances = moments[own].second.diagonal() / len(axes[own].counts)
        variances[-1] = _bias_variance(axes[own], moments[own], len(state.entries))
        change_basis(state, axes[own], matrices[own], variances, shifts[own])


def _recentring(own: AxisState, moments: Moments, other: AxisState, others: Moments) -> Array:
    """The t that minimises sum_i |u_i - t|^2 / alpha + sum_j E[(b_j + v_j . t)^2] / alpha_b."""
    variances = own.model.prior.variances[:-1]
    scaled = others.second / other.model.prior.variances[-1]
    system = np.diag(moments.count_of_rows / variances) + scaled[:-1, :-1]
    rhs = moments.total[:-1] / variances - scaled[:-1, -1]
    scales = system.diagonal() ** -0.5
    return np.asarray(scales * lapack.solve(system * np.outer(scales, scales), scales * rhs))


def _rotations(rows: Moments, cols: Moments) -> tuple[Array, Array]:
    """R and R^-T, which make both axes' second moments diagonal, as the priors are.

    With the moments A A' and B B', and A' B = P diag(s) Q', they are B Q / s and A P.
    """
    a, b = (_root(each.second[:-1, :-1] / each.count_of_rows) for each in (rows, cols))
    p, s, qt = lapack.svd(a.T @ b)
    return b @ qt.T / s, a @ p


def _root(moments: Array) -> Array:
    return np.asarray(lapack.cholesky(moments + np.diag(1e-6 * moments.diagonal() + 1e-100)))


def _keep_components(state: State, moments: list[Moments], rotations: tuple[Array, Array]) -> Array:
    """Which of the rotated components stay. Sets their SNR, and whether pruning goes on."""
    (m, n), axes = state.entries.shape, (state.rows, state.cols)
    explained = np.full(state.rank, 1 / (m * n))  # the variance in a cell
    for axis, own, rotation in zip(axes, moments, rotations, strict=True):
        gram = own.gram if axis.prior_means is None else kernels.inner(axis.means, axis.means)
        explained *= np.sum(rotation * (gram[:-1, :-1] @ rotation), axis=0)
    # A component can just be told from noise if it explains (m + n) / sum w tau.
    precision = state.weight * float(state.cols.model.noise.precisions @ state.cols.counts)
    snr = explained * precision / (m + n)
    keep = snr > _PRUNED_BELOW
    before, state.snr = np.sort(state.snr), snr[keep]
    state.pruning = len(before) != len(snr) or bool(
        np.any(np.sort(state.snr) < _PRUNING_RATE * before[np.count_nonzero(~keep) :])
    )
    return np.asarray(keep)


def _bias_variance(axis: AxisState, moments: Moments, entries: int) -> float:
    """MacKay's fixed point, by which a bias that is not needed shrinks fast but can come back."""
    old, count = float(axis.model.prior.variances[-1]), len(axis.counts)
    if old == NO_BIAS or axis.model.standardiser is not None:
        return old
    determined = max(count - moments.covariance[-1, -1] / old, 1e-6 * count)
    # The mean that was subtracted is itself off by 1 / sqrt(entries), which only biases can mend.
    return max(float(moments.gram[-1, -1] / determined), 0.1 * old, 1 / entries)
