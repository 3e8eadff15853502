"""The choices that make one model of those that `complete` can fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class ModelSpec(Mapping[str, Any]):
    """What `complete` chose or was told. Each is its argument, so ``complete(data, **spec)`` works.

    Attributes
    ----------
    variables : {"columns", "rows", "shared"}
        The axis that holds variables with units of their own; or one scale for all cells.
    noise : {"gaussian", "student"}
    noise_by : {"columns", "rows"}
        The axis whose members each have a noise level. It is that of the variables, if there are any.
    rank : int
    bounds : (low, high)
        Predictions are clipped to these. An open end is None.
    pattern : bool
        Whether the pattern of holes helps to predict the values.
    covariance : {"full", "diagonal"}
        The form of each row's and column's posterior.
    """

    variables: str
    noise: str
    noise_by: str
    rank: int
    bounds: tuple[float | None, float | None]
    pattern: bool
    covariance: str

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]
