"""Uses of the solvers, in their users' own terms."""

from rankfill.applications.markov import Transitions, estimate_transitions

__all__ = ["Transitions", "estimate_transitions"]
