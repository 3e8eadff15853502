"""Splitting a signal by the SVD of its Hankel matrix: singular spectrum analysis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rankfill import checks, kernels, lapack
from rankfill.checks import Array
from rankfill.linalg import svd


class SignalParts(NamedTuple):
    """The signal is ``components.sum(axis=0) + residual``."""

    components: Array  # (groups, samples), strongest first
    residual: Array
    groups: list[list[int]]  # the singular triplets in each component
    s: Array


def split_signal(
    signal: Any,
    rank: int | None = None,
    *,
    window: int | None = None,
    groups: Sequence[Sequence[int]] | None = None,
    random_state: checks.RandomState = 0,
    n_threads: int | None = None,
    backend: str | None = None,
) -> SignalParts:
    """Split an evenly sampled signal into trends and oscillations.

    Column j of the Hankel matrix holds `window` samples from j on. Each of its leading singular triplets
    gives a series, by averaging along the antidiagonals. The matrix is never formed: its products are
    convolutions, so memory and time grow almost linearly with the samples.

    Parameters
    ----------
    rank : int, optional
        The number of triplets. An oscillation takes two. By default those, of the first 40, that stand
        clear of the noise.
    window : int, optional
        By default half of the samples, which separates components best.
    groups : lists of positions, optional
        The triplets to add up for each component. By default those whose series are correlated, such as
        the two of an oscillation, go together.

    Examples
    --------
    >>> t = np.arange(400)
    >>> slow, fast = 3 * np.sin(t / 10), np.sin(t)
    >>> parts = split_signal(slow + fast)
    >>> parts.groups, np.allclose(parts.components, [slow, fast], atol=0.05)
    ([[0, 1], [2, 3]], True)
    """
    x = checks.finite("signal", checks.reals("signal", signal))
    if x.ndim != 1 or len(x) < 2:
        raise ValueError(
            f"signal must be a vector of at least 2 samples, but its shape is {x.shape}"
        )
    window = len(x) // 2 if window is None else checks.integer("window", window, 1, len(x))
    most = min(window, len(x) - window + 1)
    if groups is not None:
        groups = [
            [checks.integer("a group's entry", i, 0, most - 1) for i in each] for each in groups
        ]
        rank = max([0, *(i + 1 for each in groups for i in each)]) if rank is None else rank
    k = min(most, 40) if rank is None else checks.integer("rank", rank, 0, most)
    if any(i >= k for each in groups or () for i in each):
        raise ValueError(f"groups names a triplet beyond the rank {k}")
    unit = float(np.abs(x).max()) or 1.0
    hankel = _Hankel(x.astype(np.float64) / unit, window)
    with kernels.use(backend, n_threads):
        if rank is None:
            k = hankel.signal_rank(svd(hankel, k, tol=1e-2, random_state=random_state).s)
        u, s, vt = svd(hankel, k, tol=1e-10, random_state=random_state)
    left, right = u.copy(), vt.T * s
    for _ in range(2):
        series = hankel.averaged(left, right)
        chosen = _correlated(series * np.sqrt(hankel.counts)) if groups is None else groups
        mixed = [each for each in chosen if len(each) > 2 and groups is None]
        # Tones of one strength share their vectors. A shift by one sample tells their frequencies apart.
        for each in mixed:
            shift = left[:-1, each].T @ left[1:, each]
            rotation = lapack.eigh(shift + shift.T)[1][:, ::-1]
            left[:, each], right[:, each] = left[:, each] @ rotation, right[:, each] @ rotation
        if not mixed:
            break
    parts = np.array([series[list(each)].sum(axis=0) for each in chosen]).reshape(-1, len(x)) * unit
    rest = (x - parts.sum(axis=0)).astype(x.dtype)
    return SignalParts(parts.astype(x.dtype), rest, [list(each) for each in chosen], s * unit)


class _Hankel:
    def __init__(self, x: Array, window: int) -> None:
        from scipy import fft

        self.shape, self.dtype, self._fft = (window, len(x) - window + 1), x.dtype, fft
        self._size = fft.next_fast_len(len(x), real=True)
        self._spectrum = fft.rfft(x, self._size)
        ramp = np.arange(1, len(x) + 1)
        self.counts = np.minimum(np.minimum(ramp, ramp[::-1]), min(self.shape))  # of each sample
        self._energy = float(self.counts @ x**2)

    def matmat(self, block: Array) -> Array:
        """Row i of the product is sum_j x[i + j] block[j]; the same serves the transpose."""
        with self._fft.set_workers(kernels.thread_count() if block.size > 20_000 else 1):
            padded = np.zeros((block.shape[1], self._size))
            padded[:, : len(block)] = block.T
            spectra = self._fft.rfft(padded)
            np.multiply(np.conjugate(spectra, out=spectra), self._spectrum, out=spectra)
            product = self._fft.irfft(spectra, self._size, overwrite_x=True)
        return np.asarray(product[:, : len(self.counts) - len(block) + 1].T)

    rmatmat = matmat

    def averaged(self, left: Array, right: Array) -> Array:
        spectra = self._fft.rfft(left.T, self._size) * self._fft.rfft(right.T, self._size)
        return np.asarray(self._fft.irfft(spectra, self._size)[:, : len(self.counts)] / self.counts)

    def signal_rank(self, s: Array) -> int:
        """The last value above what white noise with the energy of all later ones would reach."""
        (m, n), ranks = self.shape, np.arange(1, len(s) + 1)
        rest = np.maximum(self._energy - np.cumsum(s**2), 1e-14 * self._energy)
        variance = rest / (np.maximum(min(m, n) - ranks, 1) * max(m, n))
        # Noise peaks as its periodogram does, which has about min(m, n) independent frequencies.
        threshold = variance * max(m, n) * (1 + min(m, n) / max(m, n) * (np.log(m + n) + 4))
        clear = (s**2 > 1.5 * threshold) & (ranks <= max(1, min(m, n) // 2))
        return int(ranks[clear].max(initial=0))


def _correlated(series: Array) -> list[list[int]]:
    from scipy.sparse.csgraph import connected_components

    lengths = np.linalg.norm(series, axis=1)
    linked = np.abs(series @ series.T) > 0.5 * np.outer(lengths, lengths)
    count, labels = connected_components(linked, directed=False) if len(series) else (0, lengths)
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]
