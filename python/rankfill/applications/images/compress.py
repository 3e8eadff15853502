"""Compressing an image by the truncated SVD of each channel."""

from typing import Any, NamedTuple

import numpy as np

from rankfill import checks, kernels
from rankfill.applications.images.pixels import as_image, in_dtype
from rankfill.checks import Array
from rankfill.decomposition import approximate
from rankfill.linalg import LowRank


class CompressedImage(NamedTuple):
    """What `compress_image` made: the factors of each channel, and the image that they give."""

    image: Array  # the approximation, in the dtype of the original
    channels: list[LowRank]
    rank: int
    ratio: float  # m n / (rank (m + n + 1)): the pixels for each number that is stored
    error: float  # |A - A_k| / |A| over all channels, before rounding


def compress_image(
    image: Any,
    rank: int | None = None,
    *,
    error: float | None = None,
    n_threads: int | None = None,
    backend: str | None = None,
) -> CompressedImage:
    """Keep `rank` singular triplets of each channel, or the fewest that stay within a relative `error`.

    The ratio counts numbers and not bytes, so it does not compare with that of JPEG or PNG.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(256, size=(256, 256), dtype=np.uint8)
    >>> round(compress_image(image, 50).ratio, 2)
    2.56
    """
    given = checks.finite("image", as_image("image", image))
    planes = np.moveaxis(np.atleast_3d(given), 2, 0).astype(np.float64, order="C")
    (m, n), unit = given.shape[:2], float(np.abs(planes).max()) or 1.0
    with kernels.use(backend, n_threads):
        found = [approximate(plane, rank, error=error) for plane in planes]
        # One rank serves all channels, and none needs more than the one that needs most.
        most = max(each.low_rank.rank for each in found)
        found = [
            each if each.low_rank.rank == most else approximate(plane, most)
            for each, plane in zip(found, planes, strict=True)
        ]
    energies = ((planes / unit) ** 2).sum(axis=(1, 2))
    beyond = energies @ np.square([each.error for each in found])
    squares = np.append(sum((each.low_rank.s / unit) ** 2 for each in found), beyond)
    errors = np.sqrt(np.cumsum(squares[::-1])[::-1] / (energies.sum() or 1.0))
    kept = most if error is None else min(int(np.count_nonzero(errors > error)), most)
    channels = [each.low_rank.leading(kept) for each in found]
    pixels = np.dstack([each.to_dense() for each in channels]).reshape(given.shape)
    ratio = m * n / (kept * (m + n + 1)) if kept else np.inf
    return CompressedImage(
        in_dtype(pixels, given.dtype), channels, kept, ratio, float(errors[kept])
    )
