import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import rankfill as rf
from bench.applications import network, position_error, sensor_problem

quiet = pytest.mark.filterwarnings("ignore::rankfill.DataWarning")


@quiet
@pytest.mark.parametrize(
    ("radius", "noise", "method", "limit"),
    [
        (None, 0, "stress", 2e-11),
        (0.3, 0, "stress", 2e-10),
        (0.3, 0.05, "stress", 0.007),
        (0.3, 0, "paths", 0.012),
        (None, 0, "completion", 8e-11),
    ],
)
def test_reference_errors(radius, noise, method, limit):
    problems = (sensor_problem(seed, radius, noise) for seed in range(5))
    assert (
        np.median([position_error(rf.localize(d, method=method).positions, x) for d, x in problems])
        < limit
    )


@quiet
@pytest.mark.parametrize("dim", [2, 3])
def test_a_network_too_large_for_all_pairs(dim):
    edges, points = network(0, 3000, dim=dim)
    found = rf.localize(edges, dim)
    gaps = np.abs(found.predict(0, np.arange(3000)) - cdist(points[:1], points)[0])[~found.unfixed]
    assert np.quantile(gaps, 0.99) < 1e-4


def test_every_form_of_input():
    table, points = sensor_problem(0, 0.35)
    i, j = np.nonzero(~np.isnan(table))
    names, d = np.array([f"n{k:02}" for k in range(100)]), table[i, j]
    forms = [
        table,
        np.fmin(table, table.T),
        sp.coo_array((d, (i, j)), table.shape),
        (i, j, d),
        np.column_stack([j, i, d]),
        pd.DataFrame({"a": 10 * i, "b": 10 * j, "metres": d}),
        pd.DataFrame(table, names, names).iloc[:, ::-1],
        list(zip(names[i], names[j], d, strict=True)),
    ]
    for form in forms:
        assert_allclose(rf.localize(form).distances, cdist(points, points), atol=1e-9)
    assert_allclose(
        rf.localize(forms[-1]).predict("n03", ["n07"]), cdist(points[[3]], points[[7]])[0]
    )


@pytest.mark.parametrize("factor", [1e-12, 1, 1e12])
def test_anchors_give_absolute_positions(factor):
    table, points = sensor_problem(1, 0.35)
    points = factor * (points + 1000)
    found = rf.localize(factor * table, anchors={node: points[node] for node in (5, 50, 99)})
    assert_allclose(found.positions, points, rtol=1e-11)
    assert_array_equal(np.flatnonzero(found.anchored), [5, 50, 99])


def test_a_node_caught_on_the_wrong_side_jumps():
    from rankfill.applications.localization.distance_graph import Graph
    from rankfill.applications.localization.stress import Stress
    from rankfill.iteration import Controls

    points = np.vstack([np.random.default_rng(0).random((12, 2)) * [1, 0.2], [0.5, 1]])
    start = points * np.where(np.arange(13)[:, None] == 12, [1, -1], 1)
    stress = Stress(Graph.of(cdist(points, points)), np.arange(13) < 3)
    assert_allclose(stress.minimise(start, Controls("stress", 50, 1e-6))[0], points, atol=1e-9)


def test_nodes_that_can_be_mirrored_are_flagged(rng):
    points = rng.random((32, 2))
    known = np.zeros((32, 32), bool)
    known[:20, :20] = known[18:30, 18:30] = True  # two clusters that share two nodes
    known[30, :2] = known[31, [0, 1, 30]] = True
    with pytest.warns(rf.DataWarning, match="nodes 20, 21"):
        found = rf.localize(np.where(known, cdist(points, points), np.nan))
    assert_array_equal(np.flatnonzero(found.unfixed), np.arange(20, 32))


def test_nodes_in_one_place():
    points = np.array([[0, 0], [0, 0], [1, 0], [0, 1], [1, 1.0]])
    assert_allclose(rf.localize(cdist(points, points)).distances, cdist(points, points), atol=1e-9)


@pytest.mark.parametrize(
    ("distances", "options", "message"),
    [
        (([0, 2], [1, 3], [1, 1]), {}, "disconnected, in 2 parts.*nodes 2, 3"),
        (([0], [10**9], [1]), {}, "disconnected"),
        ([[0, -1], [-1, 0]], {}, "node 0 to 1 is -1"),
        ([[1, 2], [2, 0]], {}, "from itself"),
        (np.ones((4, 5)), {}, "square matrix"),
        (1 - np.eye(3), {"anchors": {0: (0, 0), 1: (1, 0), 2: (2, 0)}}, "one line"),
    ],
)
def test_faults_are_named(distances, options, message):
    with pytest.raises(ValueError, match=message):
        rf.localize(distances, **options)


@quiet
@pytest.mark.parametrize(("noise", "limit"), [(0, 1e-9), (0.03, 0.02)])
def test_a_winding_field_is_not_straightened(rng, noise, limit):
    x, y = (points := rng.random((600, 2))).T
    points = points[~(((x > 0.2) & (abs(y - 0.3) < 0.1)) | ((x < 0.8) & (abs(y - 0.7) < 0.1)))]
    exact = cdist(points, points)
    table = np.where(exact < 0.14, exact * rng.normal(1, noise, exact.shape), np.nan)
    assert position_error(rf.localize(table).positions, points) < limit


def test_a_wrong_distance_is_pointed_out():
    table = sensor_problem(0, 0.4)[0]
    table[3, 40] = 5
    with pytest.warns(rf.DataWarning, match="nodes 3, 40"):
        rf.localize(table)
