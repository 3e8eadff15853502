"""The Python peers. Each imports its package when called, so that a missing one is only missing."""

import os

from inputs import coo_of, matrix_of, table_of


def cmfrec(data):
    from cmfrec import CMF

    def fit(effort, rank, lam, bias, scale_lam, cg):
        model = CMF(
            k=rank,
            lambda_=lam,
            niter=effort,
            scale_lam=scale_lam,
            user_bias=bias,
            item_bias=bias,
            center=bias,
            use_cg=cg,
            finalize_chol=False,
            use_float=True,
            precompute_for_predictions=False,
            nthreads=os.cpu_count(),
            verbose=False,
        )
        return model.fit(coo_of(data))

    def export(model):
        predictions = model.predict(data["test_rows"], data["test_cols"])
        return {"predictions": predictions, "left": model.A_, "right": model.B_}

    return fit, export


def _imputer(make, data):
    def export(filled):
        return {"predictions": filled[data["test_rows"], data["test_cols"]]}

    return lambda **settings: make(**settings).fit_transform(table_of(data)), export


def fancyimpute(data):
    from fancyimpute import SoftImpute

    return _imputer(lambda: SoftImpute(verbose=False), data)


def svds(data):
    from scipy.sparse.linalg import svds

    matrix = matrix_of(data)

    def fit(effort, k, solver):
        return svds(matrix, k, tol=effort, solver=solver, random_state=0)

    return fit, lambda found: {"s": found[1]}


def randomized_svd(data):
    from sklearn.utils.extmath import randomized_svd

    matrix = matrix_of(data)

    def fit(effort, k):
        return randomized_svd(matrix, k, n_iter=effort, random_state=0)

    return fit, lambda found: {"s": found[1]}
