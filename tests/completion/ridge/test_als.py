import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankfill as rf
from problems import error, planted


@pytest.mark.parametrize("solver", ["cg", "cholesky"])
def test_recovers_a_planted_matrix(backend, solver):
    table, truth = planted((80, 70), 4, observed=0.4)
    assert error(rf.als(table, 4, 0, solver=solver, backend=backend).to_dense(), truth) < 1e-9


def test_shares_its_optimum_with_soft_impute():
    table, _ = planted((60, 50), 3, noise=0.5)
    fit, convex = rf.als(table, 20, 5, tol=1e-12), rf.soft_impute(table, 5, tol=1e-9)
    assert fit.objective == pytest.approx(convex.objective, rel=1e-8)
    assert np.all(np.diff(fit.history) <= 1e-12 * fit.objective)


@pytest.mark.parametrize("scale_lam", [False, True])
def test_the_gradient_vanishes_with_biases_and_weights(rng, scale_lam):
    table, _ = planted((50, 40), 3, noise=0.3)
    table += 10 + rng.normal(size=(50, 1)) + rng.normal(size=40)
    known, lam = ~np.isnan(table), 0.1 if scale_lam else 2.0
    weights = rng.uniform(0.5, 2, table.shape) * known
    data = rf.Observations.from_dense(table, weights=weights)
    fit = rf.als(data, 3, lam, bias=True, scale_lam=scale_lam, tol=1e-14, max_iter=5000)

    assert fit.mean == pytest.approx(np.average(table[known], weights=weights[known]))
    deviation = np.sqrt(np.average((table[known] - fit.mean) ** 2, weights=weights[known]))
    rows, cols = (
        known.sum(axis) if scale_lam else np.ones(known.shape[1 - axis]) for axis in (1, 0)
    )
    residual = weights * np.nan_to_num(table - fit.to_dense())
    # The biases' penalty is 0.5 lam |a|^2 / deviation.
    assert_allclose(residual.sum(axis=1), lam / deviation * rows * fit.row_bias, atol=1e-4)
    assert_allclose(residual.sum(axis=0), lam / deviation * cols * fit.col_bias, atol=1e-4)
    u, s, vt = np.linalg.svd(np.sqrt(np.outer(rows, cols)) * (fit.u * fit.s @ fit.vt))
    scaled = residual / np.sqrt(np.outer(rows, cols))
    assert_allclose(scaled @ vt[:3].T, lam * u[:, :3], atol=1e-4)
    assert_allclose(scaled.T @ u[:, :3], lam * vt[:3].T, atol=1e-4)
    biases = (rows @ fit.row_bias**2 + cols @ fit.col_bias**2) / deviation
    loss = np.nansum(weights * (table - fit.to_dense()) ** 2)
    assert fit.objective == pytest.approx(0.5 * loss + lam * s.sum() + 0.5 * lam * biases)
    assert_allclose(fit.transform(data), fit.fill(), atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"bias": True, "scale_lam": True}])
def test_the_chosen_penalty_is_near_the_best(options):
    table, truth = planted((120, 100), 4, observed=0.3, noise=1.0)
    fit = rf.als(table, 10, **options)
    others = (rf.als(table, 10, fit.lam * factor, **options) for factor in (0.3, 0.6, 1.6, 3))
    assert error(fit.to_dense(), truth) < 1.05 * min(error(o.to_dense(), truth) for o in others)


def test_residuals(rng, backend):
    table, _ = planted((30, 20), 2)
    left, right = rng.normal(size=(30, 3)), rng.normal(size=(20, 3))
    expected = (table - left @ right.T)[~np.isnan(table)]
    assert_allclose(rf.residuals(table, left, right, backend=backend), expected)
    with pytest.raises(ValueError, match=r"right must have the shape \(20, rank\)"):
        rf.residuals(table, left, left)


@pytest.mark.parametrize("lam", [0, 0.7])
@pytest.mark.parametrize("unit", [1, 1e12])
def test_solve_rows_is_ridge_regression(rng, backend, lam, unit):
    table, _ = planted((30, 20), 2, observed=0.3)
    table[4] = np.nan
    right = rng.normal(size=(20, 6))
    left = rf.solve_rows(table * unit**2, right * unit, lam * unit**2, backend=backend) / unit
    for row, found in zip(table, left, strict=True):
        known = ~np.isnan(row)
        design = np.vstack([right[known], np.sqrt(lam) * np.eye(6)])
        assert_allclose(
            found, np.linalg.lstsq(design, np.r_[row[known], np.zeros(6)])[0], atol=1e-7
        )


def test_conjugate_gradients_continue_from_init(rng):
    table, _ = planted((30, 20), 2)
    right, left = rng.normal(size=(20, 4)), None
    for _ in range(30):
        left = rf.solve_rows(table, right, 1, init=left, cg_steps=2)
    assert_allclose(left, rf.solve_rows(table, right, 1), atol=1e-6)
