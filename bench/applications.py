"""Sensor positions and dynamic systems. Usage: python -m bench.applications [NAME ...]"""

import sys
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag, orthogonal_procrustes
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import rankfill as rf

DATA = Path("../shared/data")


def position_error(found: np.ndarray, truth: np.ndarray) -> float:
    found, truth = found - found.mean(axis=0), truth - truth.mean(axis=0)
    turned = found @ orthogonal_procrustes(found, truth)[0]
    return float(np.sqrt(np.mean(np.sum((turned - truth) ** 2, axis=1))))


def sensor_problem(seed: int, radius: float | None, noise: float = 0.0):
    """100 points in the unit square; without a radius, a random 30% of the pairs are measured."""
    rng = np.random.default_rng(seed)
    points = rng.random((100, 2))
    exact = cdist(points, points)
    known = rng.random(exact.shape) < 0.3 if radius is None else exact < radius
    measured = exact * (1 + noise * rng.standard_normal(exact.shape))
    return np.where(np.triu(known), measured, np.nan), points


def network(seed: int, count: int, noise: float = 0.0, dim: int = 2):
    """Edges to about 20 neighbours, and the points."""
    rng = np.random.default_rng(seed)
    points, ball = rng.random((count, dim)), np.pi if dim == 2 else 4.19
    first, second = (
        KDTree(points).query_pairs((20 / ball / count) ** (1 / dim), output_type="ndarray").T
    )
    lengths = np.linalg.norm(points[first] - points[second], axis=1)
    return (first, second, lengths * (1 + noise * rng.standard_normal(len(first)))), points


def system_problem(seed: int, missing: float, noise: float = 0.0, samples: int = 200):
    """Order 4, with two inputs and two outputs: the system, u, y with its gaps, and the clean y."""
    rng = np.random.default_rng(seed)
    turns = (
        r * np.array([[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]])
        for r, t in ((0.9, 0.4), (0.8, 1.3))
    )
    system = rf.System(
        block_diag(*turns), *(rng.standard_normal(s) for s in ((4, 2), (2, 4), (2, 2))), 1.0
    )
    u = rng.standard_normal((samples, 2))
    clean = system.simulate(u, rng.standard_normal(4))
    y = clean + noise * clean.std(axis=0) * rng.standard_normal(clean.shape)
    return system, u, np.where(rng.random(y.shape) < missing, np.nan, y), clean


def system_errors(found, system: rf.System, y: np.ndarray, clean: np.ndarray) -> list[float]:
    """On the missing samples, of the poles, and on a fresh input."""
    fresh, gaps = np.random.default_rng(99).standard_normal((200, 2)), np.isnan(y)
    pairs = (found.outputs[gaps], clean[gaps]), (found.simulate(fresh), system.simulate(fresh))
    filled, simulated = (np.linalg.norm(own - true) / np.linalg.norm(true) for own, true in pairs)
    return [filled, np.abs(found.poles[:, None] - system.poles).min(axis=0).max(), simulated]


def interpolated(y: np.ndarray) -> np.ndarray:
    times = np.arange(len(y))
    return np.column_stack([np.interp(times, times[~np.isnan(c)], c[~np.isnan(c)]) for c in y.T])


def measured(call):
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    tracemalloc.start()
    result, peak = call(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, f"{seconds:.2f} s, {peak / 1e6:.0f} MB of arrays"


def sensors() -> None:
    for radius, noise in ((None, 0), (0.3, 0), (0.3, 0.05)):
        problems, parts = [sensor_problem(seed, radius, noise) for seed in range(10)], []
        for method in ("completion", "paths", "stress"):
            errors = [
                position_error(rf.localize(d, method=method).positions, x) for d, x in problems
            ]
            parts.append(f"{method} {np.median(errors):.2g}")
        print(
            f"  radius {radius}, noise {noise}: median error by",
            ", ".join(parts),
            f"(worst {max(errors):.2g})",
        )


def many_sensors() -> None:
    for noise in (0, 0.05):
        edges, points = network(0, 20_000, noise)
        found, cost = measured(lambda edges=edges: rf.localize(edges))
        fixed = ~found.unfixed
        print(
            f"  noise {noise}: error {position_error(found.positions[fixed], points[fixed]):.2g}; "
            f"{cost}; {found}"
        )


def planetlab() -> None:
    """Both directions of 70% of the pairs are hidden."""
    times = np.loadtxt(DATA / "latency" / "PlanetLabData_1")
    draws = np.triu(np.random.default_rng(0).random(times.shape), 1)
    hidden, real = draws + draws.T > 0.3, times > 0
    table = np.where(hidden | ~real, np.nan, times)
    estimates = {
        "complete": lambda: rf.complete(table).to_dense(),
        "complete, of the logarithms": lambda: np.exp(rf.complete(np.log(table)).to_dense()),
    } | {
        f"localize, dim {dim}": lambda dim=dim: rf.localize(table, dim).distances
        for dim in (2, 3, 5)
    }
    for name, estimate in estimates.items():
        start, cells = time.perf_counter(), hidden & real
        errors = np.abs(estimate()[cells] / times[cells] - 1)
        print(
            f"  {name}: median relative error {np.median(errors):.3f}; {time.perf_counter() - start:.2f} s"
        )


def systems() -> None:
    for missing, noise in ((0.3, 0), (0.5, 0), (0.3, 0.05)):
        rows, orders = [], []
        for seed in range(10):
            system, u, y, clean = system_problem(seed, missing, noise)
            fits = rf.identify_system(u, y, 4), rf.identify_system(u, interpolated(y), 4)
            rows.append([system_errors(fit, system, y, clean) for fit in fits])
            orders.append(rf.identify_system(u, y).order)
        own, other = np.median(rows, axis=0)
        print(
            f"  {missing:.0%} missing, noise {noise}: samples {own[0]:.2g}, poles {own[1]:.2g}"
            f", fresh input {own[2]:.2g} ({other[2]:.2g} after interpolation); "
            f"order found {orders.count(4)} of 10"
        )


def long_record() -> None:
    system, u, y, clean = system_problem(0, 0.3, 0.05, 20_000)
    for order in (4, None):
        found, cost = measured(lambda order=order: rf.identify_system(u, y, order))
        print(
            f"  order {order}: fresh input {system_errors(found, system, y, clean)[2]:.2g}; "
            f"{cost}; {found}"
        )


def daisy() -> None:
    """Trained on the first 70%, with 30% of those outputs hidden; simulated on the rest."""
    for name, inputs in (("dryer", 1), ("CD_player_arm", 2)):
        u, y = np.hsplit(np.loadtxt(DATA / "daisy" / f"{name}.dat"), [inputs])
        split = len(u) * 7 // 10

        def error(
            record: np.ndarray, order: int | None, u=u, y=y, split=split
        ) -> tuple[float, int]:
            found = rf.identify_system(u[:split], record, order)
            gaps = found.simulate(u, found.x0)[split:] - y[split:]
            return np.linalg.norm(gaps) / np.linalg.norm(
                y[split:] - y[split:].mean(axis=0)
            ), found.order

        for order in (None, 4, 8):
            rows = []
            for seed in range(10):
                holed = y[:split].copy()
                holed[np.random.default_rng(seed).random(holed.shape) < 0.3] = np.nan
                rows.append([*error(holed, order), *error(interpolated(holed), order)])
            own, orders, other, _ = np.transpose(rows)
            print(
                f"  {name}, order {order or f'chosen ({np.median(orders):g})'}: "
                f"median error {np.median(own):.4f}; "
                f"after interpolation {np.median(other):.4f}; better in {np.sum(own < other)} of 10; "
                f"with nothing hidden {error(y[:split], order)[0]:.4f}"
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for each in (sensors, many_sensors, planetlab, systems, long_record, daisy):
        if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(each.__name__, flush=True)
            each()
