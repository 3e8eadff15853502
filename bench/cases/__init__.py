"""Every benchmark case, by name."""

from bench.cases import complete, decompositions, methods, solvers, svd

CASES = solvers.CASES | svd.CASES | complete.CASES | methods.CASES | decompositions.CASES
