"""What a table's columns and cells mean: nothing is misread, and nothing is invented."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import planted, ratings

VALUES = (5 + planted((40, 3), 1, observed=0.9, noise=0.05)[0] / 2).round(2)
TABLE = pd.DataFrame(VALUES, columns=["width", "load", "heat"])
FILLED, HOLES = rf.complete(TABLE).fill().round(2), int(np.isnan(VALUES).sum())


@pytest.fixture
def fill(run):
    """Fills a table, and gives the report and the cells that were written."""

    def call(table, options="", name="in.csv", separator=","):
        text = table if isinstance(table, str) else table.to_csv(index=False, sep=separator)
        Path(name).write_text(text)
        report = json.loads(run(f"complete {name} -o out{Path(name).suffix} --json {options}"))
        written = Path("out" + Path(name).suffix).read_text()
        body = "".join(written.splitlines(True)[len(report.get("not_data", ())) :])
        return report, pd.read_csv(io.StringIO(body), sep=separator, dtype=str, na_filter=False)

    return call


def assert_filled(cells):
    assert_array_equal(cells[TABLE.columns].astype(float), FILLED)


@pytest.mark.parametrize("name", ["in.tsv", "in.txt"])
@pytest.mark.parametrize("empty", [[], ["remarks"]])
def test_names_with_spaces_do_not_split_between_tabs(fill, name, empty):
    table = TABLE.astype(object).fillna("NA").assign(**dict.fromkeys(empty, ""))
    table.insert(0, "plot", [f"Plot {k}" for k in range(40)])
    report, cells = fill(table, name=name, separator="\t")
    assert (report["modelled"], cells["plot"][3]) == (["width", "load", "heat"], "Plot 3")
    assert_filled(cells)


def test_a_hole_in_each_row_between_tabs(fill):
    exact = np.outer(range(1, 10), [1, 3, 5])
    table = (
        pd.DataFrame(exact, columns=list("xyz")).astype(str).mask(np.tile(np.eye(3) > 0, (3, 1)))
    )
    report, cells = fill(table, "--method als --rank 1 --lam 0", "in.txt", "\t")
    assert (report["filled"], report["modelled"]) == (9, ["x", "y", "z"])
    assert_array_equal(cells, exact.astype(str))


@pytest.mark.parametrize("header", ["who;what;mark\n", ""])
def test_semicolons_with_one_decimal_comma_a_line(run, header):
    run(
        "complete in.csv --long -o out.npy",
        text=header + "al;x;1,5\nal;y;2,0\nbo;x;4,5\nbo;y;3,5\n",
    )
    assert np.load("out.npy").tolist() == [[1.5, 2], [4.5, 3.5]]


@pytest.mark.parametrize("name", ["comment", "2024"])
def test_a_column_with_no_value_stays_empty(fill, name):
    report, cells = fill(TABLE.assign(**{name: np.nan}))
    assert (report["left_empty"], report["filled"]) == ({name: "no value"}, HOLES)
    assert set(cells[name]) == {""}
    assert_filled(cells)


@pytest.mark.parametrize(
    "code", ["-999", "-99.9", "9999", "99", "-200", "-9", "-1", "1e+20", "-666666666"]
)
def test_a_code_for_holes_stops_the_fit(run, fill, code):
    table = TABLE.fillna(float(code))
    message = run("complete in.csv", 1, table.to_csv(index=False))
    assert re.search(f"'width', 'load', 'heat'.*--missing {re.escape(code)} .*--keep", message)
    assert_filled(fill(table, f"--missing {code}")[1])
    assert fill(table, f"--keep {code}")[0]["entries"] == VALUES.size


def test_a_code_is_found_in_a_column_that_is_otherwise_constant(run):
    table = TABLE.assign(snow=[0, 0, -999, 0] * 10)
    assert re.search("'snow'.*--missing -999", run("complete in.csv", 1, table.to_csv(index=False)))


def test_nine_is_a_code_among_answers_from_one_to_five(run, fill, rng):
    answers = pd.DataFrame(rng.integers(1, 6, (40, 3)), columns=list("pqr")).mask(
        np.isnan(VALUES), 9
    )
    answers.insert(0, "weight", TABLE.load.fillna(1.5))
    assert "--missing 9" in run("complete in.csv", 1, answers.to_csv(index=False))
    assert fill(answers, "--missing 9")[0]["filled"] == HOLES
    assert fill(answers.replace(1, 0))[0]["filled"] == 0  # counts, which may reach 9


def test_a_code_stops_a_long_file_and_an_array_too(run):
    frame = ratings(20, 20)
    frame.loc[5, "stars"] = -999
    assert "--missing -999" in run("complete in.csv --long", 1, frame.to_csv(index=False))
    np.save("in.npy", np.nan_to_num(VALUES, nan=-999.9).astype(np.float32))
    assert "--missing -999.9" in run("complete in.npy", 1)


@pytest.mark.parametrize(
    "values",
    [[20, 45, 70, 99], [-999, -700, 300, 900], [-9, 4, 12, 30], [-200, 10, 20, 30], [-1, -1, 0, 2]],
)
def test_a_measurement_is_no_code_for_its_digits_alone(fill, values):
    column = [values[0], *values[1:] * 13]
    assert "extra" in fill(TABLE.assign(extra=column))[0]["modelled"]


def test_amounts_that_grow_get_no_negative_past(fill, rng):
    growth = np.exp(np.cumsum(rng.normal(0.1, 0.2, (80, 15)), axis=1))
    table = pd.DataFrame((rng.lognormal(0, 1.5, (80, 1)) * growth).round(2)).add_prefix("y")
    table.iloc[::2, :7] = np.nan
    assert fill(table, "--bounds -1000 1000000")[1].astype(float).min(axis=None) < 0
    assert fill(table)[1].astype(float).min(axis=None) >= 0


def test_codes_among_numbers_are_text(fill):
    berths = [f"B {k}" if k % 6 == 0 else 300 + 3 * k for k in range(40)]
    table = TABLE.assign(berth=berths, deck=["K", 1, 2, 3, None, 5, 6, 7] * 5)
    report, cells = fill(table)
    assert report["passed_through"] == {"berth": "text", "deck": "text"}
    assert cells.deck.tolist() == ["K", "1", "2", "3", "", "5", "6", "7"] * 5
    assert_filled(cells)


def test_columns_with_lists_of_numbers_are_text(fill):
    counts = ["4;2;2", *[3, 1, 8] * 12, "7;1", 2, 5]
    report, cells = fill(TABLE.assign(peptides=counts, razor=counts))
    assert report["passed_through"] == {"peptides": "text", "razor": "text"}
    assert_filled(cells)


def with_cells(**cells):
    table = TABLE.astype(object)
    for row, (name, text) in enumerate(cells.items()):
        table.loc[row + 2, name] = text
    return table


def test_one_error_names_every_stray_word(run, fill):
    table = with_cells(width="lost", heat="trace").assign(count=["X", *[4, 1, 7] * 13])
    message = run("complete in.csv", 1, table.to_csv(index=False))
    assert re.search(
        "line 4: .*'width'.*line 5: .*'heat'.*line 2: .*'count'.*--missing lost", message
    )
    _, cells = fill(table, "--missing lost --keep trace --ignore count")
    assert (float(cells.width[2]) > 0, cells.heat[3], cells["count"][0]) == (True, "trace", "X")


def test_a_unit_is_no_flag_and_no_hole(run, fill):
    message = run("complete in.csv", 1, with_cells(load="12 k").to_csv(index=False))
    assert "'12 k'" in message
    assert "--missing" not in message
    report, _ = fill(TABLE.assign(wait=[f"{k % 9} s" for k in range(40)]))
    assert (report["passed_through"], len(report["warnings"])) == ({"wait": "text"}, 1)


def test_a_flagged_number_is_fitted_and_keeps_its_flag(fill):
    table = TABLE.map("{} ".format).replace("nan ", ": ")
    row, hole = np.flatnonzero(TABLE.load.notna())[0], np.flatnonzero(TABLE.load.isna())[0]
    table.loc[[row, hole], "load"] += ["ep", "c"]
    report, cells = fill(table, name="in.tsv", separator="\t")
    assert report["flags"] == {"ep": 1, "c": 1}
    assert cells.load[[row, hole]].tolist() == [table.load[row], f"{FILLED.load[hole]} c"]
    assert_filled(cells.replace("[a-z]", "", regex=True))


def test_one_whole_year_may_be_provisional(fill):
    table = TABLE.assign(heat=TABLE.heat.map("{} p".format, na_action="ignore"))
    table = table.set_axis(["2021", "2022", "2023"], axis=1)
    assert fill(table)[0]["entries"] == VALUES.size - HOLES


@pytest.mark.parametrize("mark", ["<0.05", "(X)", "[z]"])
def test_a_limit_or_what_does_not_apply_is_neither_fitted_nor_filled(fill, mark):
    row = np.flatnonzero(TABLE.heat.isna())[0]
    table = TABLE.astype(object)
    table.loc[row, "heat"] = mark
    report, cells = fill(table)
    assert (cells.heat[row], report["not_fitted"]) == (mark, {mark: 1})
    assert (report["entries"], report["filled"]) == (VALUES.size - HOLES, HOLES - 1)


@pytest.mark.parametrize("options", ["", "--missing ---"])
@pytest.mark.parametrize("hole", ["---", "..", "\u2014", "***", ".b", "[x]", "(NA)"])
def test_marks_of_holes(fill, hole, options):
    assert_filled(fill(TABLE.astype(object).fillna(hole), options)[1])


def test_a_long_file_with_one_odd_label_is_advised_to_be_long(run):
    frame = ratings(20, 20).astype({"film": object})
    frame.loc[4, "film"] = "31X"
    message = run("complete in.csv", 1, frame.to_csv(index=False))
    assert ("--long" in message, "--missing" in message) == (True, False)


@pytest.mark.parametrize(
    "preamble",
    [
        "#1.3\n40\t3\n",
        '!Series_title\t"A study"\n\n!series_matrix_table_begin\n',
        "Plate\t7\nRead at 450 nm\n",
    ],
)
def test_a_preamble_above_the_header(fill, preamble):
    table = TABLE.set_axis([f"g{k}" for k in range(40)]).to_csv(sep="\t")
    assert_filled(fill(preamble.replace("\n\n", "\n") + table, name="in.gct", separator="\t")[1])


def test_the_attributes_of_arff_name_the_columns(run):
    above = "% weights, 2 of them\n@RELATION r\n@ATTRIBUTE 'net kg' real\n@ATTRIBUTE gross real\n\n@DATA\n"
    Path("in.arff").write_text(above + "3,6\n1,?\n4,8\n%\n")
    report = run("complete in.arff --method als --rank 1 --lam 0 -o out.arff")
    assert "modelled: net kg, gross" in report
    assert Path("out.arff").read_text() == above + "3,6\n1,2\n4,8\n%\n"


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("timestamp", lambda k: k),
        ("t", lambda k: 1_600_000_000 + 77 * k),
        ("at", lambda k: 1_600_000_000_000 + k),
        ("Year", lambda k: 1990 + k % 30),
        ("when", lambda k: "2024-03-01"),
    ],
)
def test_a_time_is_never_taken_for_the_value(run, name, times):
    frame = ratings(20, 20).rename(columns={"stars": "plays"})
    frame.insert(2, name, [times(k) for k in range(len(frame))])
    assert "values: plays" in run("complete in.csv --long", text=frame.to_csv(index=False))
    events = frame.drop(columns="plays").to_csv(index=False)
    assert f"{name!r} holds times" in run("complete in.csv --long", 1, events)


def test_fortran_exponents(run):
    Path("in.mtx").write_text(
        "%%MatrixMarket matrix array real general\n% a D\n1 2\n3D+02\n4.0d2\n"
    )
    assert_allclose(json.loads(run("svd in.mtx --json"))["values"], [500])


def test_the_report_says_what_became_of_each_column(run):
    table = TABLE.assign(n=range(40), SiteID=[4, 9] * 20, kind="x", spare=np.nan)
    lines = run("complete in.csv -o out.csv", text=table.to_csv(index=False)).splitlines()
    assert lines[1:4] == [
        "modelled: width, load, heat",
        "passed through: n (row counter); SiteID (identifier); kind (one value)",
        "left empty: spare (no value)",
    ]
    assert lines[-1] == f"filled {HOLES} holes"
    assert rf.complete(table.drop(columns="spare")).col_labels.tolist() == ["width", "load", "heat"]


@pytest.mark.parametrize(
    ("options", "modelled"),
    [
        ("--columns width heat", ["width", "heat"]),
        ("--columns width,LOAD --columns n", ["width", "load", "n"]),
        ("--columns *a*", ["load", "heat"]),
        ("--ignore *a?", ["width", "n"]),
    ],
)
def test_columns_are_chosen_by_name_or_pattern(fill, options, modelled):
    report, cells = fill(TABLE.assign(n=range(40)), options)
    assert report["modelled"] == modelled
    assert [name for name in TABLE if "" not in cells[name].tolist()] == [
        x for x in modelled if x != "n"
    ]


def test_a_pattern_that_matches_nothing_is_an_error(run):
    assert "no column named 'z*'" in run(
        "complete in.csv --columns z*", 1, TABLE.to_csv(index=False)
    )
