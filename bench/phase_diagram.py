"""Draw which solvers recover a matrix from how few entries. It needs Matplotlib.

Usage: python -m bench.phase_diagram docs/phase-diagram.png
"""

import sys
import warnings

import numpy as np
from matplotlib.figure import Figure

import rankfill as rf
from bench.accuracy import error, few_entries

SIDE, RANK, SEEDS = 100, 4, 4
OVERSAMPLING, CONDITIONS = (1.25, 1.5, 2, 2.5, 3, 4), (1, 10, 100, 1000)
SOLVERS = {
    "complete": rf.complete,
    "min_nuclear_norm": lambda table: rf.min_nuclear_norm(table, max_iter=10),
    "svt": rf.svt,
    "wlmf": lambda table: rf.wlmf(table, RANK),
    "als": lambda table: rf.als(table, RANK),
    "altmin": lambda table: rf.altmin(table, RANK),
    "optspace": lambda table: rf.optspace(table, RANK),
    "gauss_newton": lambda table: rf.gauss_newton(table, RANK, restarts=0, max_iter=100),
}


def recovered(solve, oversampling: float, condition: float) -> int:
    problems = (few_entries(SIDE, RANK, oversampling, condition, seed) for seed in range(SEEDS))
    return sum(error(solve(table).to_dense(), truth) < 1e-3 for table, truth in problems)


def main() -> None:
    warnings.simplefilter("ignore")
    figure = Figure((10, 4.6), layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True)
    for axes, (name, solve) in zip(panels.flat, SOLVERS.items(), strict=True):
        counts = [[recovered(solve, over, c) for over in OVERSAMPLING] for c in CONDITIONS]
        print(name, counts, flush=True)
        image = axes.imshow(np.array(counts), "Blues", vmin=0, vmax=SEEDS, origin="lower")
        axes.set_title(name)
        axes.set_xticks(range(len(OVERSAMPLING)), OVERSAMPLING)
        axes.set_yticks(range(len(CONDITIONS)), CONDITIONS)
    figure.supxlabel("entries for each degree of freedom")
    figure.supylabel("condition number")
    figure.colorbar(image, ax=panels, ticks=range(SEEDS + 1), label=f"draws recovered, of {SEEDS}")
    figure.savefig(sys.argv[1], dpi=90)


if __name__ == "__main__":
    main()
