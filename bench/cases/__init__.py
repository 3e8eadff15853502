"""Every benchmark case, by name."""

from bench.cases import solvers, svd

CASES = solvers.CASES | svd.CASES
