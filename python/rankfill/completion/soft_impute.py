"""Nuclear-norm regularised completion."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from rankfill import checks, kernels
from rankfill.completion.alternation import Alternation, ENV
from rankfill.completion.directions import curvatures
from rankfill.completion.duality import Certificate
from rankfill.completion.problem import Estimate, Options, open_problem, rough
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.observations import Entries

lambda_max = soft_impute_path = None
def soft_impute(data, lam=None, *, rank=None, max_iter=1000, tol=1e-4, **options):
    with open_problem("soft_impute", data, options) as problem:
        controls = problem.controls(max_iter, tol)
        x, report = factored(problem.entries, lam / problem.scale, problem.start().low_rank, rank or min(problem.data.shape), controls, problem.rng)
        return problem.fit(Estimate(x), report, lam=lam)

from rankfill.completion.factored_nuclear import factored
