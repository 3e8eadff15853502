"""Rank-32 ALS sweeps on two one-thread Dask workers, beside one two-thread process and PySpark."""

import argparse
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import rankfill as rf
from bench.process import PeakMemory
from bench.spec import Shared
from bench.stripes import NETFLIX, Stripes

NAMES = {"row": "user", "col": "item", "value": "rating"}


def write(case: str, folder: Path) -> None:
    if case == "netflix":
        fields = map(np.concatenate, zip(*Stripes(*NETFLIX), strict=True))
    else:
        fields = Shared(Path("../shared"), 0).workload(case).train
    frame = pd.DataFrame(dict(zip(NAMES.values(), fields, strict=True))).astype({"rating": "f"})
    for at in range(0, len(frame), 5_000_000):
        frame[at : at + 5_000_000].to_parquet(folder / f"{at:010}.parquet", index=False)


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def sweeps(data: rf.Observations) -> tuple[float, float, rf.Fit]:
    """The seconds and the bytes on the network of a sweep, and the fit."""
    marks = []
    fit = rf.als(
        data,
        32,
        0.05,
        bias=True,
        scale_lam=True,
        max_iter=7,
        tol=0,
        n_threads=2,  # since a LocalCluster sets OMP_NUM_THREADS=1 in this process too
        callback=lambda _: marks.append((time.perf_counter(), loopback_bytes())),
    )
    return *np.median(np.diff(marks, axis=0), axis=0), fit


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cluster", description=__doc__)
    parser.add_argument("case", choices=("ratings_10m", "netflix"))
    parser.add_argument("--spark", metavar="PYTHON", help="an interpreter that has PySpark")
    args = parser.parse_args()
    sizes = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:  # so that this process starts small
            pool.submit(write, args.case, Path(folder)).result()
        with LocalCluster(**sizes) as cluster, Client(cluster):
            memory, start = PeakMemory(), time.perf_counter()
            spread = rf.from_dask(dd.read_parquet(folder), **NAMES)
            print(f"{spread}, shuffled in {time.perf_counter() - start:.1f} s")
            loading = memory.megabytes()
            sweeps(spread)
            print(
                f"client and scheduler: {loading:.0f} MB to load, {memory.megabytes():.0f} MB to fit"
            )
            local = rf.Observations.from_frame(pd.read_parquet(folder), **NAMES)
            runs = [[sweeps(data) for data in (spread, local)] for _ in range(3)]
        there, here = (median(run[side][0] for run in runs) for side in (0, 1))
        cells = [labels[:10_000] for labels in (local.row_labels, local.col_labels)]
        apart = np.abs(np.subtract(*(fit.predict(*cells) for _, _, fit in runs[0]))).max()
        print(
            f"a sweep: {there:.3f} s on the workers, {here:.3f} s here ({here / there:.0%}); "
            f"{runs[0][0][1] / 1e6:.1f} MB sent; predictions {apart:.1g} apart"
        )
        if args.spark:
            script = Path(__file__).parent / "workers" / "spark.py"
            found = subprocess.run([args.spark, script, folder], check=True, capture_output=True)
            seconds = float(found.stdout.split()[-1])
            print(f"PySpark: {seconds:.2f} s, {seconds / there:.1f}x the workers'")


if __name__ == "__main__":
    main()
