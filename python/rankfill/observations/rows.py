"""The entries in one order, and the one way to pass over them wherever they are held."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rankfill import kernels
from rankfill.checks import Array, Shape
from rankfill.kernels import Csr


class PerRow:
    """An argument with one item for each row, or None. A block of rows gets its own part."""

    def __init__(self, items: Array | range | None) -> None:
        self.items = items


class InOut(PerRow):
    """The same, which the pass changes in place."""


@dataclass(frozen=True, eq=False)
class Rows:
    """These are one block, in this process. `rankfill.distributed` spreads blocks over workers."""

    header: Csr  # where the entries are elsewhere, its arrays of them are empty

    @property
    def csr(self) -> Csr:
        """All the entries, for work that needs them in one place."""
        self.require_here()
        return self.header

    def require_here(self) -> None:
        """Raises if the entries are elsewhere."""

    @property
    def shape(self) -> Shape:
        return self.header.shape

    def __len__(self) -> int:
        return int(self.header.offsets[-1])

    @property
    def weighted(self) -> bool:
        return self.header.weights is not None

    @cached_property
    def counts(self) -> Array:
        counts = np.diff(self.header.offsets)
        counts.flags.writeable = False
        return counts

    @property
    def lines(self) -> PerRow:
        """Tells a block which rows it has."""
        return PerRow(range(self.shape[0]))

    def in_units(self, shift: float, scale: float) -> Self:
        """The entries (y - shift) / scale, without a copy."""
        old = self.header
        new = old._replace(shift=old.shift + shift * old.scale, scale=old.scale * scale)
        return replace(self, header=new)

    def run[R](self, step: Callable[..., R], *arguments: Any) -> R:
        """step(csr, *arguments), as if on one block. An argument of `Rows` has the same pattern.

        Between blocks, the results' arrays are joined, and their numbers are summed.
        """
        return step(self.header, *map(_plain, arguments))

    def derive(self, step: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
        """As `run`, for a step that gives a tuple. Each CSR in it stays where it is, as `Rows`."""
        parts = self.run(step, *arguments)
        return tuple(Rows(part) if isinstance(part, Csr) else part for part in parts)

    def blocks(self) -> Iterator[Csr]:
        """Each block in turn, fetched as it is wanted."""
        yield self.header

    def operator(self, transposed: Rows) -> kernels.Sparse | kernels.Callbacks:
        return kernels.Sparse(self.shape, self.header, transposed.header)


def _plain(argument: Any) -> Any:
    if isinstance(argument, PerRow):
        return argument.items
    return argument.header if isinstance(argument, Rows) else argument
