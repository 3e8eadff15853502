"""The accuracy and speed of anchored transfer. Usage: python -m bench.transfer [NAME ...]"""

import sys
import warnings

import numpy as np

import rankfill as rf
from bench.timing import in_turn


def covariance_problem(rng: np.random.Generator, samples: int):
    """10 variables grow to 50, rank 3 to 4, and 3 spikes on the diagonal to 5."""
    old = np.pad(np.linalg.qr(rng.standard_normal((10, 3)))[0], ((0, 40), (0, 0)))
    basis = np.linalg.qr(np.column_stack([old, rng.standard_normal(50)]))[0]
    spikes = np.zeros(50)
    spikes[rng.choice(10, 3, replace=False)] = spikes[rng.choice(np.arange(10, 50), 2, False)] = 2
    small = (old * [10, 8, 6] @ old.T + np.diag(spikes + 1))[:10, :10]
    truth = basis * [10, 8, 6, 5] @ basis.T + np.diag(spikes)
    source = rng.multivariate_normal(np.zeros(10), small, 500)
    return source, rng.multivariate_normal(np.zeros(50), truth + np.eye(50), samples), truth, basis


def covariances() -> None:
    print("  |L + S - truth| (distance of the subspaces), means of 50: +- is the standard error")
    for samples in (30, 50, 100, 200, 300):
        rows = []
        for seed in range(50):
            source, X, truth, basis = covariance_problem(np.random.default_rng(seed), samples)
            fits = (
                rf.transfer_pca(
                    X, source, extra_rank=1, edits=2, source_rank=3, source_edits=3, tol=1e-4
                ),
                rf.transfer_pca(X, extra_rank=4, edits=5, tol=1e-4),
                rf.transfer_pca(X, source, tol=1e-4),
            )
            row = []
            for fit in fits:
                gap = fit.components.T @ fit.components - basis @ basis.T
                row += [np.linalg.norm(fit.to_dense() - truth), np.linalg.norm(gap) / 2**0.5]
            rows.append([*row, np.linalg.norm(np.cov(X.T) - np.eye(50) - truth), np.nan])
        report(samples, ("transfer", "no transfer", "validated", "sample covariance"), rows)


def chain_problem(rng: np.random.Generator, steps: int):
    """30 states grow to 40, rank 3 to 4, and 3 sticky states to 5."""

    def frequencies(mixtures: np.ndarray, sticky: np.ndarray) -> np.ndarray:
        rank = mixtures.shape[1]
        hidden = (0.6 * np.eye(rank) + 0.4 * np.roll(np.eye(rank), 1, axis=1)) / rank
        result = (1 - 0.01 * len(sticky)) * mixtures @ hidden @ mixtures.T
        result[sticky, sticky] += 0.01
        return result

    def counts(pairs: np.ndarray, length: int) -> np.ndarray:
        ladders = (pairs / pairs.sum(axis=1, keepdims=True)).cumsum(axis=1)
        result, state = np.zeros(pairs.shape), rng.choice(len(pairs), p=pairs.sum(axis=1))
        for draw in rng.random(length):
            result[state, state := min(ladders[state].searchsorted(draw), len(pairs) - 1)] += 1
        return result

    old, sticky = rng.dirichlet(np.ones(30), 3).T, rng.choice(30, 3, replace=False)
    new = np.column_stack([np.pad(old, ((0, 10), (0, 0))), rng.dirichlet(np.ones(40))])
    truth = frequencies(new, np.append(sticky, rng.choice(np.arange(30, 40), 2, replace=False)))
    return counts(frequencies(old, sticky), 100_000), counts(truth, steps), truth


def chains() -> None:
    print("  error of the frequencies (total variation of the rows), means of 30")
    for steps in (500, 2000, 10_000, 100_000):
        rows = []
        for seed in range(30):
            source, seen, truth = chain_problem(np.random.default_rng(seed), steps)
            budgets = {"extra_rank": 1, "edits": 2, "source_rank": 3, "source_edits": 3}
            shared = {"counts": seen, "tol": 1e-4}
            fits = (
                rf.estimate_transitions(source_counts=source, refine=False, **budgets, **shared),
                rf.estimate_transitions(source_counts=source, **budgets, **shared),
                rf.estimate_transitions(extra_rank=4, edits=5, refine=False, **shared),
                rf.estimate_transitions(source_counts=source, **shared),
            )
            raw = np.where(seen.any(axis=1, keepdims=True), seen, 1)
            estimates = [(fit.decomposition.to_dense(), fit.matrix) for fit in fits]
            estimates.append((seen / steps, raw / raw.sum(axis=1, keepdims=True)))
            mass, row = truth.sum(axis=1, keepdims=True), []
            for pairs, matrix in estimates:
                error = np.linalg.norm(pairs - truth) / np.linalg.norm(truth)
                row += [error, np.abs(mass * matrix - truth).sum() / 2]
            rows.append(row)
        report(steps, ("transfer", "refined", "no transfer", "validated", "raw counts"), rows)


def report(size: int, names: tuple[str, ...], rows: list) -> None:
    means, errors = np.mean(rows, axis=0), np.std(rows, axis=0) / len(rows) ** 0.5
    parts = (
        f"{name} {means[2 * i]:.3f} +- {errors[2 * i]:.3f} ({means[2 * i + 1]:.3f})".replace(
            " (nan)", ""
        )
        for i, name in enumerate(names)
    )
    print(f"  {size:>7,}:", "; ".join(parts), flush=True)


def speed() -> None:
    """5,000 x 5,000, with 20 anchors, 2 new directions and 100 new spikes."""
    rng, n = np.random.default_rng(0), 5000
    u, v = np.linalg.qr(rng.standard_normal((2, n, 22)))[0]
    clean = (u * np.linspace(1000, 300, 22)) @ v.T + rng.standard_normal((n, n))
    spiked = clean.copy()
    spiked.flat[rng.choice(n * n, 100, replace=False)] += 30
    source = rf.LowRank(u[:, :20], np.ones(20), v[:, :20].T)
    fit = rf.anchored_decomposition
    calls = {
        "transfer, 100 edits": lambda: fit(spiked, source, extra_rank=2, edits=100),
        "from nothing, 100 edits": lambda: fit(spiked, extra_rank=22, edits=100),
        "transfer, no edits": lambda: fit(clean, source, extra_rank=2, edits=0),
        "from nothing, no edits": lambda: fit(clean, extra_rank=22, edits=0),
        "svd to the same tolerance": lambda: rf.svd(clean, 22, tol=1e-12),
    }
    for name, seconds in in_turn(calls, 5).items():
        print(f"  {name}: {seconds:.3f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for each in (covariances, chains, speed):
        if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(each.__name__)
            each()
