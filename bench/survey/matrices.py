"""Whole matrices: the SVD, the decompositions and their estimators."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import svds
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import rankfill as rf
from bench.survey import inputs
from bench.survey.match import Match


def lapack(a):
    return np.linalg.svd(a, full_matrices=False)


def exact_rivals(a, k, tol):
    """PROPACK raises when its basis runs out, and may then not take part."""
    dense = isinstance(a, np.ndarray)
    rivals = (
        {"LAPACK": lambda: lapack(a if dense else a.toarray())}
        if min(a.shape) < (8 * k + 100 if dense else 300)
        else {}
    )
    if k < min(a.shape) - 1:
        rivals["ARPACK"] = partial(svds, a, k, tol=tol, random_state=0)
        propack = partial(svds, a, k, tol=tol, solver="propack", random_state=0)
        try:
            propack()
            rivals["PROPACK"] = propack
        except np.linalg.LinAlgError:
            pass
    return rivals


def svd(size, peers, k=10, aspect=4.0, dtype="float64", form=None):
    a = (
        inputs.ratings(size, form, dtype).coo().tocsr()
        if form
        else inputs.whole(size, aspect, dtype)
    )
    k = min(k, *a.shape)
    return Match(lambda: rf.svd(a, k), exact_rivals(a, k, 1e-2))


def estimator(size, peers, ours, rival, aspect=4.0, dtype="float64", sparse=False):
    a = inputs.ratings(size).coo().tocsr() if sparse else inputs.whole(size, aspect, dtype)
    k = min(10, min(a.shape) - 1)
    return Match(lambda: ours(a, k), {"scikit-learn": lambda: rival(k).fit_transform(a)})


def fit_transform(kind):
    return lambda a, k: kind(k).fit_transform(a)


def lda(size, peers, ours):
    a = inputs.whole(size, 100.0 if size > 1000 else 10.0)
    y = np.arange(len(a)) % 4
    solvers = {name: LinearDiscriminantAnalysis(solver=name) for name in ("svd", "eigen")}
    return Match(lambda: ours(a, y), {k: partial(each.fit, a, y) for k, each in solvers.items()})


def robust(size, peers, ours, rank=None):
    a, truth = inputs.corrupted(size)
    settings = {"effort": 1e-7} | ({"rank": rank + 1} if rank else {})
    rival = peers.call(
        f"peers.{'rpca' if rank else 'pyrpca'}", {"matrix": a}, "low_rank", **settings
    )
    return Match(
        lambda: ours(a), rival, lambda x: np.linalg.norm(x - truth) / np.linalg.norm(truth)
    )


def toolbox(size, peers, name):
    a = inputs.whole(size)
    values = {"LAPACK": lambda: np.linalg.svd(a, compute_uv=False)}
    u, s, vt = rf.svd(a, 4)

    def top_cells():
        kept, cells = np.zeros(a.size), (a - anchor.toarray()).ravel()
        places = np.argpartition(-np.abs(cells), 50)[:50]
        kept[places] = cells[places]

    def outside():
        rest = a - u @ (u.T @ a)
        return svds(rest - rest @ vt.T @ vt, 2)

    anchor = sp.random_array(a.shape, density=0.002, format="csr", rng=inputs.generator())
    return Match(
        *{
            "singular_values": (lambda: rf.singular_values(a), values),
            "condition_number": (lambda: rf.condition_number(a), values),
            "effective_rank": (lambda: rf.effective_rank(a), values),
            "threshold": (lambda: rf.threshold(a, s[-1]), {"LAPACK": lambda: lapack(a)}),
            "denoise": (lambda: rf.denoise(a), {"LAPACK": lambda: lapack(a)}),
            "approximate": (lambda: rf.approximate(a, 7), exact_rivals(a, 8, 1e-4)),
            "sparse_edit_projection": (
                lambda: rf.sparse_edit_projection(a, anchor, 50),
                {"NumPy": top_cells},
            ),
            "anchored_low_rank_projection": (
                lambda: rf.anchored_low_rank_projection(a, u, vt.T, 2),
                {"NumPy, ARPACK": outside},
            ),
        }[name]
    )


def transfer(size, peers, call):
    a = inputs.whole(size, 1.0)
    twins = {"NumPy twins": lambda: call(a, backend="numpy")}
    return Match(lambda: call(a), twins, impatient=True)


def anchored(a, **options):
    source = a[: len(a) // 2, : len(a) // 2]
    return rf.anchored_decomposition(
        a, source, extra_rank=2, edits=20, source_rank=3, source_edits=0, **options
    )


def transfer_pca(a, **options):
    source = a[:, : len(a) // 2]
    return rf.transfer_pca(
        a, source, extra_rank=2, edits=4, source_rank=3, source_edits=0, **options
    )


def transitions(a, **options):
    return rf.estimate_transitions(
        counts=np.abs(10 * a[: min(a.shape), : min(a.shape)]).round(),
        extra_rank=3,
        edits=0,
        **options,
    )


PCA = partial(estimator, rival=decomposition.PCA)
TRUNCATED = partial(
    estimator, rival=decomposition.TruncatedSVD, ours=fit_transform(rf.sklearn.TruncatedSVD)
)
TOOLS = (
    "singular_values condition_number effective_rank threshold denoise approximate "
    "sparse_edit_projection anchored_low_rank_projection"
)
MATCHES = {
    **{f"svd, dense, k = {k}": partial(svd, k=k) for k in (1, 7, 33, 100, 300)},
    "svd, dense, float32": partial(svd, dtype="float32"),
    "svd, dense, tall": partial(svd, aspect=300.0),
    "svd, dense, wide": partial(svd, aspect=1 / 50),
    **{f"svd, sparse, k = {k}": partial(svd, k=k, form="square") for k in (1, 7, 33, 100, 300)},
    **{
        f"svd, sparse, {form}": partial(svd, k=6, form=form, dtype="float32")
        for form in ("tall", "wide", "very sparse", "one huge row")
    },
    "pca": partial(PCA, ours=rf.pca),
    "pca, tall": partial(PCA, ours=rf.pca, aspect=300.0),
    "PCA": partial(PCA, ours=fit_transform(rf.sklearn.PCA)),
    "PCA, float32": partial(PCA, ours=fit_transform(rf.sklearn.PCA), dtype="float32"),
    "PCA, sparse": partial(PCA, ours=fit_transform(rf.sklearn.PCA), sparse=True),
    "TruncatedSVD": TRUNCATED,
    "TruncatedSVD, sparse": partial(TRUNCATED, sparse=True),
    "lda": partial(lda, ours=rf.lda),
    "LDA": partial(lda, ours=rf.sklearn.LDA().fit),
    "robust_pca": partial(robust, ours=lambda a: rf.robust_pca(a).low_rank.to_dense()),
    "robust_pca, ranked": partial(
        robust, ours=lambda a: rf.robust_pca(a, 3).low_rank.to_dense(), rank=3
    ),
    "RobustPCA": partial(
        robust, ours=lambda a: np.asarray(rf.sklearn.RobustPCA().fit(a).low_rank_)
    ),
    **{name: partial(toolbox, name=name) for name in TOOLS.split()},
    "anchored_decomposition": partial(transfer, call=anchored),
    "transfer_pca": partial(transfer, call=transfer_pca),
    "estimate_transitions": partial(transfer, call=transitions),
}
