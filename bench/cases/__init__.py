"""Every benchmark case, by name."""

from bench.cases import complete, solvers, svd

CASES = solvers.CASES | svd.CASES | complete.CASES
