"""Each sparse kernel as a share of the rate that bounds it. Usage: python -m bench.limits

The gather rate is that of a loop which only sums the same rows of the same table, in the same order.
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.spec import Shared
from bench.timing import in_turn
from rankfill import kernels

LANES = {"avx512": 16, "avx2": 8}.get(kernels.instruction_set(), 4)


def load_rates() -> ctypes.CDLL:
    flags = f"-O3 -march=native -ffp-contract=fast -fopenmp -fPIC -shared -DLANES={LANES}".split()
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("rates.cpp"), Path(folder, "rates.so")
        subprocess.run(["c++", *flags, source, "-o", built], check=True)
        rates = ctypes.CDLL(built)
    pointer, long = ctypes.c_void_p, ctypes.c_long
    rates.gather.argtypes = pointer, long, pointer, long, long
    rates.multiply_add.argtypes, rates.multiply_add.restype = (
        (long, ctypes.c_float),
        ctypes.c_double,
    )
    return rates


def report(rates: ctypes.CDLL, index: kernels.Csr, rank: int) -> None:
    rng, size = np.random.default_rng(0), len(index.columns)
    own, other = (kernels.convert(rng.normal(0, 0.2, (side, rank)), "f") for side in index.shape)
    ridge, table = np.ones(len(own)), (other.ctypes.data, rank, index.columns.ctypes.data, size)
    seconds = in_turn(
        {ahead: lambda ahead=ahead: rates.gather(*table, ahead) for ahead in (0, 16, 48)}
        | {
            "peak": lambda: rates.multiply_add(10**7, 0.5),
            "residual": lambda: kernels.residuals(index, own, other),
            "product": lambda: kernels.sparse_product(index, other),
            "CG sweep": lambda: kernels.solve_rows(index, own, other, ridge, steps=2, relax=0.01),
            "Gram build": lambda: kernels.solve_rows(index, own, other, ridge, relax=0.01),
        },
        7,
    )
    gather = min(seconds[ahead] for ahead in (0, 16, 48))
    peak = rates.multiply_add(10**7, 0.5) / seconds["peak"]
    print(
        f"\n{index.shape[0]:,} x {index.shape[1]:,} at rank {rank}: {size * rank * 4 / gather / 1e9:.0f} "
        f"GB/s gathered, {peak / 1e9:.0f} billion multiply-adds a second"
    )
    # Gathers, and multiply-adds, for each entry. An exact solve also pays for its factorisations.
    solves = len(own) / size * rank**3 / 6
    needs = {
        "residual": (1, rank),
        "product": (1, rank),
        "CG sweep": (3, 6 * rank),
        "Gram build": (1, rank * (rank + 1) / 2 + 2 * rank + solves),
    }
    for name, (gathers, work) in needs.items():
        limit, bound = max((gathers * gather, "gather"), (size * work / peak, "multiply-add"))
        print(
            f"  {name:12}{1000 * seconds[name]:8.1f} ms{limit / seconds[name]:6.0%} of the {bound} limit"
        )


def main() -> None:
    rates, split = load_rates(), Shared(Path("../shared"), 0).workload("ratings_10m")
    rows, cols, values = split.train
    by_row, _ = kernels.build_csr(rows, cols, values.astype("f"), None, split.shape)
    for rank in (32, 64):
        for index in (by_row, kernels.transpose(by_row, "f")[0]):
            report(rates, index, rank)


main()
