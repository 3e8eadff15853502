"""Filling the missing pixels of an image."""

import inspect
from typing import Any

import numpy as np

from rankfill import checks, kernels, limits
from rankfill.applications.images.patch_groups import QUALITIES, fill_by_patches
from rankfill.applications.images.pixels import as_image, in_dtype
from rankfill.checks import Array
from rankfill.completion import SOLVERS
from rankfill.iteration import Progress

METHODS = ("patches", *SOLVERS)


def inpaint(
    image: Any,
    missing: Any = None,
    *,
    method: str = "patches",
    quality: str = "default",
    n_threads: int | None = None,
    backend: str | None = None,
    progress: bool | None = None,
    **solver_options: Any,
) -> Array:
    """A copy of the image, in its own dtype, with the missing pixels filled and all others unchanged.

    Similar patches of a photo, laid side by side, form a matrix of nearly low rank. Starting from a
    smooth fill, each round shrinks the singular values of such groups and averages them back. Time and
    memory grow linearly with the pixels. Filled values stay within the range of the known ones.

    Parameters
    ----------
    image : (height, width) or (height, width, channels) array, or Pillow image
        Grey, RGB or RGBA; integers or floats. NaN and masked pixels are missing.
    missing : boolean array, optional
        True on the pixels to fill, or on single channels of them. Their values are never read.
    method : "patches", or the name of a completion solver
        A solver, such as "wlmf", fits each whole channel as one matrix, and takes `solver_options`;
        its rank is 20 if it needs one. That is several dB worse on photos.
    quality : "fast", "default" or "best"
        For "patches". Each takes about two to five times as long as the one before.

    Examples
    --------
    >>> stripes = np.tile(np.uint8([20, 20, 220, 220]), (40, 10))
    >>> missing = np.random.default_rng(0).random(stripes.shape) < 0.3
    >>> filled = inpaint(np.where(missing, 0, stripes), missing)
    >>> filled.dtype, np.array_equal(filled > 120, stripes > 120)
    (dtype('uint8'), True)
    """
    given = as_image("image", image, masked=True)
    checks.choice("method", method, METHODS)
    checks.choice("quality", quality, tuple(QUALITIES))
    if method == "patches" and solver_options:
        raise TypeError(f"{next(iter(solver_options))} is not an option of the method 'patches'")
    if given.shape[0] * given.shape[1] > limits.MAX_SIDE:
        raise ValueError(f"the image has more than {limits.MAX_SIDE:,} pixels")
    pixels, holes = np.atleast_3d(given), _holes(image, given, missing)
    result = pixels.copy()
    if not holes.any():
        return result.reshape(given.shape)
    known = [pixels[..., channel][~holes[..., channel]] for channel in range(pixels.shape[2])]
    if not all(map(len, known)):
        raise ValueError("every pixel of a channel is missing; True must mark the pixels to fill")
    low, high = np.array([(values.min(), values.max()) for values in known], np.float64).T
    with kernels.use(backend, n_threads):
        if method == "patches":
            # A few very bright pixels, as of stars, must not make all else look like faint noise.
            ends = np.array(
                [
                    np.quantile(values[:: len(values) // 2**16 + 1].astype(float), (0.001, 0.999))
                    for values in known
                ]
            )
            unit = max(np.ptp(ends, axis=1).max(), 1e-3 * (high - low).max()) or 1.0
            scaled = ((np.where(holes, low, pixels) - low) / unit).astype(np.float32)
            bar = Progress("inpaint", progress)
            filled = fill_by_patches(scaled, holes, QUALITIES[quality], bar) * unit + low
        else:
            filled = _by_channel(np.where(holes, np.nan, pixels), method, progress, solver_options)
    result[holes] = in_dtype(np.clip(filled, low, high)[holes], given.dtype)
    return result.reshape(given.shape)


def _holes(image: Any, given: Array, missing: Any) -> Array:
    holes = np.isnan(given) | (np.ma.getmaskarray(image) if np.ma.isMaskedArray(image) else False)
    if missing is None and given.dtype.kind != "f" and not np.ma.isMaskedArray(image):
        raise ValueError("an image of integers cannot hold NaN; say which pixels are missing")
    if missing is not None:
        marks = np.asarray(missing)
        if marks.shape not in (given.shape, given.shape[:2], (*given.shape[:2], 1)):
            raise ValueError(
                f"missing has the shape {marks.shape}, but the image has {given.shape}"
            )
        if marks.dtype.kind not in "biuf" or np.any((marks != 0) & (marks != marks.max())):
            raise ValueError("missing must hold True and False, or 0 and one other number")
        holes = (np.atleast_3d(holes) | np.atleast_3d(marks != 0)).reshape(given.shape)
    checks.refuse("image", given, np.isinf(given) & ~holes, "not finite")
    return np.atleast_3d(holes)


def _by_channel(holed: Array, method: str, progress: bool | None, options: dict[str, Any]) -> Array:
    solver = SOLVERS[method]
    rank = inspect.signature(solver).parameters.get("rank")
    if rank is not None and rank.default is inspect.Parameter.empty:
        options = {"rank": min(20, *holed.shape[:2])} | options
    channels = np.moveaxis(holed, 2, 0)
    fitted = np.dstack([solver(each, progress=progress, **options).to_dense() for each in channels])
    return np.where(np.isnan(holed), fitted, holed)
