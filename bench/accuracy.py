"""Accuracy on cases too slow for the tests. Usage: python -m bench.accuracy [NAME ...]"""

import sys
import time
import warnings

import numpy as np

import rankfill as rf
from bench.images import photo


def error(estimate: np.ndarray, truth: np.ndarray) -> float:
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))


def holed(truth: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(truth.shape) < share, truth, np.nan)


def few_entries(side: int, rank: int, oversampling: float, condition: float, seed: int):
    """A random pattern with so many entries a degree of freedom, and `rank` in every line."""
    rng = np.random.default_rng(seed)
    left, right = np.linalg.qr(rng.standard_normal((2, side, rank)))[0]
    truth = left * np.geomspace(1, 1 / condition, rank) @ right.T
    known = np.zeros(truth.shape, bool)
    for lines in (known, known.T):
        for line in lines:
            lacking = max(0, rank - line.sum())
            line[rng.choice(np.flatnonzero(~line), lacking, replace=False)] = True
    more = round(oversampling * rank * (2 * side - rank)) - known.sum()
    known.flat[rng.choice(np.flatnonzero(~known), more, replace=False)] = True
    return np.where(known, truth, np.nan), truth


def gauss_newton() -> None:
    for condition in (10, 1000):
        errors, start = [], time.perf_counter()
        for seed in range(5):
            table, truth = few_entries(1000, 5, 2, condition, seed)
            errors.append(error(rf.gauss_newton(table, 5).to_dense(), truth))
        seconds = (time.perf_counter() - start) / 5
        listed = " ".join(f"{each:.0e}" for each in errors)
        print(
            f"  1,000 x 1,000, rank 5, condition {condition}: errors {listed}; {seconds:.1f} s each"
        )


def wlmf_uniform() -> None:
    """600 x 600 of rank 30, with factors uniform on [0, 1]."""
    rng = np.random.default_rng(0)
    truth = rng.random((600, 30)) @ rng.random((30, 600))
    fit = rf.wlmf(holed(truth, 0.05, rng), 35)
    print(f"  5% observed, which cannot determine it: error {error(fit.to_dense(), truth):.3f}")
    table, fit = holed(truth, 0.25, rng), None
    print(
        f"  25% observed, theta 0.5: {error(rf.wlmf(table, 35, theta=0.5).to_dense(), truth):.3f}"
    )
    for theta in (1e-2, 1e-3, 1e-5):
        fit = rf.wlmf(table, 35, theta=theta, init=fit, max_iter=500, tol=0)
    print(f"  25% observed, theta down to 1e-5: {error(fit.to_dense(), truth):.0e}")


def wlmf_images() -> None:
    """PSNR with 15% of the pixels, channel by channel. It needs scikit-image."""

    def centred(solve):
        return lambda table: solve(table - np.nanmean(table)).fill() + np.nanmean(table)

    methods = {
        "soft_impute": centred(rf.soft_impute),
        "als": centred(lambda table: rf.als(table, 20)),
        "wlmf, theta 0.5": lambda table: rf.wlmf(table, 20, theta=0.5).fill(),
        "wlmf": lambda table: rf.wlmf(table, 20).fill(),
        "lrmf": lambda table: rf.wlmf(table, 20, model="lrmf").fill(),
        "wnnm": lambda table: rf.wlmf(table, 20, model="wnnm").fill(),
        "c 1.4, w0 0.3": lambda table: rf.wlmf(table, 20, c=1.4, w0=0.3).fill(),
        "3 factors, c 1.2": lambda table: rf.wlmf(table, 20, n_factors=3, c=1.2).fill(),
    }
    images = [photo(name) for name in ("astronaut", "coffee", "chelsea")]
    known = np.random.default_rng(0).random((300, 300)) < 0.15
    for label, fill in methods.items():
        decibels = []
        for image in images:
            filled = np.dstack(
                [fill(np.where(known, channel, np.nan)) for channel in image.transpose(2, 0, 1)]
            )
            decibels.append(-10 * np.log10(np.mean((filled.clip(0, 1) - image) ** 2)))
        print(f"  {label:18}" + "".join(f"{each:7.2f}" for each in decibels))


def subspaces() -> None:
    """30 x 600, from ten subspaces of dimension 3."""
    for share in (0.5, 0.4):
        exact = 0
        for seed in range(10):
            rng = np.random.default_rng(seed)
            truth = np.hstack(rng.standard_normal((10, 30, 3)) @ rng.standard_normal((10, 3, 60)))
            exact += (
                error(rf.complete_subspaces(holed(truth, share, rng), 10, 3).fill(), truth) < 1e-6
            )
        print(f"  {share:.0%} observed: {exact} of 10 exact")


CASES = {case.__name__: case for case in (gauss_newton, wlmf_uniform, wlmf_images, subspaces)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or CASES:
        print(name, flush=True)
        try:
            CASES[name]()
        except ImportError as missing:
            print(f"  missing: {missing.name}")
