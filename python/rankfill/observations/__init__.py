"""Observed entries: how users give them, and the whole-pass operations that solvers run on them."""

from rankfill.observations.entries import Entries
from rankfill.observations.labels import Axis
from rankfill.observations.observations import Observations, as_observations

__all__ = ["Axis", "Entries", "Observations", "as_observations"]
