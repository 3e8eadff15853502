"""The entries in one order, and the one way to pass over them wherever they are held."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from rankfill import kernels
from rankfill.checks import Array, Shape
from rankfill.kernels import Index

R = TypeVar("R")


class Own:
    """An argument with one item for each row, or None. A block of rows gets its own part."""

    def __init__(self, items: Array | range | None) -> None:
        self.items = items


class Changed(Own):
    """The same, which the pass changes in place."""


@dataclass(frozen=True, eq=False)
class Rows:
    """These are one block, in this process. `rankfill.distributed` spreads blocks over workers."""

    outline: Index  # where the entries are elsewhere, its arrays of them are empty

    @property
    def index(self) -> Index:
        """All the entries, for work that needs them in one place."""
        self.require_here()
        return self.outline

    def require_here(self) -> None:
        """Raises if the entries are elsewhere."""

    @property
    def shape(self) -> Shape:
        return self.outline.shape

    def __len__(self) -> int:
        return int(self.outline.offsets[-1])

    @property
    def weighted(self) -> bool:
        return self.outline.weights is not None

    @cached_property
    def counts(self) -> Array:
        counts = np.diff(self.outline.offsets)
        counts.flags.writeable = False
        return counts

    @property
    def lines(self) -> Own:
        """Tells a block which rows it has."""
        return Own(range(self.shape[0]))

    def in_units(self, shift: float, scale: float) -> Self:
        """The entries (y - shift) / scale, without a copy."""
        old = self.outline
        new = old._replace(shift=old.shift + shift * old.scale, scale=old.scale * scale)
        return replace(self, outline=new)

    def run(self, step: Callable[..., R], *arguments: Any) -> R:
        """step(index, *arguments), as if on one block. An argument of `Rows` has the same pattern.

        Between blocks, the results' arrays are joined, and their numbers are summed.
        """
        return step(self.outline, *map(_plain, arguments))

    def derive(self, step: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
        """As `run`, for a step that gives a tuple. Each index in it stays where it is, as `Rows`."""
        parts = self.run(step, *arguments)
        return tuple(Rows(part) if isinstance(part, Index) else part for part in parts)

    def blocks(self) -> Iterator[Index]:
        """Each block in turn, fetched as it is wanted."""
        yield self.outline

    def operator(self, transposed: Rows) -> kernels.Sparse | kernels.Callbacks:
        return kernels.Sparse(self.shape, self.outline, transposed.outline)


def _plain(argument: Any) -> Any:
    if isinstance(argument, Own):
        return argument.items
    return argument.outline if isinstance(argument, Rows) else argument
