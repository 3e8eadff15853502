"""The items of a model file by key, each checked as it is taken."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill.checks import Array


@dataclass(frozen=True)
class Record:
    items: dict[str, Any]
    prefix: str = ""

    def under(self, group: str) -> Record:
        return Record(self.items, f"{self.prefix}{group}/")

    def __contains__(self, key: str) -> bool:
        return self.items.get(self.prefix + key) is not None

    def __getitem__(self, key: str) -> Any:
        if self.prefix + key not in self.items:
            raise ValueError(f"it has no {self.prefix + key}")
        return self.items[self.prefix + key]

    def optional(self, key: str) -> float | None:
        return float(self[key]) if key in self else None

    def positive(self, key: str) -> float:
        if not float(self[key]) > 0:
            raise ValueError(f"{self.prefix + key} should be positive")
        return float(self[key])

    def array(
        self, key: str, *shape: int | None, dtype: DTypeLike | None = float, positive: bool = False
    ) -> Array:
        """A size of None is free. A `dtype` of None is either precision."""
        array, name = self[key], self.prefix + key
        allowed = [np.float32, np.float64] if dtype is None else [dtype]
        if not isinstance(array, np.ndarray) or array.dtype not in allowed:
            raise ValueError(f"{name} is not an array of the right type")
        sizes = zip(array.shape, shape, strict=False)
        if array.ndim != len(shape) or any(wanted not in (None, size) for size, wanted in sizes):
            raise ValueError(f"{name} should have the shape {shape}, not {array.shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{name} should be finite")
        if positive and not np.all(array > 0):
            raise ValueError(f"{name} should be positive")
        return array

    def indices(self, key: str, limit: int, size: int | None) -> Array:
        array = self.array(key, size, dtype=np.int32)
        if np.any((array < 0) | (array >= limit)):
            raise ValueError(f"{self.prefix + key} is out of range")
        return array


def grouped(group: str, items: dict[str, Any]) -> dict[str, Any]:
    """The items as `Record.under` finds them."""
    return {f"{group}/{key}": item for key, item in items.items()}
