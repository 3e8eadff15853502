"""Files with one observation a line, and their labels."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import from_ratings
from rankfill.files import tables
from rankfill.files.formats import Reading
from rankfill.files.long import LongTable
from sample_tables import RATINGS


def test_a_table_whose_second_column_recurs_is_not_long(run):
    assert "3 x 3" in run("svd in.csv", text="land,beer,wine,rum\nx,0,1,2\ny,0,3,1\nz,5,2,2\n")


def test_very_many_labels_and_values(run):
    """Past 100,000 lines, distinct cells are found in another way."""
    k = np.arange(100_100)
    users = np.array(["7", "007", "Zoë", "a label of 19 bytes"])[k % 4]
    frame = pd.DataFrame(
        {"user": users, "film": k // 4, "stars": np.where(k % 9, k % 5 / 2, np.nan)}
    )
    frame.to_csv("in.csv", index=False)
    given = LongTable(
        tables.table_in(tables.open_sheet(Path("in.csv"), Reading()), Reading(), True), [None] * 3
    )
    found, expected = rf.Observations.of_triplets(given.triplets(), "error"), from_ratings(frame)
    for name in ("row_labels", "col_labels", "rows", "cols", "values"):
        assert_array_equal(getattr(found, name), getattr(expected, name))


LONG = {
    "csv": RATINGS.to_csv(index=False),
    "movielens": RATINGS.assign(time=9).to_csv(index=False, header=False).replace(",", "::"),
    "tabs": RATINGS.assign(time=9).to_csv(index=False, header=False, sep="\t"),
    "spaces": RATINGS.to_string(index=False, header=False),
    "semicolons": "\ufeffRatings\r\n\r\n"
    + RATINGS.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
    "numbered": RATINGS.to_csv(quoting=1),
    "padded": RATINGS.to_csv(index=False).replace(",", " , "),
    "values first": RATINGS[["stars", "user", "film"]].to_csv(index=False),
    "ends": RATINGS.to_csv(index=False) + f",,\nTotal,,{RATINGS.stars.sum()}\n,,\n",
    "database": RATINGS.assign(id=range(len(RATINGS)))[["id", "user", "film", "stars"]].to_csv(
        index=False
    ),
    "remarks": "% sym weighted\n% 4 3 2\n" + RATINGS.to_csv(index=False, header=False, sep=" "),
    "late comma": RATINGS.to_csv(index=False).rstrip() + ",\n",
    "line breaks": RATINGS.assign(note="a\nb").to_csv(index=False),
}


@pytest.mark.parametrize("name", LONG)
@pytest.mark.parametrize("file", ["in.csv", "in.dat.gz"])
def test_a_long_file_as_people_save_it(run, name, file):
    Path(file).write_bytes((gzip.compress if "gz" in file else bytes)(LONG[name].encode()))
    run(f"complete {file} --long --method als --rank 1 --lam 1 --save model")
    fit, expected = rf.load("model"), rf.als(from_ratings(RATINGS), 1, 1)
    assert (fit.row_labels.tolist(), fit.col_labels.tolist()) == (
        expected.row_labels.tolist(),
        expected.col_labels.tolist(),
    )
    assert_allclose(fit.to_dense(), expected.to_dense())


@pytest.mark.parametrize("name", ["csv", "movielens", "tabs", "spaces"])
def test_a_long_file_gets_a_hint(run, name):
    assert "--long" in run("complete in.csv", 1, LONG[name])


@pytest.mark.parametrize("late", ["007", "a label of very many more bytes", "NA", "é"])
def test_a_label_far_down_stays_itself(run, late):
    text = "u,i,r\n" + "".join(f"{k},1,2\n" for k in range(300)) + f"{late},1,3\n"
    run("complete in.csv --long --save model", text=text)
    assert set(rf.load("model").row_labels) == {*map(str, range(300)), late}


@pytest.mark.parametrize(
    ("late", "message"),
    [("1,2,x", "line 302.*'x'"), (",2,3", "line 302.*no label"), ("1,2,3,5", "line 302")],
)
def test_a_fault_far_down_has_its_line(run, late, message):
    text = "u,i,r\n" + "".join(f"{k},1,2\n" for k in range(300)) + late
    assert re.search(message, run("complete in.csv --long", 1, text))


def test_labels_that_look_alike_are_pointed_out(run):
    report = json.loads(run("complete in.csv --long --json", text="u,i,r\nAnn,1,2\nann,1,3\n"))
    assert (report["shape"], report["warnings"]) == (
        [2, 1],
        ["'Ann' and 'ann' look alike, but count as two rows"],
    )


def test_text_labels_stay_text(run):
    run(
        "complete in.csv --value v --row r --col c -o out.csv",
        text="v,c,r\n1,x,007\n2,x,7\n3,y,NA\n4,y,7\n",
    )
    assert [line.split(",")[0] for line in Path("out.csv").read_text().split()] == [
        "r",
        "007",
        "7",
        "NA",
    ]


@pytest.mark.parametrize("label", ["007", "+7", "7e0", "-0"])
@pytest.mark.parametrize("value", ["1.5", '"1,5"'])
def test_an_odd_label_far_down_a_file_of_integers_stays_apart(run, label, value):
    lines = [f"{user},{item},{value}" for user in range(30) for item in range(10)]
    text = "\n".join(["user,item,rating", *lines, f"99,{label},{value}"])
    assert "connected parts: 2" in run("diagnose in.csv --long", text=text)


def test_the_columns_of_sdmx_are_known_by_their_names(run):
    text = "DATAFLOW,freq,unit,geo,TIME_PERIOD,OBS_VALUE\nX,A,PC,AT,2020,1.5\nX,A,PC,BE,2021,2\n"
    assert "rows: geo; columns: TIME_PERIOD; values: OBS_VALUE" in run(
        "complete in.csv --long", text=text
    )


def test_a_third_column_of_text_is_no_column_of_holes(run):
    message = run("complete in.csv --long", 1, "who,what,unit,amount\nal,x,kg,1\nbo,y,kg,2\n")
    assert re.search("'unit' holds no number.*--value", message)
