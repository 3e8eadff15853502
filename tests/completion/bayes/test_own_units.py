"""Each test fails without one mechanism of the standardiser, or of the trust in a column."""

import sys
from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import rankfill as rf
from bench.sweep import Problem
from problems import planted, rms
from rankfill.completion.bayes.column_check import column_trust
from rankfill.completion.bayes.selection import select

pytestmark = pytest.mark.filterwarnings("ignore::rankfill.DataWarning")
complete = partial(rf.complete, refine=False, variables="columns", noise="gaussian")


@pytest.mark.parametrize(("known", "least"), [(2, 0.835), (4, 0.86)])
def test_intervals_cover_a_column_of_very_few_values(known, least):
    """Its scale is drawn towards the typical one, and its variances are inflated."""
    covered = []
    for seed in range(60):
        table = planted((40, 8), 2, observed=1, noise=0.5, seed=seed)[0]
        lost = table[known:, 0].copy()
        table[known:, 0] = np.nan
        low, high = complete(table).interval(np.arange(known, 40), 0)
        covered.append((low < lost) & (lost < high))
    assert least < np.mean(covered) < 0.95


def test_the_more_equal_values_the_surer_a_constant():
    widths = []
    for count in (2, 30):
        table = planted((40, 8), 2, observed=0.8, noise=0.3)[0]
        table[:, 0] = np.where(np.arange(40) < count, 7, np.nan)
        low, high = complete(table, bounds=(None, None)).interval(39, 0)
        widths.append(high - low)
    assert widths[0] > 0.1
    assert widths[1] < 1e-6


@pytest.mark.parametrize("seed", [39, 93])
def test_a_column_that_the_model_does_not_predict_falls_back_on_its_mean(seed):
    assert Problem.numbered(seed).score(8, lambda table: complete(table).fill()).worst < 1.1


def test_a_gross_error_does_not_cost_its_column_the_trust():
    table, truth = planted((60, 10), 2, observed=0.8, noise=0.2)
    np.fill_diagonal(table[:10], 300)
    assert rms((complete(table, noise="student").fill() - truth)[np.isnan(table)]) < 0.4


def test_the_trust_is_that_of_the_documented_formula(monkeypatch):
    found = []
    monkeypatch.setattr(
        sys.modules[rf.complete.__module__],
        "select",
        lambda *arguments: found.append(select(*arguments)) or found[0],
    )
    table = planted((25, 12), 2, observed=0.6, noise=0.6)[0]
    table[:2] *= 3  # so that a few errors decide in some columns
    complete(table)
    setting, state, _, left_out = found[0]
    x, z = state.rows.means, state.cols.means
    eta = x[:, :-1] @ z[:, :-1].T + z[:, -1]

    expected = []
    for j, holes in enumerate(np.isnan(table).T):
        values, errors = (each[left_out.cols == j] for each in (left_out.values, left_out.errors))
        count = len(values)
        of_mean = (values - values.mean()) * count / (count - 1)
        rho = np.sum(errors**2) / np.sum(of_mean**2)
        deciding = 1.5 * np.sum(errors**2 + of_mean**2) ** 2 / np.sum(errors**4 + of_mean**4)
        n = np.sqrt((count - 1) * min(deciding, count - 1))
        untested = np.clip(np.mean(eta[holes, j] ** 2) - max(1 - rho, 0), 0, 1)
        expected.append(expit(-1 - n / 2 * np.log(rho * (1 + state.rank / count + untested / 2))))
    np.testing.assert_allclose(column_trust(setting, state, left_out), expected, atol=1e-5)
