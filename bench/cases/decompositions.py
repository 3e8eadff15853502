"""Robust PCA against pyrpca and rpca, and the estimators against scikit-learn's."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator, svds

from bench.cases.solvers import ANY_BLAS
from bench.spec import Arrays, Case, Contender, Shared

TOLERANCES = (1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7)


def robust(shared: Shared, name: str, rank: int | None) -> Case:
    matrix, truth = shared.workload(name)

    def score(result: Arrays) -> float:
        return float(np.linalg.norm(result["low_rank"] - truth) / np.linalg.norm(truth))

    if rank is None:
        peer = Contender("pyrpca", "python", "peers.pyrpca", [{}], TOLERANCES[2:], ANY_BLAS)
    else:
        # It centres the columns, which takes one more direction.
        peer = Contender("rpca", "python", "peers.rpca", [{"rank": rank + 1}], TOLERANCES, ANY_BLAS)
    ours = Contender("rankfill, default call", "own", "ours.robust_pca", [{"rank": rank}])
    return Case(
        {"matrix": matrix}, score, "relative error of the low-rank part", 1e-6, [ours, peer]
    )


def estimator(shared: Shared, model: str, name: str) -> Case:
    """Both with default arguments, but for the count of components."""
    if name == "sparse":
        matrix, k = shared.workload("svd_sparse"), 50
        data = {key: getattr(matrix, key) for key in ("data", "indices", "indptr")}
        data["shape"], operator = np.array(matrix.shape), aslinearoperator(matrix)
        if model == "PCA":
            ones, mean = np.ones((matrix.shape[0], 1)), matrix.mean(axis=0)[None]
            operator = operator - aslinearoperator(ones) @ aslinearoperator(sp.csr_array(mean))
        exact = np.sort(svds(operator, k, return_singular_vectors=False, random_state=0))[::-1]
    elif name.startswith("dense"):
        (matrix, exact), k = shared.workload("svd_dense"), 50
        data = {"matrix": matrix.astype(np.float32 if name.endswith("32") else np.float64)}
    else:
        shape, k = (100, 10) if name == "small" else (1_000_000, 20), 5
        matrix = np.random.default_rng(shared.seed).standard_normal(shape) * np.arange(shape[1]) + 1
        data = {"matrix": matrix}
        exact = np.linalg.svd(matrix - (model == "PCA") * matrix.mean(axis=0), compute_uv=False)

    def score(result: Arrays) -> float:
        return float(np.abs(result["s"] / exact[:k] - 1).max())

    def contender(package: str, method: str) -> Contender:
        calls = 200 if name == "small" else 1
        settings = [{"package": package, "model": model, "method": method, "k": k, "calls": calls}]
        threads = (None,) if package == "rankfill.sklearn" else ANY_BLAS
        return Contender(
            f"{package.split('.')[0]} {method}",
            "own",
            "peers.estimator",
            settings,
            (None,),
            threads,
        )

    methods = ("fit", "fit_transform") if name in ("small", "narrow") else ("fit",)
    packages = ("rankfill.sklearn", "sklearn.decomposition")
    contenders = [contender(package, method) for method in methods for package in packages]
    return Case(data, score, "largest relative error of the singular values", 1e-4, contenders)


CASES = {
    f"{name}{'_ranked' if rank else ''}": partial(robust, name=name, rank=rank)
    for name, known in (("rpca_square", 50), ("rpca_tall", 5))
    for rank in (None, known)
} | {
    f"{model}_{name}": partial(estimator, model=model, name=name)
    for model in ("PCA", "TruncatedSVD")
    for name in ("dense", "dense32", "sparse", "small", "narrow")
}
