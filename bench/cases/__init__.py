"""Every benchmark case, by name."""

from bench.cases import complete, methods, solvers, svd

CASES = solvers.CASES | svd.CASES | complete.CASES | methods.CASES
