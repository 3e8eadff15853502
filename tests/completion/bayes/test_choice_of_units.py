"""Each test fails without one mechanism by which `complete` reads the units and the noise."""

from functools import partial

import numpy as np
import pytest

import rankfill as rf
from bench.sweep import LIMIT, Problem
from problems import hidden, planted, rms, scores

pytestmark = pytest.mark.filterwarnings("ignore::rankfill.DataWarning")
complete = partial(rf.complete, refine=False, noise="gaussian")


def with_first_column_times(factor, shape):
    table = planted(shape, 2, observed=0.8, noise=0.5)[0]
    table[:, 0] *= factor
    return table


def from_the_sweep(seed, draw=0):
    """As cases by variables."""
    truth, holes = Problem.numbered(seed).draw(draw)
    return np.where(holes, np.nan, truth)


def fitted_once(table, **options):
    steps = []
    fit = complete(table, callback=steps.append, **options)
    assert len(steps) == fit.n_iter
    return fit


def test_a_tiny_table_is_read_by_columns():
    assert complete(planted((6, 8), 1, observed=0.8, noise=1)[0]).spec.variables == "columns"


def test_many_cases_of_different_sizes_are_not_taken_for_variables(rng):
    table = planted((60, 10), 2, observed=0.8, noise=0.5)[0] * rng.lognormal(0, 1.5, (60, 1))
    assert complete(table).spec.noise_by == "columns"


def test_a_small_table_gets_units_of_its_own_on_little_evidence():
    assert complete(with_first_column_times(5, (12, 5))).spec.variables == "columns"


def test_a_column_that_hardly_varies_about_the_common_centre_shares_the_scale():
    assert complete(with_first_column_times(0.03, (100, 100))).spec.variables == "shared"


def test_one_variable_in_other_units_is_seen_before_any_fit():
    assert fitted_once(from_the_sweep(256)).spec.variables == "columns"


def test_uneven_loadings_under_little_even_noise_share_the_scale():
    rng = np.random.default_rng(2)
    truth = rng.normal(size=(80, 2)) @ (rng.normal(size=(2, 30)) * rng.lognormal(0, 1.5, 30))
    table, holes = hidden(truth + 0.01 * rng.normal(size=truth.shape), 0.5, rng)
    assert rms((complete(table).fill() - truth)[holes]) < 0.045


def test_very_uneven_noise_gets_units_of_its_own(rng):
    small = np.arange(20) < 10
    signal = rng.normal(size=(200, 1)) * np.where(small, 0.05, 1)
    table, _ = hidden(signal + np.where(small, 0.02, 0.8) * rng.normal(size=(200, 20)), 0.5, rng)
    assert complete(table).spec.variables == "columns"


@pytest.mark.parametrize("seed", [246, 372], ids=["in other units", "beside amounts"])
def test_a_column_of_three_values_is_not_put_at_risk(seed):
    assert Problem.numbered(seed).score(10, lambda table: complete(table).fill()).worst < LIMIT


def test_that_risk_does_not_cost_ratings_their_shared_scale():
    assert complete(scores(300, 100)[0]).spec.variables == "shared"


def test_a_few_values_that_lie_close_by_chance_are_no_such_risk():
    table = planted((30, 60), 1, observed=0.15, noise=2, seed=10)[0]
    assert complete(table).spec.variables == "shared"


@pytest.mark.parametrize(
    ("seed", "draw"),
    [(12, 10), (273, 5), (318, 0)],
    ids=["one far from the rest", "negative centres", "scales over many powers of ten"],
)
def test_rows_that_cannot_be_cases_stay_variables(seed, draw):
    assert complete(from_the_sweep(seed, draw).T).spec.variables == "rows"


def test_a_brief_trial_spares_heavy_tails_a_whole_student_fit():
    rng = np.random.default_rng(2)
    table = planted((100, 30), 2, observed=0.7, seed=2)[0] + 0.5 * rng.standard_t(7, (100, 30))
    table *= rng.lognormal(0, 0.5, (100, 1))
    assert fitted_once(table, variables="shared", noise=None).spec.noise == "gaussian"
