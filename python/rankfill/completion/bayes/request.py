"""What `complete` was asked for: the data, and the choices that the user has made."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankfill.checks import Array
from rankfill.completion.problem import Problem
from rankfill.model import Fit
from rankfill.model.bayes.priors.features import SideInformation
from rankfill.observations import Entries

_VALUE_SAMPLE = 2000  # enough to show levels, ties and piles that hold 1% of the values
_MOST_LEVELS = 32  # a finer scale is seldom overshot, unless values pile up at its end
_PER_LEVEL = 8  # sampled values, so that a few distinct numbers do not pass for a scale


@dataclass(frozen=True, eq=False)
class Request:
    """A choice that is None is left to `complete`."""

    problem: Problem
    entries: Entries  # in the data's units
    sides: tuple[SideInformation, SideInformation]
    init: Fit | None
    max_rank: int
    variables: str | None
    noise_by: str | None
    pattern: bool | None
    covariance: str | None

    @cached_property
    def values(self) -> Array:
        """A sample of them."""
        return self.entries.sample(_VALUE_SAMPLE, np.random.default_rng(0))[2]

    @cached_property
    def tie_share(self) -> float:
        """The chance that two entries are equal. It is never quite 0."""
        counts = np.unique(self.values, return_counts=True)[1]
        return (1e-3 + float(counts @ (counts - 1))) / len(self.values) ** 2

    @cached_property
    def on_levels(self) -> bool:
        """Whether the values lie on a few shared levels, as ratings do."""
        return len(np.unique(self.values)) <= min(_MOST_LEVELS, len(self.values) // _PER_LEVEL)

    def bare(self, entries: Entries, max_rank: int) -> Request:
        """For a quick look at some of the entries: from a cold start, and with no features."""
        rows, cols = (SideInformation(np.zeros((count, 0))) for count in entries.shape)
        max_rank = min(max_rank, self.max_rank, min(entries.shape) - 1)
        return replace(
            self, entries=entries, sides=(rows, cols), init=None, max_rank=max_rank, pattern=False
        )
