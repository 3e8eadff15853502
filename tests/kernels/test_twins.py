"""Each native kernel gives its twin's answer, and the same bits on any number of threads."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from extensions import arrays_in, compare, on_each_instruction_set
from rankfill import kernels
from rankfill.kernels.rows.posterior import pack
from rankfill.observations.subsets import select_rows

RANKS = [0, 1, 7, 16, 33, 70]
each_isa = pytest.mark.usefixtures("isa")  # for a test that does not go through `compare`


def precision(dtype, factor=100):
    return factor * np.finfo(dtype).eps


@pytest.fixture(params=[False, True], ids=["plain", "weighted"])
def csr(request, rng, dtype):
    """Rows of every length from 0 to 39, and one that is longer than a chunk."""
    lengths = [*range(40), 1300, 0]
    rows = np.repeat(np.arange(len(lengths)), lengths).astype(np.int32)
    cols = np.concatenate([rng.choice(1400, n, replace=False) for n in lengths]).astype(np.int32)
    weights = rng.uniform(0, 2, len(rows)) if request.param else None
    values = rng.normal(5, 2, len(rows)).astype(dtype)
    built, _ = kernels.build_csr(rows, cols, values, weights, (len(lengths), 1400))
    return built._replace(shift=5.0, scale=2.0)


def factors(rng, csr, rank, dtype):
    return [
        (rng.normal(size=(size, rank)) / (rank + 1) ** 0.25).astype(dtype) for size in csr.shape
    ]


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 1), 3),
        ((5, 9), 0),
        ((300, 70_000), 200_000),
        ((200_000, 3), 150_000),
        ((2, 2**31 - 1), 500),
    ],
)
def test_build_csr_and_transpose(rng, dtype, shape, size):
    rows, cols = (rng.integers(0, side, size).astype(np.int32) for side in shape)
    triplets = rows, cols, rng.normal(size=size).astype(dtype), rng.random(size), shape
    compare(kernels.build_csr, *triplets)
    if shape[1] < 10**6:
        csr = kernels.build_csr(*triplets)[0]._replace(shift=1.0, scale=0.5)
        compare(kernels.transpose, csr, np.dtype(np.float32))


def test_csr_of_cells(rng, dtype):
    cells = np.asfortranarray(rng.normal(size=(900, 90)).astype(dtype))
    known = rng.random(cells.shape) < np.linspace(0, 1, 900)[:, None]
    compare(kernels.csr_of_cells, cells, known, None)
    compare(kernels.csr_of_cells, cells, known, np.abs(cells))


def test_summaries(rng, csr, dtype):
    values = rng.normal(1e3, 1, 200_000).astype(dtype)
    compare(kernels.summarize, values, rng.random(len(values)), rtol=1e-12)
    compare(kernels.summarize_rows, csr, rtol=1e-12)


@pytest.mark.parametrize("rank", RANKS)
def test_sampled_products(rng, csr, dtype, rank):
    left, right = factors(rng, csr, rank, dtype)
    a, b = (rng.normal(size=size).astype(dtype) for size in csr.shape)
    out, rtol = np.zeros(len(csr.columns), dtype), precision(dtype)
    compare(kernels.residuals, csr, left, right, a, b, out, rtol=rtol)
    compare(kernels.residuals, csr, left, right, rtol=rtol)
    compare(kernels.predict, csr.rows(), csr.columns, left, right, rtol=rtol)
    compare(kernels.sparse_product, csr, right, rtol=rtol)
    compare(kernels.sparse_product, csr, right, True, rtol=rtol)


@pytest.mark.parametrize("rank", RANKS)
def test_products_of_rows_with_a_few_entries(rng, dtype, rank):
    """Bands that are empty, that just fit a chunk, and that just do not, among ordinary ones."""
    lengths = rng.poisson(1.5, 30_001)
    lengths[128:256], lengths[256:512], lengths[500], lengths[9000] = 0, 8, 9, 1100
    lengths[8800:9200:7] = 20
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    cols = np.concatenate([rng.choice(70_000, n, replace=False) for n in lengths]).astype(np.int32)
    values, weights = rng.normal(size=(2, len(rows))).astype(dtype)
    csr, _ = kernels.build_csr(rows, cols, values, weights**2, (len(lengths), 70_000))
    right = rng.normal(size=(70_000, rank)).astype(dtype)
    for pattern in (False, True):
        compare(kernels.sparse_product, csr, right, pattern, rtol=precision(dtype))
    later = select_rows(csr, np.arange(77, len(lengths)))
    products = on_each_instruction_set(
        lambda: [kernels.sparse_product(each, right) for each in (csr, later)]
    )
    for whole, part in products.values():
        assert_array_equal(part, whole[77:])


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (5, 0, 3), (3000, 40, 33), (20, 30_000, 5), (700, 900, 70)]
)
@pytest.mark.parametrize("order", "CF")
def test_dense_products(rng, dtype, shape, order):
    m, depth, n = shape
    a = np.asarray(rng.normal(size=(m, depth)), dtype, order=order)
    b = rng.normal(size=(depth, n)).astype(dtype)
    compare(kernels.multiply, a, b, rtol=precision(dtype))
    compare(kernels.inner, a.T, b, rng.random(depth), rtol=precision(dtype))
    compare(kernels.convert, a, np.dtype(np.float32), rng.random(depth), rtol=precision(np.float32))


def test_orthonormalize(rng, dtype):
    a = rng.normal(size=(5000, 20)) * np.geomspace(1, 1e-6, 20)
    compare(kernels.orthonormalize, a, dtype, rtol=precision(dtype))


@each_isa
def test_equal_columns_are_made_orthonormal(dtype):
    q = kernels.orthonormalize(np.ones((30, 30)), dtype)
    assert_allclose(q.T @ q, np.eye(30), atol=precision(dtype))


@pytest.mark.parametrize("rank", RANKS)
@pytest.mark.parametrize("steps", [0, 1, 3])
@pytest.mark.parametrize("biased", [False, True])
def test_solve_rows(rng, csr, dtype, rank, steps, biased):
    if rank + biased == 0:
        rank = 2
    left, right = factors(rng, csr, rank, dtype)
    biases = [rng.normal(size=size).astype(dtype) if biased else None for size in csr.shape]
    ridge = rng.uniform(1, 3, len(left))
    compare(
        kernels.solve_rows,
        csr,
        left,
        right,
        ridge,
        *biases,
        steps,
        1.3,
        rtol=precision(dtype, 1e4) + 1e-7 * (steps > 0),
    )


@each_isa
def test_entries_past_2_to_the_31(rng, csr, dtype, tmp_path):
    """The same rows, placed that far into files whose empty parts take no room."""
    skip = 2**31 + 3

    def placed(name, array):
        far = np.memmap(tmp_path / name, array.dtype, "w+", shape=skip + len(array))
        far[skip:] = array
        return far

    parts = {name: getattr(csr, name) for name in ("columns", "values", "weights")}
    far = csr._replace(
        offsets=csr.offsets + skip,
        **{name: placed(name, part) for name, part in parts.items() if part is not None},
    )

    def passes(entries, out):
        left, right = factors(np.random.default_rng(0), entries, 7, dtype)
        (m, n), ones = entries.shape, np.ones_like(right)
        found = [kernels.residuals(entries, left, right, out=out), out[-len(csr.columns) :]]
        found += [kernels.sparse_product(entries, right), kernels.summarize_rows(entries)]
        found += [kernels.solve_rows(entries, left, right, np.ones(m), steps=s) for s in (0, 2)]
        found += kernels.infer_rows(
            entries, left, np.ones(m), np.ones(7), None, right, ones, np.ones(n, dtype), 2
        )
        splits = kernels.split_rows(entries, np.array([0, n]))
        sides = (
            kernels.SgdSide(
                f, np.zeros(len(f), dtype), np.full(len(f), 0.01), np.ones(len(f)), np.ones(8)
            )
            for f in (left, right)
        )
        kernels.sgd_epoch(entries, np.array([0, m]), splits, np.array([0]), *sides)
        return arrays_in([*found, left, right])

    near = passes(csr, np.empty_like(csr.values))
    for got, expected in zip(passes(far, placed("out", csr.values)), near, strict=True):
        assert_allclose(got, expected, rtol=1e-12)


def test_singular_rows_get_the_shortest_solution(rng, csr):
    left, right = factors(rng, csr, 10, np.float64)
    compare(kernels.solve_rows, csr, 0 * left, right, np.zeros(len(left)), rtol=1e-7)


@pytest.mark.parametrize("rank", [0, 1, 7, 16, 33])
@pytest.mark.parametrize("steps", [0, 2])
def test_infer_rows(rng, csr, dtype, rank, steps):
    (m, n), size = csr.shape, rank + 1
    means, other = factors(rng, csr, size, dtype)
    roots = rng.normal(size=(n, size, size)) * 0.1
    covariances = (roots**2).sum(axis=2) if steps else pack(roots @ roots.transpose(0, 2, 1))
    compare(
        kernels.infer_rows,
        csr,
        means,
        rng.uniform(1, 2, m),
        rng.uniform(1, 9, size),
        rng.normal(size=(m, size)).astype(dtype),
        other,
        covariances.astype(dtype),
        rng.uniform(0.5, 2, n).astype(dtype),
        steps,
        1.2,
        rtol=precision(dtype, 1e4) + 1e-7 * (steps > 0),
    )


@pytest.mark.parametrize("n", [0, 1, 10, 1400])
def test_top_n(rng, csr, dtype, n):
    """Small integers give many ties."""
    left, right = (rng.integers(-3, 4, (size, 5)).astype(dtype) for size in csr.shape)
    compare(kernels.top_n, left, right, csr.offsets, csr.columns, n)


@each_isa
def test_positions_out_of_range_are_refused():
    one, bad, ones = np.zeros(1, np.int32), np.full(1, 2, np.int32), np.ones((2, 1))
    for rows, cols in ((one, bad), (bad, one), (-bad, one)):
        with pytest.raises(IndexError):
            kernels.build_csr(rows, cols, np.ones(1), None, (2, 2))
        with pytest.raises(IndexError):
            kernels.predict(rows, cols, ones, ones)


@pytest.mark.parametrize("rank", RANKS)
@pytest.mark.parametrize("centred", [False, True])
def test_sgd_epoch(rng, csr, dtype, rank, centred):
    edges = np.array([0, 300, 300, 1400])
    compare(kernels.split_rows, csr, edges)
    sides = [
        kernels.SgdSide(
            x,
            rng.normal(size=len(x)).astype(dtype),
            rng.uniform(0, 0.2, len(x)),
            rng.random(len(x)),
            rng.random(rank + 1),
        )
        for x in factors(rng, csr, rank, dtype)
    ]
    sides[0].steps[40] = 1e-3  # the long row
    centres = factors(rng, csr, rank, dtype)[0] if centred else None
    grid = np.array([0, 25, 41, 42]), kernels.split_rows(csr, edges), np.array([1, 0, 2])
    compare(kernels.sgd_epoch, csr, *grid, *sides, centres, rtol=precision(dtype, 1e3))


@pytest.mark.parametrize("rank", [1, 5])
def test_reduced_hessian(rng, csr, rank):
    by_col, inverses = kernels.transpose(csr, np.float64)[0], rng.normal(size=(1400, rank, rank))
    inverses = (inverses + inverses.transpose(0, 2, 1)).reshape(1400, -1)
    compare(
        kernels.reduced_hessian,
        csr,
        by_col,
        *factors(rng, csr, rank, float),
        inverses,
        rtol=1e-12,
    )


@pytest.mark.parametrize("shape", [(1, 1), (5000, 7), (300, 200), (40, 500)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_moments_and_scatter(rng, dtype, shape, order):
    a = (rng.standard_normal(shape) + 100).astype(dtype, order=order)
    compare(kernels.column_moments, a, rtol=1e-12)
    centres = 100 + rng.standard_normal((3, shape[1]))
    compare(kernels.scatter, a, centres, rtol=1e-12)
    compare(kernels.scatter, a, centres, rng.integers(3, size=len(a), dtype=np.int32), rtol=1e-12)


@pytest.mark.parametrize("shape", [(1, 1), (50, 37), (90, 1100), (700, 130)])
@pytest.mark.parametrize("rank", [0, 5])
def test_passes_over_cells(rng, dtype, shape, rank):
    """Small whole numbers keep every residual exact, so no cell is near a limit, and many tie."""
    (m, n), holes = shape, rng.random(shape) < 0.2
    whole, left, right, dual, target = (
        rng.integers(-4, 5, size).astype(dtype)
        for size in (shape, (m, rank), (n, rank), shape, shape)
    )
    holed, dual[holes], rtol = np.where(holes, np.nan, whole), 0, precision(dtype)
    limits = [rng.integers(0, 9, size).astype(dtype) for size in shape]
    for slack in (0.0, 0.3):
        compare(kernels.pursuit_step, holed, left, right, dual, target, 2.5, slack, 0.6, rtol=rtol)
    kept = np.ones(shape, np.float32)
    compare(kernels.trim_residuals, holed, left, right, *limits, 0.25, kept, rtol=rtol)
    compare(kernels.large_residuals, holed, left, right, *limits)
    for count in (0, 7, m * n // 3, m * n):
        compare(kernels.largest_residuals, whole, left, right, count, count % 2 == 1, rtol=rtol)
    less = kernels.large_residuals(holed, left, right, *limits)
    compare(
        kernels.largest_residuals,
        whole,
        left,
        right,
        7,
        False,
        less._replace(values=less.values / 2),
        rtol=rtol,
    )


@pytest.mark.parametrize(("shape", "size"), [((3, 3, 1), 3), ((40, 75, 3), 9), ((20, 21, 4), 4)])
def test_patch_groups(rng, shape, size):
    image, (height, width, _) = rng.integers(16, size=shape).astype(np.float32), shape
    corners = rng.integers(height - size + 1, size=150) * width + rng.integers(
        width - size + 1, size=150
    )
    arguments = image, corners.astype(np.int32), size, 20, min(33, (height - size + 1) ** 2)
    compare(kernels.match_patches, *arguments)
    compare(
        kernels.shrink_patches, image, kernels.match_patches(*arguments), size, 900.0, rtol=1e-4
    )


@pytest.mark.parametrize(("shape", "kinds"), [((1, 1), 1), ((9000, 1), 3000), ((9000, 3), 12)])
def test_encode_keys(rng, shape, kinds):
    compare(kernels.encode_keys, rng.integers(kinds, size=shape, dtype=np.uint64) << np.uint64(50))


@pytest.mark.parametrize(
    "text", [b"", b"0", b"07", b"7,0.05\n10,0", b"1,-0.5", b"1,-0", b"+1", b'"007"', b"0,1\n00,2"]
)
def test_has_padded_number(text):
    for decimal in b".,":
        compare(kernels.has_padded_number, np.frombuffer(text, np.uint8), decimal)


def test_drawing_and_selecting(rng, csr):
    sides = [(rng.integers(2**64, size=n, dtype="u8"), rng.random(n, "f")) for n in csr.shape]
    compare(kernels.draw_entries, csr, *sides[0], *sides[1])
    compare(kernels.select_entries, csr, rng.random(len(csr.columns)) < 0.4)


def test_moving_values(rng, csr, dtype):
    for axis, size in enumerate(csr.shape):
        units = rng.normal(size=size), rng.uniform(1, 2, size)
        compare(kernels.standardize, csr, *units, bool(axis), rtol=precision(dtype))
    other, out = csr._replace(scale=-3.0), np.zeros_like(csr.values)
    compare(kernels.combine_values, csr, other, 0.7, out, rtol=precision(dtype))
    compare(kernels.place_entries, csr, np.zeros(csr.shape, dtype))


def test_fingerprint(csr):
    compare(lambda: np.uint64(kernels.fingerprint(csr._replace(shift=0.0, scale=1.0), False)))


@each_isa
def test_a_fingerprint_tells_entries_apart_in_either_order(csr, dtype, backend):
    csr = csr._replace(shift=0.0, scale=1.0)
    with kernels.use(backend):
        other = kernels.fingerprint(kernels.transpose(csr, dtype)[0], True)
        assert kernels.fingerprint(csr, False) == other
        assert kernels.fingerprint(csr._replace(values=csr.values[::-1].copy()), False) != other
        for columns in (csr.columns[::-1].copy(), csr.columns - 9, csr.columns + 9):
            with pytest.raises(ValueError, match="out of order"):
                kernels.fingerprint(csr._replace(columns=columns), False)


@pytest.mark.parametrize(("m", "n", "rank"), [(0, 3, 2), (5, 0, 1), (900, 7, 0), (50, 1100, 33)])
def test_cell_by_cell(rng, dtype, m, n, rank):
    left, right = (rng.normal(size=(side, rank)).astype(dtype) for side in (m, n))
    for out in (np.float32, np.float64):
        compare(kernels.expand, left, right, np.dtype(out), rtol=precision(np.float32))
    a, b = rng.normal(size=(2, m, n)).astype(dtype)
    for other in (a, a[:, ::-1], np.ones((1, n), dtype), np.ones((m, 1), dtype)):
        compare(kernels.add_product, other, b, other, 0.5, rtol=precision(dtype))


@pytest.mark.parametrize("size", [1, 2, 18])
def test_predictive_variances_and_baselines(rng, dtype, size):
    i, j = (rng.integers(0, side, 5000, np.int32) for side in (30, 20))
    left, right = (rng.normal(size=(side, size)).astype(dtype) for side in (30, 20))
    compare(kernels.predictive_variances, left**2, i, right, j, False, rtol=1e-12)
    compare(
        kernels.predictive_variances,
        pack(left[:, None] * left[:, :, None]),
        i,
        right,
        j,
        True,
        rtol=1e-12,
    )
    biases = 3.5, rng.normal(size=30), rng.normal(size=20)
    compare(kernels.predict, i - 1, j - 1, left, right, *biases, rtol=precision(dtype))


def test_a_row_that_threads_share(rng, dtype):
    """It is worked on in pieces, and so gives the same bits in any company."""
    rows = np.repeat(np.arange(3, dtype=np.int32), [5, 40_000, 17_000])
    cols = np.concatenate([np.arange(n, dtype=np.int32) for n in (5, 40_000, 17_000)])
    values, weights = rng.random((2, len(rows))).astype(dtype)
    csr, _ = kernels.build_csr(rows, cols, values, weights, (3, 40_000))
    (left, right), rtol = factors(rng, csr, 7, dtype), precision(dtype, 2000)
    compare(kernels.residuals, csr, left, right, None, None, np.empty_like(values), rtol=rtol)
    compare(kernels.sparse_product, csr, right, rtol=rtol)
    compare(kernels.summarize_rows, csr, rtol=rtol)
    priors = np.ones(3), np.ones(7), None
    for steps, width in ((0, 28), (2, 7)):
        compare(kernels.solve_rows, csr, left, right, np.ones(3), None, None, steps, rtol=rtol)
        predictive_variances = np.zeros((40_000, width), dtype), np.ones(40_000, dtype)
        compare(
            kernels.infer_rows, csr, left, *priors, right, *predictive_variances, steps, rtol=rtol
        )


@pytest.mark.parametrize(("count", "size"), [(0, 3), (1, 1), (9001, 7), (21, 30)])
def test_draws(rng, dtype, count, size):
    z, roots = rng.normal(size=(count, size)), rng.normal(size=(count, size, 2 * size))
    compare(kernels.add_normals, z, rng.random(count), rng.random(size), 2**63 - 1, rtol=1e-4)
    compare(kernels.correlate, pack(roots @ roots.mT).astype(dtype), z, rtol=1e-10)


@each_isa
def test_draws_have_the_law_that_was_asked_for(backend):
    z, units = np.zeros((40_000, 3)), np.array([1e-6, 1, 1e6])
    singular = np.array([[1, 1, 0.5], [1, 1, 0.5], [0.5, 0.5, 1]])
    packed = np.tile(pack(singular * np.outer(units, units)), (len(z), 1)).astype(np.float32)
    with kernels.use(backend):
        kernels.add_normals(z, np.ones(len(z)), np.ones(3), 5)
        assert stats.kstest(z.ravel(), "norm").pvalue > 0.01
        assert_allclose(np.cov(z.T), np.eye(3), atol=0.035)  # five standard errors
        kernels.correlate(packed, z)
    assert_allclose(np.cov((z / units).T), singular, atol=0.035)
