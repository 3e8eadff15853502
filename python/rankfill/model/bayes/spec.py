"""The choices that make one model of those that `complete` can fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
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
        Predictions are clipped to these. An open end is None. Where columns differ, each end is a tuple.
    pattern : bool
        Whether the pattern of holes helps to predict the values.
    covariance : {"full", "diagonal"}
        The form of each row's and column's posterior.
    kinds : {column: kind}
        Of the columns of a dense table that are modelled.
    ignore : tuple of columns
    refine : bool
        Whether the numbers have models of their own beside the low-rank one.
    """

    variables: str
    noise: str
    noise_by: str
    rank: int
    bounds: tuple[Any, Any]
    pattern: bool
    covariance: str
    kinds: dict[Any, str] = field(default_factory=dict)
    ignore: tuple[Any, ...] = ()
    refine: bool = False

    def __iter__(self) -> Iterator[str]:
        return (each.name for each in fields(self))

    def __len__(self) -> int:
        return len(fields(self))

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]
