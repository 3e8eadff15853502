"""Files that hold a bare matrix, and files that are damaged."""

import gzip
import io
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from sample_tables import FILLED, VALUES


@pytest.mark.filterwarnings("ignore:.*spmatrix")
@pytest.mark.parametrize("source", ["npy", "npz", "mtx", "mtx.gz"])
@pytest.mark.parametrize("target", ["npy", "npz", "mtx", "csv"])
def test_any_array_to_any_array(run, source, target):
    stored = sp.coo_array((VALUES[known := ~np.isnan(VALUES)], np.nonzero(known)))
    np.save("in.npy", np.where(known, VALUES, -200))
    sp.save_npz("in.npz", stored.tocsc())
    scipy.io.mmwrite("in.mtx", stored)
    Path("in.mtx.gz").write_bytes(gzip.compress(Path("in.mtx").read_bytes()))
    run(f"complete in.{source} --missing -200 -o out.{target}")
    readers = {
        "npy": np.load,
        "mtx": scipy.io.mmread,
        "npz": lambda name: sp.load_npz(name).toarray(),
    }
    out = readers.get(target, lambda name: np.loadtxt(name, delimiter=","))(f"out.{target}")
    assert_array_equal(out[known], VALUES[known])
    assert_allclose(out, FILLED)


BANNER = "%%MatrixMarket matrix coordinate real general\n"


def npy_claiming(shape):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        buffer, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return buffer.getvalue() + bytes(64)


def npz_of(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.mtx", BANNER + "1000000000000 2 1\n1 1 1\n", "rows must be between"),
        ("in.mtx", BANNER + "2000000000 2000000000 1\n1 1 1\n", "would need at least"),
        ("in.mtx", BANNER + "2 2 1000000000000\n1 1 1\n", "truncated"),
        ("in.mtx", BANNER + "2 2 1\n3 1 1\n", "cannot read"),
        ("in.mtx", BANNER + "2 2 1\n1 1 1,5\n", "'1,5', which is not a number"),
        ("in.mtx", BANNER + "2 2 1\n1 1 1.5-100\n", "not a number"),
        ("in.mtx", BANNER + "2 2 1\n1 1 1 7\n", "damaged"),
        ("in.mtx", BANNER.replace("real", "integer") + "2 2 1\n1 1 1.5\n", "not an integer"),
        ("in.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n4\n5\n", "truncated"),
        ("in.mtx", BANNER.replace("real", "complex") + "1 1 1\n1 1 1 1\n", "complex"),
        ("in.npy", npy_claiming((10**6, 10**6)), "cannot read"),
        ("in.npy", npy_claiming((2, 2, 2)), "not a matrix"),
        (
            "in.npz",
            npz_of(format="csr", shape=[1, 2], indptr=[0, 1], indices=[7], data=[1.0]),
            "corrupt",
        ),
        ("in.npz", npz_of(a=[1], b=[2]), "arrays a, b"),
        *(
            (f"in.{end}", "a,b\n1,2\n", "cannot read")
            for end in ("xlsx", "parquet", "csv.gz", "npz")
        ),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_damaged_or_boastful_file_is_refused_in_one_line(run, name, content, message):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert re.fullmatch(f"rankfill: error: .*{message}.*\n", run(f"complete {name}", 1))
