"""Planted problems, and the measures that tests take of their solutions."""

import numpy as np
import pandas as pd

import rankfill as rf


def planted(shape, rank, observed=0.5, noise=0.0, seed=0, condition=None):
    """A table with NaN holes, and its truth."""
    rng = np.random.default_rng(seed)
    left, right = (rng.standard_normal((size, rank)) for size in shape)
    if condition is not None:
        left = np.linalg.qr(left)[0] * np.geomspace(1, 1 / condition, rank)
        right = np.linalg.qr(right)[0] * np.sqrt(np.prod(shape))
    truth = left @ right.T
    table = truth + noise * rng.standard_normal(shape)
    return np.where(rng.random(shape) < observed, table, np.nan), truth


def ratings(users=150, films=100, seed=0):
    """Whole stars, one a line, with text users and far-apart integer films."""
    rng = np.random.default_rng(seed)
    taste = rng.normal(size=(users, 2)) @ rng.normal(size=(2, films)) * 0.6
    stars = 3.3 + taste + rng.normal(0, 0.4, (users, 1)) + rng.normal(0, 0.4, films)
    stars = np.clip(np.round(stars + rng.normal(0, 0.4, stars.shape)), 1, 5)
    i, j = np.nonzero(rng.random(stars.shape) < 0.18)
    frame = pd.DataFrame(
        {"user": [f"u{k:03}" for k in i], "film": 7 + 1000 * j, "stars": stars[i, j]}
    )
    return frame.sample(frac=1, random_state=seed, ignore_index=True)


def from_ratings(frame):
    return rf.Observations.from_frame(frame, row="user", col="film", value="stars")


def error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


def nuclear_objective(x, table, lam, weights=1.0):
    return 0.5 * np.nansum(weights * (x - table) ** 2) + lam * np.linalg.norm(x, "nuc")


def sampled(side, rank, count, noise=0.0, seed=0):
    """So many random entries of a square matrix, and its truth."""
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((side, rank)) @ rng.standard_normal((rank, side))
    rows, cols = np.divmod(rng.choice(side**2, count, replace=False), side)
    values = truth[rows, cols] + noise * rng.standard_normal(count)
    return rf.Observations(rows, cols, values, truth.shape), truth


def corrupted(shape, rank, share=0.05, seed=0):
    """A low-rank matrix with gross errors in a share of its cells, its truth, and the errors."""
    rng, truth = np.random.default_rng(seed + 1), planted(shape, rank, seed=seed)[1]
    errors = (rng.random(shape) < share) * rng.uniform(1, 10, shape) * rng.choice([-1, 1], shape)
    return truth + errors, truth, errors


def with_spectrum(values, shape, seed=0):
    rng = np.random.default_rng(seed)
    u, v = (np.linalg.qr(rng.normal(size=(size, len(values))))[0] for size in shape)
    return (u * values) @ v.T


def rms(x):
    return float(np.sqrt(np.mean(np.square(x))))


def hidden(truth, share, rng):
    """The table with about this share of its cells hidden, and which they are."""
    holes = rng.random(truth.shape) < share
    return np.where(holes, np.nan, truth), holes


def scores(users, items, seed=0):
    """Scores out of 100 with a noise of 10, of which the later items have very few; and their truth."""
    rng = np.random.default_rng(seed)
    truth = 60 + rng.normal(0, 12, (users, 1)) + rng.normal(0, 8, items)
    truth += 5 * planted((users, items), 4, seed=seed + 1)[1]
    known = rng.random(truth.shape) < np.minimum(0.6, 8 / np.arange(1, items + 1) ** 1.3)
    return np.where(known, rng.normal(truth, 10).clip(0, 100), np.nan), truth


def households(count=400, seed=0, share=0.2):
    """A frame with a column of each kind, with holes; and the same without them."""
    rng = np.random.default_rng(seed)
    region = rng.integers(4, size=count)
    age, wealth = rng.uniform(20, 80, count), rng.normal(0.7 * region, 0.4)
    income = np.exp(9.8 + 0.9 * wealth - ((age - 50) / 30) ** 2 + rng.normal(0, 0.15, count))
    truth = pd.DataFrame(
        {
            "region": pd.Categorical.from_codes(region, ["west", "north", "east", "south"]),
            "age": age,
            "balance": 500 * wealth + rng.normal(-500, 150, count),
            "income": income,
            "savings": np.maximum(income - 35_000 + rng.normal(0, 4000, count), 0) ** 1.2,
            "visits": pd.array(rng.poisson(np.exp((age - 60) / 12)), "Int16"),
            "rating": pd.array(5 * np.rint(wealth + rng.normal(1, 0.3, count)).clip(1, 4), "UInt8"),
            "retired": pd.array(age + rng.normal(0, 2, count) > 62, "boolean"),
            "tenure": np.where(wealth + rng.normal(0, 0.3, count) > 1, "owns", "rents"),
        }
    )
    return truth.mask(rng.random(truth.shape) < share), truth
