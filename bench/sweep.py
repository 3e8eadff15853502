"""`complete` on seeded problems of many kinds, beside each column's mean.

Usage: python -m bench.sweep [--problems 300] [--draws 20] [--save FILE] [--against FILE]

A problem fixes the columns' loadings and units. Each draw of it has new rows, noise and holes. A column's
ratio is its RMSE on the holes over that of its mean, both pooled over the draws. `--against` takes the
file that `--save` wrote under another version of rankfill.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rankfill as rf

SHAPES = [
    (10, 2),
    (12, 4),
    (20, 6),
    (40, 10),
    (60, 30),
    (150, 8),
    (200, 50),
    (600, 20),
    (2000, 300),
]
LIMIT = 1.3


class Score(NamedTuple):
    worst: float  # of the columns' ratios
    column: int
    typical: float  # the median of the variables' ratios


class Problem(NamedTuple):
    seed: int
    shape: tuple[int, int]  # cases by variables
    layout: (
        str  # "tall"; "wide", with more variables than cases; or "transposed": a variable is a row
    )
    density: float
    rank: int
    noise: float
    units: str  # "same", "mixed", or "one odd"
    rows: str  # "alike"; "sizes", which scale the signal and the noise; or positive "amounts"
    ties: str  # "none", five "levels", or "binary" in a third of the variables
    tails: str  # of the noise: "normal", "heavy", or 2% of "gross" errors
    holes: str  # "scattered", "block", or "informative": high values are seen more
    skew: str = "none"  # or every fourth variable is "skewed", or "zero-inflated" too

    @classmethod
    def numbered(cls, seed: int) -> Problem:
        rng = np.random.default_rng([0, seed])

        def pick(*options):
            return options[rng.integers(len(options))]

        layout, shape = pick("tall", "tall", "wide", "transposed"), SHAPES[seed % len(SHAPES)]
        return cls(
            seed,
            shape[::-1] if layout == "wide" else shape,
            layout,
            pick(0.15, 0.4, 0.7, 0.9),
            pick(1, 2, 3, 6),
            pick(0.05, 0.3, 1.0, 3.0),
            pick("same", "mixed", "one odd"),
            pick("alike", "alike", "sizes", "amounts"),
            pick("none", "none", "levels", "binary"),
            pick("normal", "normal", "heavy", "gross"),
            pick("scattered", "scattered", "block", "informative"),
            pick("none", "none", "skewed", "zero-inflated"),
        )

    def draw(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """All the measurements, as cases by variables, and which of them are holes."""
        fixed, rng = (
            np.random.default_rng([1, self.seed]),
            np.random.default_rng([2, self.seed, number]),
        )
        m, n = self.shape
        unrelated = np.arange(n) % 7 == 3  # such a variable has nothing to do with the others
        loadings = fixed.normal(size=(self.rank, n)) / self.rank**0.5
        noise = (
            rng.standard_t(3, (m, n)) / 3**0.5 if self.tails == "heavy" else rng.normal(size=(m, n))
        )
        table = rng.normal(size=(m, self.rank)) @ loadings + self.noise * noise
        table = table / np.hypot(1, self.noise) + 0.5 * fixed.normal(size=n)
        if self.ties == "levels":
            table = table.round().clip(-2, 2)
        elif self.ties == "binary":
            table[:, ::3] = table[:, ::3] > 0
        if self.rows == "sizes":
            table *= rng.lognormal(0, 1, (m, 1))
        elif self.rows == "amounts":
            table = np.exp(0.5 * table.clip(-4, 4)) * rng.lognormal(0, 1.5, (m, 1))
        table[:, unrelated] = rng.normal(size=(m, unrelated.sum()))
        if self.skew != "none":
            amounts = np.exp(table[:, 1::4].clip(max=4))
            table[:, 1::4] = amounts if self.skew == "skewed" else np.maximum(amounts - 1, 0)
        holes = self._holes(table, rng)
        # Fewer cells cannot show that a variable is in other units than the rest.
        order = np.argsort(holes + rng.random((m, n)), axis=0)
        np.put_along_axis(holes, order[: min(3, m - 1)], False, axis=0)
        if (
            self.tails == "gross"
        ):  # only known cells are spoilt, since no fit could foresee an error
            table += ~holes * (rng.random((m, n)) < 0.02) * rng.normal(0, 15, (m, n))
        scales, centres = 10 ** fixed.uniform(-3, 3, n), fixed.normal(0, 5, n)
        own = {"same": False, "mixed": True, "one odd": np.arange(n) == fixed.integers(n)}[
            self.units
        ]
        return np.where(own, scales * (table + centres), table), holes

    def _holes(self, table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        m, n = self.shape
        if self.holes == "block":  # a corner, which holds about half of the holes
            side = ((1 - self.density) / 2) ** 0.5
            corner = np.outer(rng.permutation(m) < side * m, rng.permutation(n) < side * n)
            return corner | (rng.random((m, n)) > self.density / (1 - side**2))
        order = rng.logistic(size=(m, n))
        if self.holes == "informative":
            order += 4 * table.argsort(axis=0).argsort(axis=0) / m
        return order < np.quantile(order, 1 - self.density)

    def score(self, draws: int, fill: Callable[[np.ndarray], np.ndarray]) -> Score:
        by_column, by_variable = 0, 0
        for number in range(draws):
            table, holes = self.draw(number)
            if self.layout == "transposed":
                filled = fill(np.where(holes, np.nan, table).T).T
                by_column += _squared_errors(table.T, holes.T, filled.T)
                has_values = ~holes.all(axis=1)  # a column of the data without any may stay empty
                table, holes, filled = table[has_values], holes[has_values], filled[has_values]
            else:
                filled = fill(np.where(holes, np.nan, table))
                by_column += _squared_errors(table, holes, filled)
            by_variable += _squared_errors(table, holes, filled)
        columns, variables = (
            np.sqrt(ours[means > 0] / means[means > 0]) for ours, means in (by_column, by_variable)
        )
        return Score(float(columns.max()), int(columns.argmax()), float(np.median(variables)))


def _squared_errors(table: np.ndarray, holes: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Summed over the holes of each column that has a mean: ours, and the mean's."""
    known = (~holes).sum(axis=0)
    means = table.sum(axis=0, where=~holes) / np.maximum(known, 1)
    scored = holes & (known > 0)
    filled = np.where(np.isnan(filled), np.inf, filled)  # a hole that stays is a failure
    return np.array([np.sum((each - table) ** 2, axis=0, where=scored) for each in (filled, means)])


def by_default(table: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=rf.DataWarning):
        return rf.complete(table, n_threads=1).fill()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("--problems", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first problem")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--save", type=Path)
    parser.add_argument("--against", type=Path)
    args = parser.parse_args()
    problems = [Problem.numbered(args.first + number) for number in range(args.problems)]
    with ProcessPoolExecutor() as pool:
        scores = list(pool.map(partial(Problem.score, draws=args.draws, fill=by_default), problems))
    worst, _, typical = np.transpose(scores)
    for number in np.flatnonzero(worst > LIMIT):
        print(f"{worst[number]:8.3g} in column {scores[number].column} of {problems[number]}")
    print(f"{np.sum(worst > LIMIT)} of {len(problems)} problems have a column above {LIMIT}")
    print(f"the worst column: {worst.max():.3g}; the median problem: {np.median(typical):.4f}")
    if args.save:
        args.save.write_text(json.dumps(typical.tolist()))
    if args.against:
        other = np.array(json.loads(args.against.read_text()))
        print(f"the other: {np.median(other):.4f}; ours over it: {np.median(typical / other):.4f}")


if __name__ == "__main__":
    main()
