"""Observations that are built from chunks, saved, and opened in place."""

import json
import pickle
import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import planted
from rankfill import Observations
from rankfill.completion import SOLVERS
from rankfill.observations.out_of_core import runs

NAMES = {"row": "user", "col": "film", "value": "stars"}
FRAME = pd.DataFrame(
    {"user": ["b", "007", "7", "b"], "film": [30, 10, 30, 20], "stars": [1, 2, 3, np.nan], "w": 2.0}
)


@pytest.fixture(autouse=True, scope="module")
def short_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runs, "RUN", 7)
        yield


def assert_same(got, expected):
    assert got.shape == expected.shape
    for name in ("rows", "cols", "values", "weights", "row_labels", "col_labels"):
        assert_array_equal(getattr(got, name), getattr(expected, name))
        assert_array_equal(getattr(got.T, name), getattr(expected.T, name))


@given(
    size=st.integers(0, 300),
    parts=st.integers(1, 9),
    rule=st.sampled_from(["mean", "last"]),
    dtype=st.sampled_from("fd"),
    flags=st.tuples(*[st.booleans()] * 3),
)
def test_chunks_give_what_the_whole_would(tmp_path_factory, size, parts, rule, dtype, flags):
    (labelled, weighted, on_disk), rng = flags, np.random.default_rng(size)
    fields = [rng.integers(0, 12, size), rng.integers(0, 9, size), rng.random(size).astype(dtype)]
    fields += [rng.uniform(1, 2, size)] * weighted
    options = {"path": tmp_path_factory.mktemp("chunks") / "all" if on_disk else None}
    places = np.array_split(np.arange(size), parts)
    if labelled:
        frame = pd.DataFrame(dict(zip([*NAMES.values(), "w"], fields, strict=False)))
        frame["user"] = "u" + frame.user.astype(str)
        names = NAMES | {"weights": "w" if weighted else None}
        chunks, options = (frame.iloc[each] for each in places), options | names
        whole = Observations.from_frame(frame, **names, duplicates=rule)
    else:
        chunks = ([field[each] for field in fields] for each in places)
        whole = Observations(*fields[:3], weights=(*fields, None)[3], duplicates=rule)
    assert_same(Observations.from_chunks(chunks, duplicates=rule, **options), whole)


def test_a_chunk_may_reuse_its_arrays():
    def chunks(line=np.zeros(1, np.int32)):  # noqa: B008
        for line[0] in range(3):
            yield line, line, line

    assert Observations.from_chunks(chunks(), (5, 4)).values.tolist() == [0, 1, 2]


def test_an_empty_chunk_has_no_say():
    chunks = [([], [], []), ([0], [0], np.ones(1, "f"), [2])]
    assert Observations.from_chunks(chunks).dtype == np.float32


def test_huge_ids_stay_apart_in_any_integer_dtypes():
    ids = [(2**60 + 1, "i8"), (2**63 + 5, "u8"), (2**60 + 2, object)]
    chunks = (FRAME[:1].assign(user=np.array([each], dtype)) for each, dtype in ids)
    assert Observations.from_chunks(chunks, **NAMES).row_labels.tolist() == sorted(dict(ids))


def test_categories_in_any_order():
    frame = FRAME.assign(user=pd.Categorical(FRAME.user, ["b", "7", "007"]))
    whole = Observations.from_frame(FRAME, **NAMES)
    assert_same(Observations.from_chunks([frame[:3], frame[3:]], **NAMES), whole)


@pytest.mark.parametrize(
    ("chunks", "options", "message"),
    [
        ([], {}, "no chunk"),
        ([([0], [0], [1]), ([0], [-1], [1])], {}, r"chunk 1: cols\[0\] is -1"),
        ([([5], [0], [1])], {"shape": (2, 2)}, "must be below 2"),
        ([([0], [0], [1]), ([3], [1], [np.inf])], {}, "row 3, column 1 is inf"),
        ([(range(20), [0] * 20, [1] * 20), ([19], [0], [2])], {}, r"\(19, 0\) is given as both"),
        ([([0], [0], [1]), ([1], [0], [1], [1])], {}, "some chunks have weights"),
        ([FRAME], {}, "row=, col= and value="),
        ([FRAME, FRAME.assign(user=7)], NAMES, "such as '007' and 7"),
        ([FRAME.assign(user=pd.Timestamp("2020")), FRAME], NAMES, "different types"),
        (FRAME, NAMES, "use Observations.from_frame"),
        ([FRAME.assign(user=1j)], NAMES, "chunk 0: .* cannot be saved"),
        ([FRAME], NAMES | {"shape": (3, 3)}, "leave shape out"),
    ],
)
def test_a_fault_is_named_and_an_earlier_file_stays(tmp_path, chunks, options, message):
    path = tmp_path / "entries"
    path.write_text("earlier")
    with pytest.raises((TypeError, ValueError), match=message):
        Observations.from_chunks(chunks, path=path, **options)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.filterwarnings("ignore::rankfill.ConvergenceWarning")
@pytest.mark.parametrize("name", SOLVERS)
def test_every_solver_fits_an_opened_file_in_place(tmp_path, name):
    known = Observations.from_dense(3 + planted((40, 30), 3, observed=0.7, noise=0.1)[0])
    known.save(tmp_path / "entries")
    opened = Observations.open(tmp_path / "entries")
    assert not opened.by_col.csr.values.flags.writeable
    options = {} if name in ("svt", "min_nuclear_norm") else {"rank": 4}
    options |= {"n_subspaces": 1} if name == "complete_subspaces" else {}
    fits = [SOLVERS[name](data, max_iter=5, **options) for data in (opened, known)]
    assert_allclose(fits[0].fill(), fits[1].fill(), atol=1e-6)
    assert_same(pickle.loads(pickle.dumps(opened)), known)
    assert_same(opened.split()[1], known.split()[1])


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_any_version_opens_and_may_be_saved_over_itself(tmp_path, version):
    path = shutil.copy(Path(__file__).parents[2] / "data" / f"version{version}.rfo", tmp_path)
    opened = Observations.open(path)
    opened.save(path)
    for each in (opened, Observations.open(path)):
        assert_same(each, Observations.from_frame(FRAME, **NAMES, weights="w"))


def test_a_flipped_bit_in_the_labels_is_noticed(tmp_path):
    Observations.from_frame(FRAME, **NAMES).save(tmp_path / "entries")
    whole = (tmp_path / "entries").read_bytes()
    for at in range(whole.index(b'"labels"'), len(whole), 3):
        (tmp_path / "flipped").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(ValueError, match="checksum"):
            Observations.open(tmp_path / "flipped")


def test_no_damage_changes_the_entries_in_silence(tmp_path):
    known, path = Observations.from_frame(FRAME, **NAMES, weights="w"), tmp_path / "entries"
    known.save(path)
    whole = path.read_bytes()
    end = whole.index(b'{"shape"')
    described = json.loads(whole[end:])
    changes = {"shape": [10**9, 3], "size": 4, "capacity": 2**70, "dtype": "int8", "labels": [None]}
    lies = (json.dumps(described | {key: value}).encode() for key, value in changes.items())
    unchecked = whole[:24] + struct.pack("<QQQ", 1, end, 0) + whole[48:end]  # as version 1
    flips = (whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :] for at in range(0, end, 3))
    refused = 0
    for damaged in (b"", whole[:end], whole[:70], *(unchecked + lie for lie in lies), *flips):
        (path := tmp_path / f"{refused}").write_bytes(damaged)
        try:
            assert_same(Observations.open(path), known)  # the damage was to padding
        except ValueError as fault:
            assert str(path) in str(fault)  # noqa: PT017
            refused += 1
    assert refused > 50
    with pytest.raises(ValueError, match="not a rankfill model"):
        rf.load(path)
