"""What is written has all that the input had, and fills that look like their columns."""

import csv
import datetime
import io
import json
import os
import random
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pyarrow import parquet

import rankfill as rf
from problems import planted
from rankfill.cli import complete
from rankfill.files import splice, workbook

VALUES = (50 + 10 * planted((12, 3), 1, observed=0.85, noise=0.1)[0]).round(1)
TABLE = pd.DataFrame(VALUES, columns=list("abc"))
ODD_TEXTS = [
    "Zoë",
    "a, b",
    "x;y",
    'a "b"',
    "two\nlines",
    "=1+1",
    "007 x",
    "tab\there",
    "#9",
    "p|q::r",
]
REMARKS = ["# made today, by us", '# a 5" disk; "or so', "% cite: 10.1000/1", "#"]


class RandomFile:
    """A table in a random dialect. `pattern` matches its text with a number in each hole."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.separator = pick.choice([",", ",", ";", "\t", "|", " ", "::"])
        self.decimal = pick.choice(".," if self.separator in ";\t" else "...,")
        self.quote_all = self.separator not in (" ", "::") and pick.random() < 0.25
        self.padding = pick.choice(["", "", " "]) if self.separator != "\t" else ""
        self.line_end = pick.choice(["\n", "\r\n", "\r"])
        self.encoding = pick.choice(["utf-8", "utf-8", "utf-8-sig", "cp1252", "utf-16"])
        self.hole = pick.choice(["NA", "?", "n/a"] + [""] * 3 * (self.separator != " "))
        self.ending = {"\t": pick.choice([".tsv", ".txt"]), ",": ".csv"}.get(self.separator, ".dat")
        self.text = self.pattern = ""
        self.rows = list(self._rows(seed))
        self.remarks = pick.sample(REMARKS, pick.randint(0, 3))
        for line in [*self.remarks, *[""] * pick.randint(0, 1)]:
            self._add(line + self.line_end)
        for row in self.rows:
            self._add_row(row)
        if pick.random() < 0.3:
            self.remarks.append("Source: ours")
            self._add(self.line_end + self.remarks[-1])

    def _rows(self, seed):
        """The header, and then the cells, with None for a hole."""
        pick = self.random
        values = planted((pick.randint(6, 25), pick.randint(2, 5)), 1, observed=1, seed=seed)[0]
        scales = [pick.choice([1, 30, 200]) for _ in values.T]
        decimals = [pick.choice([1, 2, 4]), *(pick.choice([0, 1, 3]) for _ in scales[1:])]
        named, noted = pick.random() < 0.7, pick.random() < 0.5
        names = [pick.choice(["x", "dry mass ", "größe, kg "]) + str(j) for j in range(len(scales))]
        yield ["name"] * named + names + ["note"] * noted
        for i, row in enumerate(values):
            cells = [
                f"{(x + 9) * k:.{d}f}".replace(".", self.decimal)
                for x, k, d in zip(row, scales, decimals, strict=True)
            ]
            if i > 1 and pick.random() < 0.5:
                cells[pick.randrange(len(cells))] = None
            yield (
                [f"{pick.choice(ODD_TEXTS)} {i}"] * named + cells + [pick.choice(ODD_TEXTS)] * noted
            )

    def _add_row(self, row):
        for index, cell in enumerate(row):
            text = self.hole if cell is None else cell
            special = '"\n' + self.separator + "\t" * (self.separator == " ")
            if self.quote_all or any(mark in text for mark in special):
                text = '"' + text.replace('"', '""') + '"'
            if index:
                self._add(self.separator)
            self._add(self.padding * bool(index) + text, is_hole=cell is None)
        self._add(self.line_end)

    def _add(self, text, is_hole=False):
        self.text += text
        self.pattern += rf' ?"?-?\d+(\{self.decimal}\d+)?"?' if is_hole else re.escape(text)


def splice_in_blocks(monkeypatch, rows):
    monkeypatch.setattr(splice, "_BLOCK_CELLS", rows)
    monkeypatch.setattr(splice, "_FEWEST_BLOCK_ROWS", rows)


@pytest.mark.parametrize("seed", range(60))
def test_any_table_in_any_dialect_changes_in_its_holes_alone(run, monkeypatch, seed):
    if seed % 2:
        splice_in_blocks(monkeypatch, rows=3)
    file = RandomFile(seed)
    path = Path("table" + file.ending)
    path.write_bytes(file.text.encode(file.encoding))
    options = "--method als --rank 1 --lam 0.01 --json"
    options += f" --encoding {file.encoding}" * (not file.encoding.startswith("utf-8"))
    other = "other.csv" if file.separator == "\t" else "other.tsv"
    run(f"complete {path} -o {other} {options}")
    report = json.loads(run(f"complete {path} -o {path} {options}"))
    assert report["filled"] == sum(row.count(None) for row in file.rows)
    assert re.fullmatch(file.pattern, path.read_bytes().decode(file.encoding))

    converted = Path(other).read_bytes().decode(file.encoding)
    for remark in file.remarks:
        assert remark + "\n" in converted
        converted = re.sub(f"(?m)^{re.escape(remark)}\n", "", converted, count=1)
    rows = filter(
        None, csv.reader(io.StringIO(converted), delimiter="\t" if "tsv" in other else ",")
    )
    for given, written in zip(file.rows, rows, strict=True):
        assert [cell and own.strip() for cell, own in zip(given, written, strict=True)] == given


def test_remarks_reach_every_format_that_can_hold_them(run):
    text = "# cite us, please\nRig 4\n\n" + TABLE.to_csv(index=False) + "Source: the lab\n"
    run("complete in.csv -o out.xlsx", text=text)
    first = [row[0] for row in openpyxl.load_workbook("out.xlsx").active.values]
    assert (first[:4], first[-1]) == (["# cite us, please", "Rig 4", None, "a"], "Source: the lab")
    run("complete in.csv -o out.parquet")
    remarks = json.loads(parquet.read_schema("out.parquet").metadata[b"remarks"])
    assert remarks == ["# cite us, please", ["Rig 4"], ["Source: the lab"]]


def test_a_skipped_line_is_kept(run):
    text = "a,b\n1,2\n7,7\n3,\n4,8\n"
    run("complete in.csv --skip 3 --method als --rank 1 --lam 0 -o in.csv", text=text)
    assert Path("in.csv").read_text() == text.replace("3,\n", "3,6\n")


def test_short_rows_grow_to_hold_their_fills(run, monkeypatch):
    splice_in_blocks(monkeypatch, rows=2)
    filled = run(
        "complete in.csv --method als --rank 1 --lam 0", text="a,b,c\n1,2,3\n2\n4,8,12\n3,6"
    )
    assert filled == "a,b,c\n1,2,3\n2,4,6\n4,8,12\n3,6,9\n"


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(2001, 2013),
        pd.date_range("2020-01-01", periods=12, tz="Europe/Paris", name="day"),
        pd.MultiIndex.from_product([list("xyz"), range(4)], names=["site", None]),
    ],
)
def test_parquet_is_filled_in_place_with_its_index_and_types(run, index):
    frame = TABLE.assign(b=TABLE.b.round().astype("Int16"), c=TABLE.c.astype(np.float32)).set_axis(
        index
    )
    frame.attrs = {"source": "the lab"}
    frame.to_parquet("in.parquet")
    run("complete in.parquet -o out.csv")
    assert pd.read_csv("out.csv").iloc[:, 0].astype(str).str[:4].tolist() == [
        str(label)[:4] for label in index.get_level_values(0)
    ]
    run("complete in.parquet --digits 2 -o digits.parquet")
    assert (pd.read_parquet("digits.parquet").b % 1).any()
    run("complete in.parquet -o in.parquet")
    filled = pd.read_parquet("in.parquet")
    assert (filled.attrs, filled.isna().any(axis=None)) == (frame.attrs, False)
    pd.testing.assert_frame_equal(filled.mask(frame.isna()), frame, check_freq=False)


def test_a_workbook_gets_as_text_what_its_types_cannot_hold(run):
    others = {
        "born": [datetime.date(1850, 3, 4), datetime.date(1950, 3, 4)] * 6,
        "seen": pd.date_range("2020-01-01 08:00", periods=12, tz="Asia/Tokyo"),
        "price": [Decimal("0.25"), None] * 6,
    }
    parquet.write_table(pa.table(TABLE.assign(**others)), "in.parquet")
    run("complete in.parquet -o out.xlsx")
    _, first, second, *_ = openpyxl.load_workbook("out.xlsx").active.values
    assert first[3:] == ("1850-03-04", "2020-01-01 08:00:00+09:00", 0.25)
    assert second[3] == datetime.datetime(1950, 3, 4)


def test_a_workbook_keeps_its_other_sheets_and_its_layout(run):
    with pd.ExcelWriter("in.xlsx") as book:
        pd.DataFrame({"About": ["this file"]}).to_excel(book, sheet_name="notes", index=False)
        TABLE.set_axis([2001, 2002, 2003], axis=1).to_excel(
            book, sheet_name="data", startrow=2, startcol=1, index=False
        )
        book.sheets["data"].write(0, 0, "A title")
    run("complete in.xlsx -o out.xlsx")
    before, after = (
        pd.read_excel(name, None, header=None, engine="openpyxl")
        for name in ("in.xlsx", "out.xlsx")
    )
    assert list(after) == ["notes", "data"]
    for title, cells in before.items():
        pd.testing.assert_frame_equal(after[title].mask(cells.isna()), cells)
    assert after["data"].iloc[2:, 1:].notna().all(axis=None)


@pytest.mark.parametrize(
    "line",
    [
        "predict model in.xlsx -o in.xlsx",
        "complete in.csv --long -o in.csv",
        "complete in.csv --long -o link.csv",
    ],
)
def test_writing_over_the_input_is_refused_where_it_would_lose_something(run, line):
    run("complete in.csv --long --save model", text="u,i,r\nx,p,1\nx,q,2\ny,p,3\n")
    pd.read_csv("in.csv").to_excel("in.xlsx", index=False)
    os.symlink("in.csv", "link.csv")
    assert "would lose" in run(line, 1)


@pytest.mark.parametrize(
    ("cells", "options", "fill"),
    [
        ("10 20 30", "", "23"),
        ("10.0 20.0 30.0", "", "23.0"),
        ("1.5 3 4.5", "", "3.5"),
        ("1.500 3.000 4.500", "", "3.518"),
        ("0.1 0.2 0.30000000000000004", "", "0.2"),
        ("1e-20 2e-20 3e-20", "", "2e-20"),
        ("10 20 30", "--digits 2", "23.45"),
        ("1.5 3 4.5", "--digits 0", "4"),
    ],
)
def test_a_fill_has_the_precision_of_its_column(run, cells, options, fill):
    size = float(cells.split()[0])
    rows = [f"{size * k},{cell}\n" for k, cell in enumerate(cells.split(), 1)]
    text = "".join(["a,b\n", *rows, f"{size * 2.3451!r},\n"])
    filled = run(f"complete in.csv --method als --rank 1 --lam 0 --tol 1e-14 {options}", text=text)
    written = filled.split()[-1].split(",")[1]
    assert written == fill


def test_predictions_and_the_matrix_of_a_long_file_are_not_rounded(run):
    text = "u,i,r\nx,p,1\nx,q,2\ny,p,3\ny,r,4\nz,q,5\n"
    run("complete in.csv --long --method als --rank 1 --lam 1 --save model -o out.csv", text=text)
    expected = rf.load("model").predict("x", "r")
    assert expected % 1
    assert_allclose(pd.read_csv("out.csv", index_col=0).loc["x", "r"], expected)
    assert_allclose(
        float(run("predict model in.csv", text="u,i,r\nx,r,3\n").split(",")[-1]), expected
    )


FORMULAS = ["=1+1", "+cmd|' /C x'!A0", "-A1", "@SUM(A1)"]
PLAIN = ["@ann", "-5", "+1.5e3", "-", "a=b"]


def test_text_does_not_become_a_formula_in_a_file_that_we_make(run):
    labels = FORMULAS + PLAIN
    pairs = [
        (a, b, i + j % 3) for i, a in enumerate(labels) for j, b in enumerate(labels) if i != j
    ]
    text = pd.DataFrame(pairs, columns=["=u", "i", "r"]).to_csv(index=False)
    run("complete in.csv --long --save model -o matrix.csv", text=text)
    run("recommend model -o lists.csv")
    run("svd in.csv --long --holes-are-zero -k 1 --left left.csv")
    safe = {"'" + label for label in FORMULAS} | set(PLAIN)
    for name in ("matrix.csv", "lists.csv", "left.csv"):
        table = pd.read_csv(name, index_col=0, dtype=str)
        assert (set(table.index), table.index.name) == (safe, "'=u")
    assert set(pd.read_csv("matrix.csv", index_col=0).columns) == safe
    assert "'=" not in run("recommend model") + run("recommend model --json")
    again = pd.read_csv(io.StringIO(run("predict model lists.csv --row '=u --col i")))
    assert_allclose(again.prediction, again.score)


def test_a_table_too_large_for_a_workbook_is_refused_before_the_fit(run, monkeypatch):
    monkeypatch.setattr(workbook, "_MOST_ROWS", 12)
    monkeypatch.setattr(complete, "_solver", lambda _: pytest.fail)
    assert "write .csv" in run("complete in.csv -o out.xlsx", 1, TABLE.to_csv(index=False))
    text = "u,i,r\n" + "".join(f"{k},1,2\n" for k in range(12))
    assert "write .csv" in run("complete in.csv --long -o out.xlsx", 1, text)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it stands in for a full disk")
def test_a_workbook_that_cannot_be_written_is_one_line(run):
    os.symlink("/dev/full", "out.xlsx")
    message = run("complete in.csv -o out.xlsx", 1, TABLE.to_csv(index=False))
    assert re.fullmatch("rankfill: error: .*No space.*\n", message)
