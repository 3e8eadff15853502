"""What every public function that is not a completion solver promises; test_contract.py has those."""

import copy
import inspect
import multiprocessing
import pickle
import re
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

import rankfill as rf
from problems import error
from rankfill import kernels, lapack
from rankfill.completion import SOLVERS

pytestmark = pytest.mark.filterwarnings("ignore::rankfill.DataWarning")

# Whole numbers, so that every dtype holds the same values.
RNG = np.random.default_rng(0)
MATRIX = 20.0 * RNG.integers(1, 9, (48, 2)) @ RNG.integers(1, 9, (2, 32)) + RNG.integers(
    -1, 2, (48, 32)
)
POINTS = RNG.integers(0, 1000, (20, 2))
SIGNAL = np.round(500 * np.sin(np.arange(200) / 5) + RNG.normal(size=200))
PUSHES = RNG.normal(size=200)
RESPONSE = np.round(100 * np.convolve(PUSHES, 0.7 ** np.arange(60))[:200])
INPUTS = np.array([[1.0, 0], [2, 1], [0, 3]])
DYNAMICS = -np.diag([1.0, 2, 3])


class Case(NamedTuple):
    """`call(data, **options)` gives a result, and `answer(result)` an array that goes as scale**power."""

    call: Any
    answer: Any = np.asarray
    data: np.ndarray = MATRIX
    power: int = 1
    holes: bool = False  # whether NaN is allowed
    options: bool = True  # whether it takes n_threads and backend


def low_rank(result):
    return result.low_rank.to_dense()


def right(data):
    return np.cos(np.outer(np.arange(np.shape(data)[1]), [1, 2]))


def zeros(data):
    return np.broadcast_to(0.0, np.shape(data))


def part(data, count):
    return min(count, *np.shape(data))


def alternating(data):
    return np.arange(np.shape(data)[0]) % 2


def estimator(name):
    def fit(data, n_threads=None, backend=None):
        model = getattr(rf.sklearn, name)(n_components=1, n_threads=n_threads)
        with kernels.use(backend):
            return model.fit(data, alternating(data) if name == "LDA" else None)

    return Case(
        fit, lambda model: np.abs(model.components_), power=-(name == "LDA"), holes="PCA" in name
    )


CASES = {
    "svd": Case(lambda a, **o: rf.svd(a, part(a, 2), **o)),
    "threshold": Case(lambda a, **o: rf.threshold(a, 0, **o)),
    "approximate": Case(lambda a, **o: rf.approximate(a, part(a, 2), **o), low_rank),
    "denoise": Case(rf.denoise, low_rank),
    "singular_values": Case(rf.singular_values),
    "condition_number": Case(lambda a, **o: 1 / rf.condition_number(a, **o), power=0),
    "effective_rank": Case(rf.effective_rank, power=0),
    "pca": Case(
        lambda a, **o: rf.pca(a, part(a, 2), **o),
        lambda found: found.scores,
        holes=True,
    ),
    "lda": Case(
        lambda a, **o: rf.lda(a, alternating(a), **o), lambda found: found.directions, power=-1
    ),
    "robust_pca": Case(lambda a, **o: rf.robust_pca(a, part(a, 2), **o), low_rank, holes=True),
    "robust_pca, pursuit": Case(rf.robust_pca, low_rank, holes=True),
    "anchored_decomposition": Case(rf.anchored_decomposition, low_rank),
    "anchored_low_rank_projection": Case(
        lambda a, **o: rf.anchored_low_rank_projection(
            a, *(np.ones((side, 1)) for side in np.shape(a)), part(a, 3) - 1, **o
        )
    ),
    "sparse_edit_projection": Case(
        lambda a, **o: rf.sparse_edit_projection(a, zeros(a), 1, **o),
        lambda found: found.toarray(),
    ),
    "transfer_pca": Case(
        lambda a, **o: rf.transfer_pca(a, extra_rank=part(a, 2), edits=0, **o), low_rank, power=2
    ),
    "estimate_transitions": Case(
        lambda a, **o: rf.estimate_transitions(counts=a, extra_rank=1, edits=0, **o),
        data=MATRIX[:32],
        power=0,
    ),
    "split_signal": Case(
        lambda x, **o: rf.split_signal(x, **o), lambda found: found.components, SIGNAL
    ),
    "inpaint": Case(lambda a, **o: rf.inpaint(a, np.eye(*np.shape(a), 1), **o), holes=True),
    "compress_image": Case(lambda a, **o: rf.compress_image(a, 1, **o), lambda found: found.image),
    "psnr": Case(
        lambda a: rf.psnr(zeros(a), a, 1),
        lambda found: 10 ** (-found / 20),
        options=False,
    ),
    "localize": Case(
        rf.localize, lambda found: found.distances, np.round(cdist(POINTS, POINTS)), holes=True
    ),
    "identify_system": Case(
        lambda y, **o: rf.identify_system(PUSHES[: len(y)], y, **o),
        lambda found: found.simulate(PUSHES),
        RESPONSE,
        holes=True,
    ),
    "reduce_model": Case(
        lambda b: rf.reduce_model((DYNAMICS, b, np.ones(3), 0), 2),
        lambda found: found.hankel_singular_values,
        INPUTS,
        options=False,
    ),
    "controllability_rank": Case(
        lambda b: rf.controllability_rank(DYNAMICS, b), data=INPUTS, power=0, options=False
    ),
    "observability_rank": Case(
        lambda c: rf.observability_rank(DYNAMICS, c), data=INPUTS.T, power=0, options=False
    ),
    "residuals": Case(
        lambda a, **o: rf.residuals(a, np.zeros((np.shape(a)[0], 2)), right(a), **o),
        holes=True,
    ),
    "solve_rows": Case(lambda a, **o: rf.solve_rows(a, right(a), 0.5, **o), holes=True),
    "lambda_max": Case(rf.lambda_max, holes=True),
    "soft_impute_path": Case(rf.soft_impute_path, lambda fits: fits[2].to_dense(), holes=True),
    "diagnose": Case(
        lambda a, **o: rf.diagnose(a, 1, **o),
        lambda found: np.array(found.coherence),
        power=0,
        holes=True,
    ),
} | {name: estimator(name) for name in ("PCA", "TruncatedSVD", "RobustPCA", "LDA")}


def cases(wanted=lambda case: True):
    chosen = {name: case for name, case in CASES.items() if wanted(case)}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


def answer(case, data, **options):
    return np.asarray(case.answer(case.call(data, **options)), float)


def test_every_public_function_has_joined():
    functions = {name for name in rf.__all__ if inspect.isfunction(getattr(rf, name))}
    assert functions - set(SOLVERS) - set(CASES) == {"load", "instruction_set", "from_dask", "pool"}


@cases()
def test_any_layout_gives_the_same_answer_and_is_left_alone(case):
    data, expected = case.data, answer(case, case.data.copy())
    frozen, spaced = data.copy(), np.repeat(data, 2, axis=-1)[..., ::2]
    frozen.setflags(write=False)
    swapped, backwards = data.astype(">f8"), data[::-1].copy()[::-1]
    frame = pd.DataFrame(data) if data.ndim == 2 else pd.Series(data)
    for form in (frozen, spaced, swapped, backwards, np.asfortranarray(data), data.tolist(), frame):
        assert error(answer(case, form), expected) < 1e-5
        assert_array_equal(form, data)
    # An image of integers comes back rounded.
    assert error(answer(case, data.astype(np.int32)), expected) < 1e-3


@cases()
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_rescaled_data_gives_the_rescaled_answer(case, dtype, factor):
    found = answer(case, (case.data * factor).astype(dtype)) / factor**case.power
    assert error(found, answer(case, case.data)) < (2e-3 if dtype == np.float32 else 1e-5)


@pytest.mark.parametrize("name", ["pca", "PCA", "lda", "LDA", "inpaint", "identify_system"])
def test_float32_around_a_large_offset(name):
    """These model a mean. The numbers are whole, so float32 holds them exactly."""
    case = CASES[name]
    if name == "identify_system":
        case = case._replace(answer=lambda found: np.abs(np.linalg.eigvals(found.A)).max())
    shifted = answer(case, (case.data + 1e6).astype(np.float32)) - 1e6 * (name == "inpaint")
    assert error(shifted, answer(case, case.data)) < 2e-3


@cases(lambda case: case.data is MATRIX)
def test_repeated_positions_are_never_summed_in_silence(case):
    rows, cols = (np.append(indices.ravel(), 1) for indices in np.indices(MATRIX.shape))
    twice = sp.coo_array((np.append(MATRIX, 5), (rows, cols)))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(
            (ValueError, TypeError, rf.DataWarning), match="once|both|(?i:sparse)|coo"
        ):
            case.call(twice)


@cases(lambda case: case.options)
def test_threads_and_backends(case):
    expected = answer(case, case.data, n_threads=1)
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(lambda count: answer(case, case.data, n_threads=count), (2, 7)):
            assert_array_equal(found, expected)
    assert error(answer(case, case.data, backend="numpy"), expected) < 1e-3


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_all_run_again_in_a_forked_child():
    def everything():
        return [answer(case, case.data) for case in CASES.values()]

    expected, context = everything(), multiprocessing.get_context("fork")
    child = context.Process(
        target=lambda: list(map(assert_array_equal, everything(), expected, strict=True))
    )
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


@cases()
def test_results_survive_pickling_and_copying(case):
    result = case.call(case.data)
    for other in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert_array_equal(case.answer(other), case.answer(result))


def with_cell(case, value):
    data = case.data.astype(object if isinstance(value, str) else type(value))
    data[(2, 1)[: data.ndim] if len(data) > 2 else (1, 1)] = value
    return data


@cases()
@pytest.mark.parametrize(("bad", "word"), [(np.inf, "inf"), ("many", "many"), (2j, "(?i)complex")])
def test_a_bad_cell_is_named(case, bad, word):
    with pytest.raises((ValueError, TypeError), match=word):
        case.call(with_cell(case, bad))


@cases(lambda case: not case.holes)
def test_a_hole_is_named_where_none_is_allowed(case):
    with pytest.raises(ValueError, match="(?i)nan"):
        case.call(with_cell(case, np.nan))


@cases()
def test_what_lies_under_a_mask_is_never_used(case):
    hidden = np.zeros(case.data.shape, bool)
    hidden.flat[[5, -2]] = True
    masked = np.ma.array(np.where(hidden, 1e30, case.data), mask=hidden)
    if case.holes:
        assert_array_equal(answer(case, masked), answer(case, np.where(hidden, np.nan, case.data)))
    else:
        with pytest.raises(ValueError, match="(?i)nan|hole|mask"):
            case.call(masked)


HUGE = sp.coo_array(([3.0, 2, 1], ([0, 1, 199_999], [0, 1, 199_999])), (200_000, 200_000))
# For each call that serves it: figures of its result, and what they must be.
SERVED = {
    "svd": (lambda found: found.s, [3, 2]),
    "threshold": (lambda found: found.s, [3, 2, 1]),
    "approximate": (lambda found: found.error, 14**-0.5),
    "pca": (lambda found: found.singular_values, [3, 2]),
    "PCA": (lambda model: model.singular_values_, [3]),
    "TruncatedSVD": (lambda model: model.singular_values_, [3]),
    "residuals": (np.asarray, [3, 2, 1]),
    "solve_rows": (lambda left: left[0], [1.2, 1.2]),
    "lambda_max": (np.asarray, 3),
    "soft_impute_path": (lambda fits: fits[0].s, [0.5]),
    "diagnose": (lambda found: sum(HUGE.shape) - found.n_components, 3),
}
SIMPLER_CALLS = {
    "inpaint": rf.inpaint,
    "soft_impute_path": partial(rf.soft_impute_path, lams=[2.5], tol=1e-9),
}
NEVER_SPARSE = {"inpaint", "compress_image", "psnr", "RobustPCA", "LDA"}


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].data is MATRIX])
def test_a_huge_sparse_matrix_is_served_or_clearly_refused(name):
    call = SIMPLER_CALLS.get(name, CASES[name].call)
    if name in SERVED:
        figures, expected = SERVED[name]
        assert_allclose(figures(call(HUGE)), expected, rtol=1e-4)
    elif name in NEVER_SPARSE:
        with pytest.raises(TypeError, match="(?i)sparse"):
            call(HUGE)
    else:
        with pytest.raises(MemoryError, match=r"320\.0 GB"):
            call(HUGE)


@cases(lambda case: case.data is MATRIX)
@pytest.mark.filterwarnings("ignore::rankfill.ConvergenceWarning")
@given(data=st.data())
def test_any_small_matrix_gets_a_finite_answer_or_a_clear_error(case, data):
    shape = data.draw(st.tuples(st.integers(1, 12), st.integers(1, 12)))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    cells = rng.integers(-3, 4, shape) * (
        rng.random(shape) < data.draw(st.sampled_from([0, 0.2, 1]))
    )
    cells = (cells + data.draw(st.sampled_from([0, 7]))).astype(
        data.draw(st.sampled_from("fdi")), data.draw(st.sampled_from("CF"))
    )
    if case.holes and cells.dtype.kind == "f":
        cells[rng.random(shape) < data.draw(st.sampled_from([0, 0.3, 0.9]))] = np.nan
    try:
        found = answer(case, cells[:: data.draw(st.sampled_from([1, -1]))])
    except ValueError as fault:
        explained = "sample|no observed entry|every pixel|only 1 class"
        assert any(word in str(fault) for word in explained.split("|"))  # noqa: PT017
    else:
        assert np.isfinite(found).all()


def whole_numbers(data, shape):
    """Zeros, a constant, or noise, in any dtype and direction."""
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    cells = rng.integers(-3, 4, shape) * data.draw(st.sampled_from([0, 1, 1]))
    cells = (cells + data.draw(st.sampled_from([0, 7]))).astype(data.draw(st.sampled_from("fdi")))
    return cells[:: data.draw(st.sampled_from([1, -1]))], rng


def with_holes(data, cells, rng):
    return np.where(
        rng.random(cells.shape) < data.draw(st.sampled_from([0, 0.3, 0.9])), np.nan, cells
    )


@pytest.mark.parametrize("name", ["split_signal", "identify_system"])
@pytest.mark.filterwarnings("ignore::rankfill.ConvergenceWarning")
@given(data=st.data())
def test_any_short_signal_gets_a_finite_answer_or_a_clear_error(name, data):
    case = CASES[name]
    values, rng = whole_numbers(data, data.draw(st.integers(1, 60)))
    try:
        result = case.call(with_holes(data, values, rng) if case.holes else values)
    except ValueError as fault:
        assert "sample" in str(fault)  # noqa: PT017
    else:
        assert np.isfinite(result.A if case.holes else result.components).all()


@pytest.mark.filterwarnings("ignore::rankfill.ConvergenceWarning")
@given(data=st.data())
def test_any_few_points_are_placed_or_clearly_refused(data):
    points, rng = whole_numbers(data, (data.draw(st.integers(1, 14)), 2))
    distances = with_holes(data, cdist(points, points), rng)
    try:
        found = rf.localize(distances, data.draw(st.integers(1, 3)))
    except ValueError as fault:
        assert re.search("distance|dim", str(fault))  # noqa: PT017
    else:
        assert len(found.positions) == len(points)
        assert np.isfinite(found.positions).all()


@given(data=st.data())
def test_any_small_stable_system_is_reduced_to_its_visible_states(data):
    states, inputs, outputs = (data.draw(st.integers(1, most)) for most in (6, 3, 3))
    a, b, c = (
        whole_numbers(data, shape)[0]
        for shape in [(states,) * 2, (states, inputs), (outputs, states)]
    )
    a = a - 100 * np.eye(states)
    small = rf.reduce_model((a, b, c, 0))
    assert small.order <= min(rf.controllability_rank(a, b), rf.observability_rank(a, c))
    gain = small.C @ np.linalg.solve(small.A, small.B)
    assert_allclose(gain, c @ np.linalg.solve(a, b), atol=1e-9)


@given(data=st.data())
def test_any_small_counts_give_transition_probabilities(data):
    counts = np.abs(whole_numbers(data, (data.draw(st.integers(1, 9)),) * 2)[0])
    counts[0, 0] += 1
    found = answer(CASES["estimate_transitions"], counts)
    assert found.min() >= 0
    assert_allclose(found.sum(axis=1), 1, rtol=1e-5)


def test_an_option_of_zero_means_zero():
    assert (
        rf.svd(MATRIX, 0).rank
        == rf.approximate(MATRIX, 0).low_rank.rank
        == rf.robust_pca(MATRIX, 0).rank
        == 0
    )
    assert rf.pca(MATRIX, 0).scores.shape == (48, 0)
    assert rf.anchored_decomposition(MATRIX, extra_rank=0, edits=0).objective == np.sum(MATRIX**2)
    assert (rf.compress_image(MATRIX, 0).error, rf.split_signal(SIGNAL, 0).groups) == (1, [])
    assert (
        rf.identify_system(PUSHES, RESPONSE, 0).order
        == rf.reduce_model((DYNAMICS, INPUTS, np.ones(3), 0), 0).order
        == 0
    )
    assert_allclose(rf.denoise(MATRIX, 0).low_rank.to_dense(), MATRIX)
    assert_array_equal(rf.robust_pca(MATRIX, noise=0).to_dense(), rf.robust_pca(MATRIX).to_dense())


@pytest.mark.parametrize(
    "name", ["svd", "approximate", "pca", "robust_pca", "compress_image", "split_signal"]
)
def test_a_rank_above_the_size_is_a_clear_error(name):
    with pytest.raises(ValueError, match="must be between 0 and"):
        getattr(rf, name)(SIGNAL if name == "split_signal" else MATRIX, 1000)


def test_running_out_of_iterations_is_reported():
    spiked, noisy = (
        MATRIX + 900 * np.eye(48, 32),
        CASES["localize"].data * np.exp(np.eye(20)[::-1] / 9),
    )
    for call in (
        lambda: rf.anchored_decomposition(spiked, extra_rank=2, edits=9, max_iter=2),
        lambda: rf.transfer_pca(spiked, extra_rank=2, edits=9, max_iter=2),
        lambda: rf.localize(noisy, max_iter=1, tol=1e-15),
    ):
        with pytest.warns(rf.ConvergenceWarning, match="raise max_iter"):
            assert not call().converged


@cases()
@pytest.mark.usefixtures("threaded_blas")
def test_ctrl_c_ends_a_call_and_harms_no_later_one(case, ctrl_c):
    expected, pools = answer(case, case.data), threadpool_info()
    with ctrl_c(after=0.01):
        while True:
            case.call(case.data)
    assert_array_equal(answer(case, case.data), expected)
    assert threadpool_info() == pools


def test_ctrl_c_does_not_wait_for_lapack(ctrl_c):
    released, ended = threading.Event(), []
    endless = lapack.interruptible(lambda a: ended.append(released.wait(30)))
    with ctrl_c(after=0.01):
        endless(np.zeros((400, 400)))
    assert not ended
    assert any(each.name == lapack.__name__ and each.is_alive() for each in threading.enumerate())
    released.set()


def test_a_large_lapack_call_gives_its_result_or_its_error():
    assert_array_equal(lapack.inv(2 * np.eye(400)), np.eye(400) / 2)
    with pytest.raises(np.linalg.LinAlgError):
        lapack.cholesky(-np.eye(400))
