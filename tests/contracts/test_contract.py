"""What holds for every completion solver. A new solver joins by a line in SOLVERS."""

import copy
import pickle
import tracemalloc
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import error, from_ratings, planted, ratings
from rankfill import completion


class Solver(NamedTuple):
    solve: object
    has_mean: bool = False
    has_weights: bool = True
    takes_rank: bool = True


SOLVERS = {
    "complete": Solver(rf.complete, has_mean=True),
    "soft_impute": Solver(rf.soft_impute),
    "soft_impute proximal": Solver(partial(rf.soft_impute, method="proximal", max_iter=20_000)),
    "als": Solver(partial(rf.als, rank=3)),
    "als biased": Solver(partial(rf.als, rank=3, bias=True, scale_lam=True, solver="cg"), True),
    "als l1": Solver(partial(rf.als, rank=3, lam=1, loss="l1", tol=1e-4)),
    "sgd": Solver(partial(rf.sgd, rank=3)),
    "sgd svdpp": Solver(partial(rf.sgd, rank=3, bias=True, svdpp=True), True),
    "svt": Solver(partial(rf.svt, tol=0.06), has_weights=False, takes_rank=False),
    "min_nuclear_norm": Solver(
        partial(rf.min_nuclear_norm, tol=0.01), has_weights=False, takes_rank=False
    ),
    "optspace": Solver(partial(rf.optspace, rank=3), has_weights=False),
    "altmin": Solver(partial(rf.altmin, rank=3)),
    "iterative_svd": Solver(partial(rf.iterative_svd, rank=3)),
    "gauss_newton": Solver(partial(rf.gauss_newton, rank=3)),
    "wlmf": Solver(partial(rf.wlmf, rank=4)),
    "wlmf wnnm": Solver(partial(rf.wlmf, rank=3, theta=0.02, model="wnnm")),
    "complete_subspaces": Solver(
        partial(rf.complete_subspaces, n_subspaces=1, rank=3), has_weights=False
    ),
}

TABLE, TRUTH = planted((40, 30), 3, observed=0.7, noise=0.1)
KNOWN = ~np.isnan(TABLE)
may_not_converge = pytest.mark.filterwarnings("ignore::rankfill.ConvergenceWarning")


@pytest.fixture(scope="module", params=SOLVERS)
def solver(request):
    return SOLVERS[request.param]


@pytest.fixture(scope="module")
def solve(solver):
    return solver.solve


@pytest.fixture(scope="module")
def fit(solve):
    return solve(TABLE)


def test_every_solver_has_joined():
    assert {name.split()[0] for name in SOLVERS} == set(completion.SOLVERS)


def test_the_result(fit):
    assert fit.converged
    assert error(fit.to_dense(), TRUTH) < 0.1
    assert (fit.n_iter, fit.history[-1]) == (len(fit.history), fit.objective)
    assert_allclose(fit.u.T @ fit.u, np.eye(fit.rank), atol=1e-10)
    assert_allclose(fit.vt @ fit.vt.T, np.eye(fit.rank), atol=1e-10)
    assert np.all(np.diff(fit.s) <= 0)
    low_rank = np.outer(fit.row_scale, fit.col_scale) * (fit.u * fit.s @ fit.vt)
    assert_allclose(
        fit.mean + fit.row_bias[:, None] + fit.col_bias + low_rank, fit.to_dense(), atol=1e-12
    )
    assert_allclose(fit.predict(*np.indices(TABLE.shape)), fit.to_dense(), atol=1e-12)
    assert_array_equal(fit.fill(), np.where(KNOWN, TABLE, fit.to_dense()))
    assert f"rank {fit.rank}" in repr(fit)


def test_the_backends_agree(solve, fit):
    assert error(solve(TABLE, backend="numpy").to_dense(), fit.to_dense()) < 0.02


def test_the_input_is_left_alone_and_the_same_call_gives_the_same_bits(solve, fit):
    table = TABLE.copy()
    assert_array_equal(solve(table).fill(), fit.fill())
    assert_array_equal(table, TABLE)


@pytest.mark.parametrize("name", ["complete", "als"])
def test_every_form_of_input_gives_the_same_answer_and_is_left_alone(name, rng):
    """All named solvers take their data through `open_problem`, so one stands for the rest."""
    solve = SOLVERS[name].solve
    expected = solve(TABLE).fill()
    rows, cols = np.nonzero(KNOWN)
    order = rng.permutation(len(rows))
    strided = np.repeat(TABLE, 2, axis=1)[:, ::2]
    strided.flags.writeable = False
    forms = [
        np.asfortranarray(TABLE),
        strided,
        TABLE.tolist(),
        pd.DataFrame(TABLE),
        np.ma.masked_array(np.where(KNOWN, TABLE, rng.normal(0, 1e9, TABLE.shape)), ~KNOWN),
        sp.coo_array((TABLE[KNOWN][order], (rows[order], cols[order]))),
    ]
    for form in forms:
        before = pickle.dumps(form)
        filled = solve(form).fill()
        assert pickle.dumps(form) == before
        assert type(filled) is (np.ndarray if sp.issparse(form) else type(form))
        assert_array_equal(filled, expected)


def test_an_observed_zero_is_an_observation(solve):
    table = np.where(KNOWN, np.round(TRUTH), np.nan)
    stored = sp.csr_array((table[KNOWN].astype(int), np.nonzero(KNOWN)))
    assert_array_equal(solve(stored).to_dense(), solve(table).to_dense())
    without = solve(np.where((table == 0) & (np.arange(30) < 15), np.nan, table))
    assert not np.allclose(without.to_dense(), solve(table).to_dense())


def test_any_number_of_threads_gives_the_same_bits(solve):
    table, _ = planted((700, 400), 3, observed=0.45, noise=0.02)
    first, *others = (solve(table, n_threads=n, max_iter=4, tol=0).to_dense() for n in (1, 2, 7))
    for other in others:
        assert_array_equal(other, first)


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_rescaled_data_gives_the_rescaled_answer(solve, fit, dtype, factor):
    scaled = solve((TABLE * factor).astype(dtype))
    assert scaled.to_dense().dtype == scaled.u.dtype == dtype
    assert error(scaled.to_dense() / factor, fit.to_dense()) < (
        1e-6 if dtype == np.float64 else 1e-2
    )


def test_float32_around_a_large_offset(solver, fit):
    if solver.has_mean:
        shifted = solver.solve((TABLE + 1e6).astype(np.float32)).to_dense() - 1e6
        assert error(shifted, fit.to_dense()) < 0.03
    else:
        assert fit.mean == 0


def test_weights_are_honoured_or_refused(solver):
    spoiled = TABLE.copy()
    spoiled[::3, ::4] += 50
    data = rf.Observations.from_dense(spoiled, weights=np.where(spoiled == TABLE, 7.0, 0))
    if solver.has_weights:
        assert error(solver.solve(data).to_dense(), TRUTH) < 0.1
    else:
        with pytest.raises(ValueError, match="weights"):
            solver.solve(data)


def test_empty_rows_and_columns_keep_their_place_and_get_one_warning(solve):
    table = np.pad(TABLE, ((0, 1), (1, 0)), constant_values=np.nan)
    with pytest.warns(rf.DataWarning, match="row 40, nor in column 0") as heard:
        dense = solve(table).to_dense()
    assert len(heard) == 1
    assert heard[0].filename == __file__
    assert error(dense[:-1, 1:], TRUTH) < 0.1
    assert max(np.abs(dense[-1]).max(), np.abs(dense[:, 0]).max()) < 2


@may_not_converge
@pytest.mark.parametrize(
    "table",
    [
        [[0, 0], [0, None]],
        [[4.0]],
        [[1, 2, 3]],
        [[1], [2]],
        [[5, 5, None], [5, None, 5], [5, 5, 5]],
    ],
    ids=["zero", "one entry", "one row", "one column", "constant"],
)
def test_degenerate_tables_get_the_obvious_answer(solver, table):
    cells = np.array(table, float)
    fit = solver.solve(table)
    assert np.isfinite(fit.to_dense()).all()
    assert_array_equal(np.array(fit.fill())[~np.isnan(cells)], cells[~np.isnan(cells)])
    if np.nanmax(cells) == 0 or (solver.has_mean and np.nanstd(cells) == 0):
        assert fit.rank == 0
        assert_allclose(fit.to_dense(), np.nanmax(cells))


@may_not_converge
def test_any_rank_gives_a_finite_fit(solver):
    if solver.takes_rank:
        assert solver.solve(TABLE, rank=0).rank == 0
        assert np.isfinite(solver.solve(TABLE[:6, :8], rank=100).to_dense()).all()
        with pytest.raises(ValueError, match="rank"):
            solver.solve(TABLE, rank=-1)
    else:
        with pytest.raises(TypeError, match="rank"):
            solver.solve(TABLE, rank=3)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1, np.inf]], {}, "row 0, column 1 is inf"),
        ([[np.nan]], {}, "no observed entry"),
        (np.zeros((0, 3)), {}, "no observed entry"),
        ("table.csv", {}, "table.csv"),
        (TABLE, {"mask": KNOWN}, "unexpected keyword argument 'mask'"),
        (TABLE, {"max_iter": -1}, "max_iter"),
        (TABLE, {"tol": np.nan}, "tol"),
        (TABLE, {"dtype": int}, "dtype"),
        (TABLE, {"init": TRUTH}, "init"),
        (TABLE, {"random_state": "x"}, "random_state"),
    ],
)
def test_bad_input_is_named(solve, data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        solve(data, **options)


def test_stopping(solve):
    with pytest.warns(rf.ConvergenceWarning, match="max_iter"):
        assert not solve(TABLE, max_iter=1, tol=1e-14).converged
    assert solve(TABLE, max_iter=37, tol=0).n_iter == 37
    steps = []
    stopped = solve(TABLE, tol=1e-14, callback=lambda step: steps.append(step) or step.n_iter == 2)
    assert [step.n_iter for step in steps] == [1, 2]
    assert not stopped.converged


def test_ctrl_c_ends_a_run(solve, ctrl_c):
    with ctrl_c(after=0.05):
        solve(TABLE, max_iter=10**9, tol=0)


def test_repeated_positions_are_never_summed(solve, fit):
    rows, cols = (np.append(indices, indices[0]) for indices in np.nonzero(KNOWN))
    assert_array_equal(solve(sp.coo_array((TABLE[rows, cols], (rows, cols)))).u, fit.u)
    with pytest.raises(ValueError, match="given as both"):
        solve(sp.coo_array((np.append(TABLE[KNOWN], 99), (rows, cols))))


def test_progress_is_shown_only_when_asked(solve, capsys):
    solve(TABLE)
    assert capsys.readouterr() == ("", "")
    solve(TABLE, progress=True)
    assert "objective" in capsys.readouterr().err


def test_init_takes_more_rows_and_columns(solve, fit):
    warm = solve(TABLE, init=solve(TABLE[:35, :27]))
    assert error(warm.to_dense(), fit.to_dense()) < 0.03


def test_transform_agrees_with_the_fit_and_serves_new_rows(solve, fit):
    assert error(fit.transform(TABLE), fit.fill()) < 0.02
    assert error(solve(TABLE[:32]).transform(TABLE[32:]), TRUTH[32:]) < 0.2


@may_not_converge
def test_labels_and_copies(solve, tmp_path):
    frame = ratings(40, 60)
    fit = solve(from_ratings(frame), max_iter=20)
    row, col = fit.row_labels.get_loc("u003"), fit.col_labels.get_loc(2007)
    # An unknown label is a row or a column without entries.
    empty_row, empty_col = fit.model.empty(fit)
    left, right = fit.low_rank.factors()
    left = np.array([left[row] * fit.row_scale[row], empty_row.factor])
    right = np.array([right[col] * fit.col_scale[col], empty_col.factor])
    biases = np.add.outer([fit.row_bias[row], empty_row.bias], [fit.col_bias[col], empty_col.bias])
    expected = np.clip(fit.mean + biases + left @ right.T, *fit.bounds or (-np.inf, np.inf)).ravel()
    assert_allclose(expected[0], fit.to_dense()[row, col])
    fit.save(tmp_path / "model")
    for same in (
        fit,
        copy.deepcopy(fit),
        pickle.loads(pickle.dumps(fit)),
        rf.load(tmp_path / "model"),
    ):
        with pytest.warns(rf.DataWarning, match="1 row label .* and 1 column label"):
            got = same.predict(["u003", "u003", "nobody", "nobody"], [2007, 2, 2007, 2])
        assert_allclose(got, expected)
        assert_array_equal(same.to_dense(), fit.to_dense())
        assert same.row_labels.equals(fit.row_labels)
        assert same.col_labels.equals(fit.col_labels)
    with pytest.raises(TypeError, match="row labels are text"):
        fit.predict(3, 2007)


# These would spend long on choosing a penalty, by the search that the others go through.
GIVEN_PENALTIES = {
    "wlmf": {"theta": 1e-3},
    "sgd svdpp": {"lam": 1},
    "soft_impute proximal": {"lam": 1},
}


@pytest.mark.filterwarnings("ignore::rankfill.DataWarning")
@pytest.mark.parametrize("name", SOLVERS)
def test_memory_follows_the_entries(name):
    solve = partial(SOLVERS[name].solve, **GIVEN_PENALTIES.get(name, {}))
    side = 66_000  # its square is above 2^32
    rows, cols = (side - 1 - indices for indices in np.nonzero(KNOWN))
    tracemalloc.start()
    fit = solve(rf.Observations(rows, cols, TABLE[KNOWN]), max_iter=2, tol=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * side
    assert np.isfinite(fit.predict(rows, cols)).all()
    for call in (fit.to_dense, fit.fill):
        with pytest.raises(MemoryError, match="34.8 GB"):
            call()
