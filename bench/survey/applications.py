"""Images, positions, signals and systems."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy import linalg, signal
from scipy.spatial import KDTree
from skimage import metrics, restoration

import rankfill as rf
from bench.survey import inputs
from bench.survey.match import Match


def inpaint(size, peers, share):
    image = inputs.photo(size)
    missing = inputs.generator().random(image.shape[:2]) < share
    rival = partial(restoration.inpaint_biharmonic, image, missing, channel_axis=-1)
    return Match(
        lambda: rf.inpaint(image, missing), {"biharmonic": rival}, lambda x: np.std(x - image)
    )


def compress(size, peers):
    image = inputs.photo(size)

    def plain():
        u, s, vt = np.linalg.svd(image.reshape(len(image), -1), full_matrices=False)
        return u[:, :10] * s[:10] @ vt[:10]

    return Match(lambda: rf.compress_image(image, 10).image, {"LAPACK": plain})


def psnr(size, peers):
    image = inputs.photo(size)
    other = image[::-1].copy()
    rival = partial(metrics.peak_signal_noise_ratio, image, other)
    return Match(lambda: rf.psnr(image, other), {"scikit-image": rival})


def localize(size, peers):
    """Against classical scaling of the shortest paths."""
    points = inputs.generator().random((max(25, size // 1000), 2))
    lengths, others = (part[:, 1:].ravel() for part in KDTree(points).query(points, 15))
    own = np.repeat(np.arange(len(points)), 14)
    graph = sp.csr_matrix((lengths, (own, others)))

    def plain():
        squares = sp.csgraph.shortest_path(graph, directed=False) ** 2
        squares -= squares.mean(axis=0)
        values, vectors = sp.linalg.eigsh((squares.mean(axis=1)[:, None] - squares) / 2, 2)
        return vectors * np.sqrt(values)

    def error(found):
        return np.std(np.linalg.norm(found[own] - found[others], axis=1) - lengths)

    return Match(lambda: rf.localize(graph).positions, {"SciPy, paths": plain}, error)


def signals(size, peers, name):
    rng, count = inputs.generator(), max(100, size // 300)
    u = rng.normal(size=count)
    y = signal.lfilter([0, 1, 0.4], [1, -1.3, 0.7], u) + 0.05 * rng.normal(size=count)
    if name == "identify_system":
        y[rng.random(count) < 0.2] = np.nan
        call = partial(rf.identify_system, u, y, 2)
    else:
        call = partial(rf.split_signal, y + 9 * np.sin(np.arange(count) / 3), 4)
    return Match(call, {"NumPy twins": partial(call, backend="numpy")})


def reduce_model(size, peers):
    a, b, c, _ = system = inputs.stable_system(size)

    def plain():
        pairs = (
            linalg.eigh(linalg.solve_continuous_lyapunov(*each))
            for each in ((a, -b @ b.T), (a.T, -c.T @ c))
        )
        reach, sight = (vectors * np.sqrt(np.abs(values)) for values, vectors in pairs)
        u, s, vt = np.linalg.svd(sight.T @ reach)
        left, right = sight @ u[:, :2] / s[:2] ** 0.5, reach @ vt[:2].T / s[:2] ** 0.5
        return left.T @ a @ right, left.T @ b, c @ right

    return Match(lambda: rf.reduce_model(system, 2), {"SciPy, Lyapunov": plain})


def system_rank(size, peers, call):
    """Against the rank of [B, AB, ...], which is wrong beyond about 20 states."""
    a, b, _, _ = system = inputs.stable_system(size)

    def plain():
        blocks = [b]
        for _ in a[1:]:
            blocks.append(a @ blocks[-1])
        return np.linalg.matrix_rank(np.hstack(blocks))

    return Match(lambda: call(system), {"NumPy, powers": plain}, lambda rank: len(a) - rank)


MATCHES = {
    "inpaint, 80% missing": partial(inpaint, share=0.8),
    "inpaint, 5% missing": partial(inpaint, share=0.05),
    "compress_image": compress,
    "psnr": psnr,
    "localize": localize,
    **{name: partial(signals, name=name) for name in ("identify_system", "split_signal")},
    "reduce_model": reduce_model,
    "controllability_rank": partial(system_rank, call=rf.controllability_rank),
    "observability_rank": partial(system_rank, call=rf.observability_rank),
}
