"""The truncated SVD against SciPy's and scikit-learn's."""

from functools import partial

import numpy as np
from scipy.sparse.linalg import svds

from bench.cases.solvers import ANY_BLAS, ours
from bench.spec import Arrays, Case, Contender, Shared

K = 50


def _case(data: Arrays, exact: np.ndarray, single: bool = False) -> Case:
    """With `single`, SciPy works in float32 whatever it is given, which is its fastest."""

    def score(result: Arrays) -> float:
        return float(np.abs(np.sort(result["s"])[::-1] / exact - 1).max())

    tolerances = (1.0, 0.3, 0.1, 0.05, 0.03, 1e-2, 0)
    contenders = ours("rankfill svd", "ours.svd", {"k": K}) + [
        Contender(
            f"SciPy {solver.upper()}",
            "own",
            "peers.svds",
            [{"k": K, "solver": solver, "single": single}],
            tolerances,
            ANY_BLAS,
        )
        for solver in ("arpack", "propack")
    ]
    contenders.append(
        Contender("scikit-learn randomized_svd", "python", "peers.randomized_svd", [{"k": K}], (7,))
    )
    return Case(data, score, "largest relative error of 50 values", 1e-4, contenders)


def sparse(shared: Shared, dtype: type) -> Case:
    matrix = shared.workload("svd_sparse")
    exact = np.sort(svds(matrix, K, return_singular_vectors=False, random_state=0))[::-1]
    arrays = {"data": matrix.data.astype(dtype), "indices": matrix.indices, "indptr": matrix.indptr}
    return _case(arrays | {"shape": np.array(matrix.shape)}, exact, single=dtype != np.float32)


def dense(shared: Shared, dtype: type) -> Case:
    matrix, spectrum = shared.workload("svd_dense")
    return _case({"matrix": matrix.astype(dtype)}, spectrum[:K])


CASES = {
    f"svd_{case.__name__}_{dtype.__name__}": partial(case, dtype=dtype)
    for case in (sparse, dense)
    for dtype in (np.float32, np.float64)
}
