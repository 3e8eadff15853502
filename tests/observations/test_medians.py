import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankfill as rf
from rankfill.observations import medians


def of_table(table):
    return medians.of_rows(rf.Observations.from_dense(table).entries(float))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_medians_and_deviations_beside_numpy(rng, offset):
    table = offset + rng.normal(size=(30, 41)) * np.geomspace(1e-2, 1e3, 30)[:, None]
    table[::2, 5:], table[3] = np.nan, np.nan
    found, used = of_table(table), np.arange(30) != 3
    expected = np.nanmedian(table[used], axis=1)
    distances = np.abs(table[used] - expected[:, None])
    deviations = np.nanquantile(np.where(distances > 0, distances, np.nan), 0.5, 1, method="lower")
    assert_allclose((found.medians[used] - expected) / deviations, 0, atol=1e-3)
    assert_allclose(found.deviations[used], deviations, rtol=1e-3)
    assert np.array(found)[:, 3].tolist() == [0, 0, 0, 0]


def test_ties_leave_a_scale_and_a_constant_has_none():
    found = of_table([[0.1] * 9 + [2.1, 4.1, 8.1], [0.1] * 12])
    assert_allclose([found.medians, found.deviations], [[0.1, 0.1], [4, 0]], rtol=1e-6)


def test_the_gap_before_far_values():
    found = medians.of_values(np.r_[np.arange(-20.0, 21), 2000, 2001])
    assert found.gaps[0] == pytest.approx(1999 / 21)
    assert 21 < found.limits[0] < 1999
