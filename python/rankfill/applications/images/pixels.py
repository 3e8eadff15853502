"""Images as arrays: their shapes and dtypes, and how near one is to another."""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array


def as_image(name: str, image: Any, masked: bool = False) -> Array:
    """A Pillow image or an array, as (height, width) or (height, width, channels) in its own dtype.

    Masked pixels become NaN, unless the caller looks after those that are `masked`.
    """
    if getattr(image, "mode", None) in ("P", "PA"):
        raise ValueError(f'{name} holds palette numbers and not colours; pass its convert("RGB")')
    array = np.asarray(image)
    if array.dtype.kind in "OcU" or (np.ma.is_masked(image) and not masked):
        array = checks.reals(name, image)
    if array.dtype.kind not in "uif":
        raise TypeError(f"{name} must hold integers or floats, not {array.dtype}")
    if array.ndim not in (2, 3) or array.size == 0 or (array.ndim == 3 and array.shape[2] > 4):
        raise ValueError(
            f"{name} must have the shape (height, width), or (height, width, channels) with at most "
            f"4 channels, but has {array.shape}"
        )
    return array


def in_dtype(values: Array, dtype: np.dtype[Any]) -> Array:
    if dtype.kind == "f":
        return values.astype(dtype)
    return np.asarray(np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


def psnr(reference: Any, image: Any, peak: float | None = None) -> float:
    """The peak signal-to-noise ratio in dB, over all pixels: 10 log10(peak^2 / mean squared error).

    By default `peak` is the range of the reference's dtype if that has 8 or 16 bits, and 1 for floats
    between 0 and 1. Other images need it given.

    Examples
    --------
    >>> round(psnr(np.zeros((2, 2)), np.full((2, 2), 0.1)), 9)
    20.0
    """
    truth, estimate = as_image("reference", reference), as_image("image", image)
    if truth.shape != estimate.shape:
        raise ValueError(f"the images differ in shape: {truth.shape} and {estimate.shape}")
    if (truth.dtype.kind == "f") != (estimate.dtype.kind == "f"):
        low, high = sorted(float(np.abs(each).max()) for each in (truth, estimate))
        if 0 < low <= 1 and high > 30:
            raise ValueError("one image runs to 1 and the other to hundreds; put them on one scale")
    given = None if peak is None else checks.number("peak", peak)
    if given is None and truth.dtype.kind != "f":
        given = 256**truth.itemsize - 1 if truth.itemsize <= 2 else 0
    # Band by band, each pixel is read from memory once.
    error, step = 0.0, 2**15 // truth[0].size + 1
    with np.errstate(invalid="ignore"), kernels.use() if step < len(truth) else nullcontext():
        for at in range(0, len(truth), step):
            band = truth[at : at + step]
            if given == 0 or (given is None and not (band.min() > -0.01 and band.max() < 1.01)):
                raise ValueError(
                    "the reference's dtype and values do not say what white is; give peak"
                )
            gaps = np.subtract(estimate[at : at + step], band, dtype=np.float64).ravel()
            gaps = gaps if given is None else np.multiply(gaps, 1 / given, out=gaps)
            error += float(gaps @ gaps) / truth.size
    if not math.isfinite(error):
        checks.finite("image", estimate)
        checks.finite("reference", truth)
    return -10 * math.log10(error) if error else math.inf
