"""Checks of users' arguments, and the library's warnings."""

import math
import numbers
import os
import sys
import traceback
import warnings
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rankfill.limits import MAX_SIDE

type Array = NDArray[Any]
type Shape = tuple[int, int]
type RandomState = int | np.random.Generator | np.random.RandomState | None


class ConvergenceWarning(UserWarning):
    """A run ended before it met its tolerance."""


class DataWarning(UserWarning):
    """The data is usable, but part of the result may not mean what the caller expects."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into this package."""
    package = os.path.dirname(__file__) + os.sep
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
    outermost = max(depth for depth, file in enumerate(files) if file.startswith(package))
    warnings.warn(message, category, stacklevel=outermost + 2)


def integer(name: str, value: object, low: int = 0, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not low <= int(value) <= high:
        limits = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be {limits}, not {value}")
    return int(value)


def number(name: str, value: object) -> float:
    """A finite number that is not negative."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and not negative, not {value}")
    return float(value)


def share(name: str, value: object) -> float:
    result = number(name, value)
    if not 0 < result < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value}")
    return result


def choice(name: str, value: object, allowed: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


def generator(random_state: RandomState) -> np.random.Generator:
    """None draws a fresh seed."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(integer("random_state", random_state))


def float_dtype(dtype: DTypeLike | None, default: DTypeLike) -> np.dtype[Any]:
    """The precision to work in: `dtype` if given, else the one that suits data of type `default`."""
    if dtype is None:
        given = np.dtype(default)
        return np.dtype(np.float32 if given.kind == "f" and given.itemsize <= 4 else np.float64)
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    return np.dtype(dtype)


def place(name: str, flat: int | np.integer[Any], shape: tuple[int, ...]) -> str:
    """How a user would write an element of the array `name`."""
    return f"{name}[{', '.join(str(i) for i in np.unravel_index(flat, shape))}]" if shape else name


def reals(name: str, values: object) -> Array:
    """An aligned float array, without a copy if it is one. None and masked cells are NaN."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(values.mask, np.nan, reals(name, values.filled(0)))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length") from error
    if array.dtype.kind == "c" and array.size:
        first = (array.imag != 0).argmax()
        raise TypeError(f"{place(name, first, array.shape)} is complex: {array.flat[first]}")
    if array.dtype.kind not in "biuf":
        array = _from_objects(name, array if array.dtype.kind in "mM" else np.array(values, object))
    return np.require(array, float_dtype(None, array.dtype), ["ALIGNED", "ENSUREARRAY"])


def _from_objects(name: str, array: Array) -> Array:
    result = np.empty(array.shape)
    pandas_hole = getattr(sys.modules.get("pandas"), "NA", None)
    for flat, value in enumerate(array.flat):
        if value is None or value is pandas_hole:
            result.flat[flat] = np.nan
        elif _is_real(value):
            result.flat[flat] = value
        else:
            raise TypeError(f"{place(name, flat, array.shape)} is not a real number: {value!r}")
    return result


def _is_real(value: object) -> bool:
    if isinstance(value, np.timedelta64):
        return False
    is_decimal = isinstance(value, numbers.Number) and not isinstance(value, numbers.Complex)
    return is_decimal or isinstance(value, numbers.Real | np.bool_)


def finite(name: str, array: Array) -> Array:
    good = np.isfinite(array)
    if not good.all():
        first = good.argmin()
        raise ValueError(f"{place(name, first, array.shape)} is {array.flat[first]}, not finite")
    return array


def matrix(name: str, values: object) -> Array:
    array = reals(name, values)
    if array.ndim != 2:
        raise ValueError(f"{name} must have two dimensions, but its shape is {array.shape}")
    return array


def positions(name: str, values: object, size: int | None = None) -> tuple[Array, int]:
    """Whole numbers below `size` as int32, and the least size that holds them all."""
    array = np.asarray(values)
    if array.dtype.kind == "b":
        raise TypeError(f"{name} must hold integer positions, not booleans")
    if array.dtype.kind not in "iu":
        array = finite(name, reals(name, values))
        refuse(name, array, array != np.floor(array), "not a whole number")
    if array.size == 0:
        return array.astype(np.int32), 0
    # Seen as unsigned, a negative position is a huge one, so one pass finds both faults.
    unsigned = array.dtype.kind == "i" and array.itemsize >= 4 and array.dtype.isnative
    highest = int((array.view(f"u{array.itemsize}") if unsigned else array).max())
    limit = MAX_SIDE if size is None else size
    if highest >= limit or not (unsigned or array.min() >= 0):
        refuse(name, array, array < 0, "but positions cannot be negative")
        advice = "; for labels use Observations.from_frame" if size is None else ""
        refuse(name, array, array >= limit, f"but positions must be below {limit}{advice}")
    return np.require(array, np.int32, ["ALIGNED", "C"]), highest + 1


def refuse(name: str, array: Array, bad: Array, reason: str) -> None:
    if bad.any():
        first = bad.argmax()
        raise ValueError(f"{place(name, first, array.shape)} is {array.flat[first]}, {reason}")


def matrix_shape(shape: Any) -> Shape:
    if np.ndim(shape) != 1 or len(shape) != 2:
        raise ValueError(f"shape must be (rows, columns), not {shape!r}")
    return (
        integer("the number of rows", shape[0], 0, MAX_SIDE),
        integer("the number of columns", shape[1], 0, MAX_SIDE),
    )
