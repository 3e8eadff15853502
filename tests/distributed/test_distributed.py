"""The same answers from two worker processes on loopback as from this one."""

import copy
import json
import os
import pickle
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import ratings
from rankfill.completion import ON_WORKERS, SOLVERS
from rankfill.distributed import loading

NAMES = {"row": "user", "col": "film", "value": "stars"}
FRAME = ratings()
FITS = {
    "als": lambda data: rf.als(data, 3, 2.0),
    "als, validated": lambda data: rf.als(
        data, 3, bias=True, scale_lam=True, solver="cg", tol=1e-3
    ),
    "als, l1": lambda data: rf.als(data, 2, 1.0, loss="l1", max_iter=4, tol=0),
    "soft_impute": lambda data: rf.soft_impute(data, 15),
    "soft_impute, proximal": lambda data: rf.soft_impute(
        data, 30, method="proximal", max_iter=2, tol=0
    ),
    "complete": rf.complete,
    "als, twins": lambda data: rf.als(data, 1, 2.0, backend="numpy", max_iter=2, tol=0),
}


@pytest.fixture(scope="module")
def client():
    sizes = {"n_workers": 2, "threads_per_worker": 1}
    with (
        LocalCluster(**sizes, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


def both(client, frame, partitions=3, **options):
    spread = rf.from_dask(dd.from_pandas(frame, partitions), **NAMES, client=client, **options)
    return spread, rf.Observations.from_frame(frame, **NAMES, **options)


@pytest.fixture(scope="module")
def pair(client):
    return both(client, FRAME)


def assert_same_fit(got, expected, atol=1e-9):
    assert got.row_labels.tolist() == expected.row_labels.tolist()
    assert (got.rank, got.n_iter) == (expected.rank, expected.n_iter)
    assert_allclose(got.to_dense(), expected.to_dense(), rtol=0, atol=atol)


@pytest.mark.parametrize("name", FITS)
def test_the_same_fit(pair, name):
    assert_same_fit(*map(FITS[name], pair))


@pytest.mark.parametrize("name", ["als", "soft_impute", "complete"])
def test_the_same_fit_in_float32(client, name):
    spread, local = map(FITS[name], both(client, FRAME.astype({"stars": "f"})))
    assert spread.u.dtype == np.float32
    assert_same_fit(spread, local, 1e-4)


def test_the_same_fit_of_weighted_entries_in_their_own_units(client, rng):
    frame = FRAME.assign(w=rng.integers(0, 3, len(FRAME)), film=FRAME.film % 7)
    frame["stars"] *= 100.0**frame.film
    spread, local = (
        rf.complete(data) for data in both(client, frame, weights="w", duplicates="mean")
    )
    assert np.ptp(local.col_scale) > 1e6
    assert_allclose(*(fit.to_dense() / local.col_scale for fit in (spread, local)), atol=1e-9)


@pytest.mark.parametrize("solve", [rf.complete, lambda data: rf.soft_impute(data, 80)])
def test_the_same_fit_where_float64_data_is_worked_on_in_float32(client, rng, solve):
    frame = ratings(1000, 600)
    frame["stars"] += rng.normal(0, 0.1, len(frame))
    assert len(frame) > 1e5
    assert_same_fit(*map(solve, both(client, frame)))


@pytest.mark.parametrize("noise", [None, "student"])
def test_the_same_fit_and_outliers_under_gross_errors(client, noise):
    frame = FRAME.copy()
    frame.loc[[5, 50], "stars"] = 55, -300
    spread, local = (rf.complete(data, noise=noise) for data in both(client, frame))
    assert spread.spec.noise == "student"
    assert_same_fit(spread, local, 1e-6)
    found, expected = spread.outliers(10), local.outliers(10)
    assert [list(cell) for cell in zip(*found[:3], strict=True)] == frame.values[[50, 5]].tolist()
    assert_allclose(found.scores, expected.scores, rtol=1e-6)


def test_the_same_svd(pair):
    spread, local = (rf.svd(data, 4, missing="zero") for data in pair)
    assert_allclose(spread.to_dense(), local.to_dense(), atol=1e-9)


def test_blocks_are_balanced_and_the_entries_stay_on_the_workers(client, monkeypatch):
    monkeypatch.setattr(loading, "BLOCK", 800)
    spread, local = both(client, FRAME, 20)
    for rows in (spread.by_row, spread.by_col):
        sizes = np.diff(rows.header.offsets[rows.edges])
        assert len(sizes) == 4
        assert np.ptp(sizes) <= 2 * rows.counts.max()
    fit = FITS["als"](spread)
    assert_same_fit(fit, FITS["als"](local))
    assert len(fit.seen.columns) == len(spread.by_row.header.values) == 0


@pytest.mark.filterwarnings("ignore:the fit does not know 1 row label")
def test_what_needs_the_entries_asks_the_workers(pair, tmp_path):
    spread, local = map(FITS["als"], pair)
    spread.save(tmp_path / "model")
    for fit in (spread, copy.deepcopy(spread), rf.load(tmp_path / "model")):
        for given in ({}, {"rows": ["u149", "nobody", "u000", "u149"]}, {"candidates": [7, 3007]}):
            for got, expected in zip(
                fit.recommend(**given)[0], local.recommend(**given)[0], strict=True
            ):
                assert_array_equal(got, expected)
    assert_allclose(spread.fill(), local.fill(), atol=1e-9)
    held = [data.split(0.2)[1] for data in pair]
    assert_allclose(spread.evaluate(held[0]), local.evaluate(held[1]))
    assert spread.evaluate_ranking(held[1]) == local.evaluate_ranking(held[1])
    assert_array_equal(pickle.loads(pickle.dumps(spread)).to_dense(), spread.to_dense())
    pair[0].T.save(tmp_path / "entries")
    assert_array_equal(rf.Observations.open(tmp_path / "entries").values, pair[1].T.values)


@pytest.mark.parametrize("name", sorted(set(SOLVERS) - set(ON_WORKERS)))
def test_other_solvers_say_that_they_cannot(pair, name):
    ranks = {"svt": [], "min_nuclear_norm": [], "complete_subspaces": [2, 2]}.get(name, [2])
    with pytest.raises(ValueError, match="on Dask workers"):
        SOLVERS[name](pair[0], *ranks)


@pytest.mark.parametrize("call", [rf.diagnose, rf.pca, rf.robust_pca, lambda data: data.values])
def test_nothing_else_gathers_the_entries(pair, call):
    with pytest.raises(ValueError, match="on Dask workers"):
        call(pair[0])


def test_repeats_and_holes_across_partitions(client):
    frame = pd.DataFrame({"user": [1, 2, 3, 1], "film": [5, 6, 7, 5], "stars": [1, 2, np.nan, 4]})
    for rule in ("mean", "last"):
        spread, local = both(client, frame, 4, duplicates=rule)
        assert_array_equal(*(data.fill_from(np.zeros((3, 3))) for data in (spread, local)))
    with pytest.raises(ValueError, match=r"\(1, 5\) is given as both"):
        both(client, frame, 4)


def test_bad_input_is_named(client):
    for frame, message in (
        (FRAME.rename(columns={"film": "item"}), "no column named 'film'"),
        (FRAME.assign(stars=FRAME.stars.mask(FRAME.index == 2000, np.inf)), "is inf"),
        (FRAME.assign(stars="many"), "holds 'many'"),
        (FRAME[:0], "no observed entry"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            rf.complete(rf.from_dask(dd.from_pandas(frame, 2), **NAMES))
    with pytest.raises(TypeError, match="Dask DataFrame"):
        rf.from_dask(FRAME, **NAMES)


def test_the_command(client, run):
    dd.from_pandas(FRAME, 3).to_parquet("parts", write_index=False)
    FRAME.to_parquet("whole.parquet")
    remote = f"complete parts --long --scheduler {client.scheduler.address}"
    reports = [
        json.loads(run(f"{line} --holdout 0.1 --missing 1 --save {name}.rf --json"))
        for name, line in (("spread", remote), ("local", "complete whole.parquet --long"))
    ]
    assert reports[0]["entries"] == np.count_nonzero(FRAME.stars != 1)
    assert reports[0]["holdout"] == pytest.approx(reports[1]["holdout"])
    assert_same_fit(rf.load("spread.rf"), rf.load("local.rf"))
    assert "--method" in run(f"{remote} --method sgd --rank 2", status=1)
    FRAME.assign(film=FRAME.film % 3).to_parquet("hive", partition_cols=["film"])
    assert "--row" in run(remote.replace("parts", "hive"), status=1)
    os.mkdir("swapped")
    swapped = pd.DataFrame({"a": FRAME.stars / 4, "b": FRAME.user, "c": FRAME.film})
    for count in (0, 500):
        swapped[:count].to_parquet(f"swapped/{count}.parquet", index=False)
    assert "fractions" in run(remote.replace("parts", "swapped"), status=1)
    assert "--scheduler" in run("complete parts --long", status=1)


def test_a_fit_outlives_its_client(client):
    with Client(client.scheduler.address, set_as_default=False) as brief:
        fit = FITS["als"](both(brief, FRAME)[0])
    assert np.isfinite(fit.predict("u001", 7))
    with pytest.raises(ValueError, match="client has closed"):
        fit.recommend("u001")


@pytest.mark.parametrize("solve", [rf.complete, lambda data, **o: rf.soft_impute(data, 15, **o)])
def test_a_killed_worker_changes_nothing(client, pair, solve):
    client.wait_for_workers(2)
    holder = client.who_has(pair[0].by_row.futures[:1]).popitem()[1][0]
    victim = client.run(os.getpid)[holder]

    def kill(step):
        if step.n_iter == 2:
            os.kill(victim, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    fit = solve(pair[0], callback=kill)
    assert fit.n_iter > 2
    assert_same_fit(fit, solve(pair[1]))
    client.wait_for_workers(2)

    assert victim not in client.run(os.getpid).values()
