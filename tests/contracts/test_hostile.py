"""Corrupt arguments and files, and sizes that cannot fit, get an error and never reach the extension."""

import contextlib
import io
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import rankfill as rf
from problems import planted
from rankfill import limits

pytestmark = pytest.mark.filterwarnings("ignore")
TABLE = planted((12, 9), 2, observed=0.7, noise=0.1)[0]
FIT, COMPONENTS = rf.complete(TABLE), rf.pca(np.nan_to_num(TABLE), 2)
TAKE_SPARSE = {
    "complete": rf.complete,
    "side features": lambda a: rf.complete(TABLE, row_features=a),
    "transform": FIT.transform,
    "svd": lambda a: rf.svd(a, 1),
    "threshold": lambda a: rf.threshold(a, 1),
    "approximate": lambda a: rf.approximate(a, 1),
    "pca": lambda a: rf.pca(a, 1),
    "scores": COMPONENTS.transform,
    "robust_pca": rf.robust_pca,
    "edits": lambda a: rf.sparse_edit_projection(np.ones(TABLE.shape), a, 1),
    "localize": rf.localize,
    "estimator": lambda a: rf.sklearn.TruncatedSVD(1).fit(a),
}


@pytest.mark.parametrize("name", TAKE_SPARSE)
@pytest.mark.parametrize(
    ("form", "part"), [("csr", "indices"), ("csr", "indptr"), ("csc", "indices"), ("coo", "row")]
)
@pytest.mark.parametrize("value", [-1, 2**30])
def test_a_corrupt_sparse_matrix(name, form, part, value):
    matrix = sp.coo_array(np.nan_to_num(TABLE)).asformat(form)
    getattr(matrix, part)[3] = value
    with pytest.raises(ValueError, match="corrupt"):
        TAKE_SPARSE[name](matrix)


@given(st.data())
def test_factors_and_positions_of_any_size(data):
    sizes, position = st.integers(0, 14), st.integers(-(2**33), 2**33) | st.integers(-2, 14)
    left, right = (np.ones((data.draw(sizes), data.draw(st.integers(0, 2)))) for _ in range(2))
    rows = data.draw(st.lists(position, min_size=1, max_size=3))
    inside, fitting = all(0 <= row < 12 for row in rows), len(right) == 9
    for call, valid in (
        (lambda: rf.residuals(TABLE, left, right), fitting and left.shape == (12, right.shape[1])),
        (lambda: rf.solve_rows(TABLE, right, 1), fitting),
        (lambda: FIT.predict(rows, 0), inside),
        (lambda: FIT.interval(rows, 0), inside),
        (lambda: FIT.recommend(rows), inside),
        (lambda: FIT.similar_rows(rows), inside),
    ):
        with contextlib.nullcontext() if valid else pytest.raises(ValueError, match=r"\w"):
            call()


def spoiled_copies(array, rng):
    huge = rng.integers(-(2**31), 2**31, array.shape).astype(array.dtype)
    reshaped = array[:-1], array[..., :-1], array.T, array.ravel()
    return *reshaped, huge, array.astype("i8"), array.astype("f4")


@pytest.mark.parametrize(
    "solve", [rf.complete, lambda a: rf.sgd(a, 2, 0.1, svdpp=True)], ids=["complete", "sgd"]
)
def test_a_model_file_with_any_array_cut_or_scrambled(tmp_path, rng, solve):
    """It is refused as it is loaded, or else every use of it works."""
    solve(TABLE).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    refused = served = 0
    for name in (name for name in members if name.endswith(".npy")):
        for changed in spoiled_copies(np.load(io.BytesIO(members[name])), rng):
            np.save(buffer := io.BytesIO(), changed)
            with zipfile.ZipFile(tmp_path / "changed", "w") as archive:
                for each, content in (members | {name: buffer.getvalue()}).items():
                    archive.writestr(each, content)
            try:
                fit = rf.load(tmp_path / "changed")
            except ValueError:
                refused += 1
                continue
            served += 1
            assert fit.fill(TABLE).shape == fit.transform(TABLE).shape == TABLE.shape
            assert len(fit.recommend()[0]) == 12
            if solve is rf.complete:
                assert len(fit.interval(range(12), 0)[0]) == 12
    assert refused > len(members)
    assert served > 0


def test_what_cannot_fit_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 1e9)
    tall = sp.coo_array(([1.0], ([0], [0])), (10**6, 10**5))
    for call in (
        lambda: rf.Observations([0], [10**9], [1.0]),
        lambda: rf.svd(sp.coo_array((10**9, 5)), 1),
        lambda: rf.svd(tall, 1000),
        lambda: rf.als(tall, 1000),
    ):
        with pytest.raises(
            MemoryError, match="would need at least .* GB, and this machine has 1.0"
        ):
            call()
    with pytest.raises(ValueError, match="between 0 and 10000"):
        rf.als(tall, 20_000)
