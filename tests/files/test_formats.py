"""Workbooks and Parquet, and tables that go from one format to another."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from sample_tables import FILLED, NAMED, RATINGS, TABLE

MIXED = TABLE.assign(
    note=["=1+1", "{=SUM(A1)}", "http://a.b", "007", "+1", "@x"] * 5,
    day=pd.date_range("2024-01-01", periods=30),
    whole=range(30),
).rename(columns={"a": "=a"})


@pytest.mark.parametrize("source", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("target", ["tsv.gz", "xlsx", "parquet"])
def test_any_table_to_any_table(run, source, target):
    plain = {"engine_kwargs": {"options": {"strings_to_formulas": False, "strings_to_urls": False}}}
    frame = MIXED.replace("{=SUM(A1)}", "{}") if source == "xlsx" else MIXED
    writer = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[source]
    writer(f"in.{source}", index=False, **(plain if source == "xlsx" else {}))
    run(f"complete in.{source} --ignore whole -o out.{target}")
    readers = {
        "xlsx": lambda name: pd.read_excel(name, engine="openpyxl"),
        "parquet": pd.read_parquet,
    }
    out = readers.get(target, lambda name: pd.read_csv(name, sep="\t"))(f"out.{target}")
    if target == "tsv.gz" and source != "csv":  # where they were text, and would now be formulas
        frame = frame.replace("=1+1", "'=1+1").rename(columns={"=a": "'=a"})
    assert out.columns.tolist() == frame.columns.tolist()
    assert_array_equal(out.iloc[:, :5], FILLED.round(2))
    assert (out.note.tolist(), out.whole.astype(int).tolist()) == (
        frame.note.tolist(),
        list(range(30)),
    )
    assert pd.to_datetime(out.day).tolist() == frame.day.tolist()
    if target == "xlsx":
        cells = [cell for row in openpyxl.load_workbook("out.xlsx").active for cell in row]
        assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
        assert any(isinstance(cell.value, datetime.datetime) for cell in cells) == (source != "csv")


def test_sheets(run):
    with pd.ExcelWriter("in.xlsx") as book:
        pd.DataFrame({"About": ["this file"]}).to_excel(book, sheet_name="notes", index=False)
        NAMED.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    assert json.loads(run("complete in.xlsx --json"))["warnings"] == []
    run("complete in.xlsx -o out.npy")
    assert_allclose(np.load("out.npy"), FILLED)
    assert "would lose" in run("complete in.xlsx -o in.xlsx", 1)
    with pd.ExcelWriter("in.xlsx") as book:
        for name in ("first", "second"):
            RATINGS.to_excel(book, sheet_name=name, index=False)
    assert "--sheet: first, second" in run("complete in.xlsx --long", 1)
    assert f"{len(RATINGS)} entries" in run("complete in.xlsx --long --sheet second")


def test_parquet_keeps_its_index_and_its_large_integers(run):
    NAMED.assign(key=2**60 + np.arange(30)).rename_axis("who").to_parquet("in.parquet")
    run("complete in.parquet --ignore key -o out.parquet --save model")
    out = pd.read_parquet("out.parquet")
    assert (out.index.tolist(), out.key.iloc[1]) == (
        rf.load("model").row_labels.tolist(),
        2**60 + 1,
    )


def test_parquet_columns_keep_their_types(run):
    others = {
        "code": ["02134", None, "1e3"] * 10,
        "group": pd.Categorical(["x", "y", None] * 10),
        "key": pd.array([2**60 + 1, None, 5] * 10, "Int64"),
        "tags": [[1, 2]] * 30,
    }
    TABLE.assign(**others).set_axis(pd.period_range("2020-01", periods=30, freq="M")).to_parquet(
        "in.parquet"
    )
    assert json.loads(run("complete in.parquet -o out.parquet --ignore group --json"))["shape"] == [
        30,
        5,
    ]
    before, after = (pd.read_parquet(name)[list(others)] for name in ("in.parquet", "out.parquet"))
    pd.testing.assert_frame_equal(after, before)
