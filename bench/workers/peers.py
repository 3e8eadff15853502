"""The Python peers. Each imports its package when called, so that a missing one is only missing."""

import contextlib
import importlib
import io
import os

import numpy as np
import scipy.sparse as sp
from inputs import coo_of, matrix_of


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


def fancyimpute(data):
    from fancyimpute import SoftImpute

    def export(filled):
        return {"predictions": filled[data["test_rows"], data["test_cols"]]}

    return lambda: SoftImpute(verbose=False).fit_transform(data["table"]), export


def svds(data):
    from scipy.sparse.linalg import svds

    matrix = matrix_of(data)

    def fit(effort, k, solver, single=False):
        return svds(
            matrix.astype(np.float32) if single else matrix,
            k,
            tol=effort,
            solver=solver,
            random_state=0,
        )

    return fit, lambda found: {"s": found[1]}


def randomized_svd(data):
    from sklearn.utils.extmath import randomized_svd

    matrix = matrix_of(data)

    def fit(effort, k):
        return randomized_svd(matrix, k, n_iter=effort, random_state=0)

    return fit, lambda found: {"s": found[1]}


def myfm(data):
    from myfm import MyFMRegressor

    m, n = data["shape"]

    def design(rows, cols):
        places = np.column_stack([rows, m + cols]).ravel()
        return sp.csr_matrix(
            (np.ones(len(places)), places, np.arange(0, len(places) + 1, 2)), (len(rows), m + n)
        )

    def fit(rank, draws):
        model = MyFMRegressor(rank=rank, random_seed=0)
        with contextlib.redirect_stderr(io.StringIO()):
            return model.fit(
                design(data["rows"], data["cols"]),
                data["values"],
                n_iter=draws,
                n_kept_samples=draws - 5,
                group_shapes=[m, n],
            )

    def export(model):
        predictions = model.predict(design(data["test_rows"], data["test_cols"]))
        return {"predictions": predictions.clip(data["values"].min(), data["values"].max())}

    return fit, export


def surprise(data):
    import pandas as pd
    import surprise

    def fit(model, effort=20):
        frame = pd.DataFrame({key: data[key] for key in ("rows", "cols", "values")})
        reader = surprise.Reader(rating_scale=(data["values"].min(), data["values"].max()))
        options = {"cache_ratings": True} if model == "SVDpp" else {}
        algorithm = getattr(surprise, model)(n_epochs=effort, random_state=0, **options)
        return algorithm.fit(surprise.Dataset.load_from_df(frame, reader).build_full_trainset())

    def export(model):
        pairs = zip(data["test_rows"], data["test_cols"], strict=True)
        return {"predictions": [model.predict(row, col).est for row, col in pairs]}

    return fit, export


def imputer(data):
    from sklearn import impute
    from sklearn.preprocessing import StandardScaler

    def fill(table, model, standardize):
        scaler = StandardScaler(with_mean=standardize, with_std=standardize)
        return scaler.inverse_transform(
            getattr(impute, model)().fit_transform(scaler.fit_transform(table))
        )

    def fit(**settings):
        return [fill(table, **settings) for table in data["tables"]]

    return fit, lambda filled: {"filled": filled}


def implicit(data):
    from implicit.cpu.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(factors=data["left"].shape[1])
    model.user_factors, model.item_factors = (
        data[side].astype(np.float32, order="C") for side in ("left", "right")
    )
    seen = coo_of(data).tocsr()
    return lambda: model.recommend(np.arange(seen.shape[0]), seen, N=10), lambda found: {
        "best": found[0]
    }


def pyrpca(data):
    from pyrpca import rpca_pcp_ialm

    def fit(effort):
        weight = max(data["matrix"].shape) ** -0.5
        return rpca_pcp_ialm(data["matrix"], weight, tol=effort, verbose=False)

    return fit, lambda parts: {"low_rank": parts[0]}


def rpca(data):
    from rpca import RobustPCA

    def fit(effort, rank):
        with contextlib.redirect_stdout(io.StringIO()):
            return RobustPCA(n_components=rank, tol=effort, verbose=False).fit(data["matrix"])

    return fit, lambda model: {"low_rank": model.low_rank_ + model.mean_}


def estimator(data):
    """Serves ours too, since only the import differs."""
    packages = {
        name: importlib.import_module(name)
        for name in ("rankfill.sklearn", "sklearn.decomposition")
    }
    matrix = matrix_of(data)

    def fit(package, model, method, k, calls):
        for _ in range(calls):
            fitted = getattr(packages[package], model)(k, random_state=0)
            getattr(fitted, method)(matrix)
        return fitted

    return fit, lambda model: {"s": model.singular_values_}
