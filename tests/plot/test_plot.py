from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from bench.applications import sensor_problem
from problems import planted

pytestmark = pytest.mark.usefixtures("figures")
TABLE = planted((40, 12), 2, observed=0.7, noise=0.1)[0]


def test_curves_draw_their_results_on_the_axes_given(figures):
    fit, (first, second, third) = rf.soft_impute(TABLE), figures.subplots(3)[1]
    assert (rf.plot.spectrum(fit, first), rf.plot.validation_path(fit, second)) == (first, second)
    assert_array_equal(first.lines[0].get_ydata(), fit.s)
    assert_array_equal(second.lines[0].get_ydata(), fit.validation.errors[::-1])
    line = rf.plot.convergence(fit, third).lines[0]
    assert len(line.get_xdata()) == np.count_nonzero(fit.history > fit.history.min()) > 0
    assert_allclose(line.get_ydata() + fit.history.min(), fit.history[line.get_xdata() - 1])


def test_holes():
    assert_array_equal(rf.plot.holes(TABLE).images[0].get_array(), ~np.isnan(TABLE))
    assert_array_equal(rf.plot.holes(np.ones((701, 2))).images[0].get_array(), 1)
    assert (
        np.count_nonzero(rf.plot.holes(sp.eye_array(200_000).tocsr()).images[0].get_array()) == 300
    )


def test_before_and_after_share_a_scale():
    before, after = (
        each.get_array() for each in rf.plot.before_after(TABLE, np.nan_to_num(TABLE)).images
    )
    assert_array_equal(before.mask, np.isnan(TABLE))
    assert_array_equal(before.compressed(), after[~before.mask])


def test_a_sensor_map_is_aligned_with_the_truth():
    table, points = sensor_problem(0, 0.35)
    assert_allclose(
        rf.plot.sensor_map(rf.localize(table), truth=points).collections[-1].get_offsets(), points
    )


@pytest.mark.parametrize(
    "table", [TABLE, np.zeros((3, 3)), [[1.0]]], ids=["usual", "rank 0", "one cell"]
)
def test_the_page(run, table):
    text = pd.DataFrame(table).add_prefix("$\\cost{").add_suffix("$").to_csv(index=False)
    run("complete in.csv --plot page.png", text=text)
    assert Path("page.png").read_bytes().startswith(b"\x89PNG")


def test_photos_of_any_type_look_alike(rng):
    photo = rng.integers(256, size=(5, 5, 3))
    assert_allclose(*(each.get_array() for each in rf.plot.before_after(photo / 255, photo).images))
