"""`complete` on mixed tables, beside missForest with its defaults.

Usage: python -m bench.tables [--rscript PATH] [--masks 5] [--shared FOLDER] [NAME ...]

The folder's `real.py` gives the tables, hides a fifth of their cells and scores the fills. Errors and times
are those of its first mask, and coverage is pooled over all. `--rows N` instead times a made-up table.
"""

import argparse
import importlib
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import rankfill as rf

MISSFOREST = """
library(missForest)
path <- commandArgs(TRUE)[1]
table <- read.csv(path, stringsAsFactors = TRUE, na.strings = "")
set.seed(0)
cat(system.time(filled <- missForest(table, num.threads = 2)$ximp)[["elapsed"]])
write.csv(filled, path, row.names = FALSE)
"""


def by_missforest(rscript: str, table: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    with tempfile.TemporaryDirectory() as folder:
        path, script = Path(folder, "table.csv"), Path(folder, "fill.R")
        table.to_csv(path, index=False)
        script.write_text(MISSFOREST)
        seconds = float(subprocess.check_output([rscript, script, path]))
        return pd.read_csv(path, keep_default_na=False).set_axis(table.columns, axis=1), seconds


def by_complete(table: pd.DataFrame, repeats: int) -> tuple[pd.DataFrame, float]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        filled = rf.complete(table).fill()
        seconds.append(time.perf_counter() - start)
    return filled, float(np.median(seconds))


def uncertainty(real, truth: pd.DataFrame, masks: int) -> dict[str, float]:
    """What 90% intervals cover, and how many fills, draws and ends lie below 0 where no value does."""
    numbers = truth.select_dtypes("number")
    positive, cells, impossible = (numbers.min() >= 0).to_numpy(), [], 0
    for seed in range(masks):
        hide = pd.DataFrame(real.hidden(truth, seed=seed), columns=truth.columns)
        fit = rf.complete(truth.mask(hide))
        asked = np.arange(len(truth))[:, None], numbers.columns
        low, high = fit.interval(*asked)
        for values in (low, fit.fill()[numbers.columns], fit.sample()[0][numbers.columns]):
            impossible += np.count_nonzero(np.asarray(values)[:, positive] < 0)
        i, j = np.nonzero(hide[numbers.columns])
        inside = (low <= numbers.to_numpy()) & (numbers.to_numpy() <= high)
        found = {
            "name": numbers.columns[j],
            "inside": inside[i, j],
            "fill": fit.predict(*asked)[i, j],
        }
        cells.append(pd.DataFrame(found))
    pooled = pd.concat(cells)
    continuous, prices = pooled.name.isin(real.continuous(truth)), pooled[pooled.name == "price"]
    fifths = prices.groupby(pd.qcut(prices.fill, 5)).inside.mean() if len(prices) else prices.fill
    return {
        "continuous": pooled.inside[continuous].mean(),
        "others": pooled.inside[~continuous].mean(),
        "worst fifth": fifths.min(),
        "impossible": impossible,
    }


def made_up(rows: int) -> pd.DataFrame:
    """10 real, 5 skewed and 5 count columns, and 10 categories, with a fifth of the cells hidden."""
    rng = np.random.default_rng(0)
    loadings, scores, columns = rng.normal(size=(30, 4)) / 2, rng.normal(size=(rows, 4)), {}
    for column, loading in enumerate(loadings):
        x, holes = scores @ loading + rng.normal(0, 0.4, rows), rng.random(rows) < 0.2
        if column < 20:
            values = x if column < 10 else np.exp(x) if column < 15 else rng.poisson(np.exp(x / 2))
            columns[f"x{column}"] = np.where(holes, np.nan, values)
        else:
            codes = np.where(holes, -1, np.digitize(x, np.linspace(-1, 1, column - 19)))
            columns[f"x{column}"] = pd.Categorical.from_codes(codes, list("abcdefghijk"))
    return pd.DataFrame(columns, copy=False)


def time_at_scale(rows: int) -> None:
    table = made_up(rows)
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    seconds = by_complete(table, 1)[1]
    used = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(
        f"{rows:,} rows: {seconds:.1f} s, in {used / table.memory_usage().sum():.1f} times the frame"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.tables", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--rscript", help="an Rscript that has missForest")
    parser.add_argument("--masks", type=int, default=5)
    parser.add_argument("--shared", default="../shared")
    parser.add_argument("--rows", type=int)
    args = parser.parse_args()
    if args.rows:
        return time_at_scale(args.rows)
    sys.path.append(args.shared)
    real, results = importlib.import_module("real"), {}
    for name in args.names or real.TABLES:
        truth = real.table(name)
        hide, found = real.hidden(truth), {}
        fills = {"": by_complete(truth.mask(hide), 3 if args.rscript else 1)}
        if args.rscript:
            fills["peer's "] = by_missforest(args.rscript, truth.mask(hide))
        for whose, (filled, seconds) in fills.items():
            figures = *real.errors(filled, truth, hide), seconds
            found |= dict(
                zip((f"{whose}RMSE", f"{whose}wrong", f"{whose}seconds"), figures, strict=True)
            )
        results[name] = found | (uncertainty(real, truth, args.masks) if args.masks else {})
    table = pd.DataFrame(results).T
    print(table.round(3).to_string())
    print(f"wrong categories: {table.wrong.mean():.4f}; seconds: {table.seconds.sum():.1f}")
    if args.rscript:
        ratios, speedups = (
            table.RMSE / table["peer's RMSE"],
            table["peer's seconds"] / table.seconds,
        )
        print(
            f"missForest: {table["peer's wrong"].mean():.4f}; {table["peer's seconds"].sum():.1f}"
        )
        print(
            f"RMSE over its own: {np.exp(np.log(ratios).mean()):.3f}, at worst {ratios.max():.3f}"
        )
        print(f"at least {speedups.min():.1f} times as fast, on {speedups.idxmin()}")


if __name__ == "__main__":
    main()
