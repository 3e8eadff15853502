import datetime
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import from_ratings, planted, ratings

DATA = Path(__file__).parents[1] / "data"
TABLE = planted((6, 5), 1, observed=0.9, noise=0.1)[0]


@pytest.fixture
def saved(tmp_path):
    rf.complete(from_ratings(ratings())).save(tmp_path / "model.rf")
    return tmp_path / "model.rf"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


def test_a_loaded_fit_does_all_that_the_fit_did(tmp_path):
    data = from_ratings(ratings())
    fit = rf.complete(data)
    fit.save(tmp_path / "model")
    loaded = rf.load(tmp_path / "model")
    assert repr(loaded) == repr(fit)
    for call in (
        lambda each: each.recommend()[0],
        lambda each: each.interval("u001", [7, 1007]),
        lambda each: each.transform(data),
        lambda each: each.fill(data),
        lambda each: each.sample(data=data)[0],
        lambda each: rf.complete(data, init=each).to_dense(),
    ):
        assert_array_equal(call(loaded), call(fit))
    with pytest.raises(ValueError, match="pass the data"):
        loaded.fill()


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index(["007", "7", "NA", "é", "", "a\0"], name="who"),
        pd.Index([7, "7", 7.5, (1, "a"), b"x", datetime.date(2020, 1, 1)], dtype=object),
        pd.Index(np.arange(6, dtype=np.uint64) + 2**63),
        pd.date_range("2020", periods=6, tz="Europe/Paris", name="day")[[0, 2, 1, 3, 4, 5]],
        pd.period_range("2020", periods=6, freq="M"),
        pd.to_timedelta(range(6), "h"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]], names=["x", "y"]),
    ],
)
def test_labels_keep_their_types(tmp_path, labels):
    fit = rf.complete(pd.DataFrame(TABLE, labels))
    fit.save(tmp_path / "model")
    loaded = rf.load(tmp_path / "model")
    pd.testing.assert_index_equal(loaded.row_labels, labels)
    assert_allclose(loaded.predict(labels, 2), fit.to_dense()[:, 2])


@pytest.mark.parametrize("name", ["ratings", "table", "als"])
@pytest.mark.parametrize("version", [1, 2])
def test_files_of_each_version_open_whole(version, name):
    expected = json.loads((DATA / f"version{version}.json").read_text())[name]
    fit = rf.load(DATA / f"version{version}_{name}.rf")
    rows, cols = fit.row_labels[:3], fit.col_labels[:3]
    assert_allclose(fit.predict(rows, cols), expected["predict"], rtol=1e-6)
    assert fit.recommend(rows[0], 3)[0].tolist() == expected["recommend"]
    new = pd.DataFrame([[4.0, 2.0, np.nan]], columns=cols)
    assert_allclose(fit.transform(new).iloc[0, 2], expected["transform"], rtol=1e-4)
    if fit.method == "complete":
        assert_allclose(fit.interval(rows[0], cols[0]), expected["interval"], rtol=1e-6)


class TestAVersion1FileWithRareItems:
    """The four scores of the item i15 were all 60, and 0.3.0 filled these new users with 4e12."""

    @pytest.fixture(params=["as it is", "saved again"])
    def fit(self, request, tmp_path):
        fit = rf.load(DATA / "version1_rare_items.rf")
        fit.save(tmp_path / "model")
        return fit if request.param == "as it is" else rf.load(tmp_path / "model")

    def test_known_labels_keep_their_predictions_and_intervals(self, fit):
        expected = json.loads((DATA / "version1_rare_items.json").read_text())
        cells = [["u0"], ["u9"], ["u40"]], ["i0", "i5", "i15"]
        assert_allclose(fit.predict(*cells), expected["predict"], rtol=1e-9)
        assert_allclose(fit.interval(*cells), expected["interval"], rtol=1e-9)

    def test_new_users_stay_in_range(self, fit):
        new = pd.DataFrame({"i0": [50.0, 60, 70], "i15": [20.0, 90, 61]}, columns=fit.col_labels)
        filled = fit.transform(new.astype(float)).to_numpy()
        assert np.all((filled > 0) & (filled < 100))


@pytest.mark.parametrize("share", [0.001, 0.5, 0.9999])
def test_a_truncated_file(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match="truncated or damaged"):
        rf.load(saved)


def test_foreign_files(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n")
    np.savez(tmp_path / "arrays.npz", a=np.ones(3))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not a rankfill model"):
            rf.load(path)


def test_a_newer_file(saved):
    rewrite(saved, "model.json", lambda text: json.dumps(json.loads(text) | {"version": 99}))
    with pytest.raises(ValueError, match="version 99.*upgrade"):
        rf.load(saved)


def npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("rows/bias.npy", lambda _: npy(np.ones(3))),
        ("rows/bias.npy", lambda _: npy(np.array([print] * 150))),
        (
            "rows/bias.npy",
            lambda old: old.replace(b"(150,), }" + b" " * 9, b"(150000000000,), }"),
        ),
        ("seen/columns.npy", lambda old: npy(np.load(io.BytesIO(old)) + 1000)),
        ("bayes/cols/covariances.npy", lambda old: npy(-np.load(io.BytesIO(old)))),
        ("bayes/cols/noise/precisions.npy", lambda old: npy(0 * np.load(io.BytesIO(old)))),
        ("u.npy", lambda old: npy(np.nan * np.load(io.BytesIO(old)))),
        ("model.json", lambda old: old.replace(b'"bayes"', b'"Popen"')),
        ("model.json", lambda old: old.replace(b'"gaussian"', b'"Popen"')),
        ("model.json", lambda old: old.replace(b'"bayes/scale"', b'"x"')),
    ],
)
def test_a_file_that_lies(saved, name, change):
    rewrite(saved, name, change)
    with pytest.raises(ValueError, match="damaged"):
        rf.load(saved)


def test_a_failed_save_leaves_the_earlier_file(saved, monkeypatch):
    def fail(*_, **__):
        raise OSError("disk full")

    before, fit = saved.read_bytes(), rf.load(saved)
    monkeypatch.setattr(np, "save", fail)
    with pytest.raises(OSError, match="disk full"):
        fit.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
