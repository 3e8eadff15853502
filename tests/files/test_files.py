"""Files as people save them give what a clean one gives, or a message that says what to pass."""

import datetime
import gzip
import io
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import from_ratings, planted, ratings
from rankfill.cli import main
from rankfill.files import tables
from rankfill.files.formats import Reading
from rankfill.files.grammar import NUMBER, Grammar
from rankfill.files.long import LongTable

VALUES = (planted((30, 5), 1, observed=0.85, noise=0.1)[0] * [1, 1, 1, 1, 900]).round(2)
TABLE = pd.DataFrame(VALUES, columns=list("abcde"))
NAMED = TABLE.set_axis([f"Zoë {k}" for k in range(30)])
TEXT, FILLED = TABLE.to_csv(index=False), rf.complete(VALUES).fill()
RATINGS = ratings(40, 40)


def lines(frame, **options):
    return frame.to_csv(**options).splitlines(keepends=True)


def spelled(form):
    return TABLE.map(form, na_action="ignore")


WIDE = {
    "semicolons": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t", na_rep="NA"),
    "spaces": TABLE.to_string(index=False, na_rep="?"),
    "no header": TABLE.to_csv(index=False, header=False, na_rep="n/a"),
    "spreadsheet": "\ufeff" + TEXT.replace("\n", ",,\r\n") + ",,,,,,\r\n",
    "old mac": TEXT.replace("\n", "\r"),
    "padded": TEXT.replace(",", " , "),
    "quoted": TABLE.to_csv(index=False, quoting=1, decimal=","),
    "thousands": spelled("{:,.2f}".format).to_csv(index=False),
    "thousands points": spelled(lambda x: f"{x:,.2f}".translate({44: 46, 46: 44})).to_csv(
        index=False, sep=";"
    ),
    "accounts": spelled(lambda x: f"({-x})" if x < 0 else x).to_csv(index=False),
    "minus sign": TEXT.replace("-", "\u2212"),
    "title": "Readings, all sites\n\n" + TEXT,
    "details": "Report,,,,\nExported:,2024-01-01,,,\nRows:,30,,,\n" + TEXT,
    "sep line": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "note": TEXT + "\nSource: the lab\n",
    "remarks": "# made today\n# a b c d e\n"
    + TABLE.to_csv(index=False, header=False, sep=" ", na_rep="nan"),
    "doses": NAMED.set_axis([0.1, 0.3, 1.5, 9.5, 20.5], axis=1).rename_axis("sample").to_csv(),
    "sizes": TABLE.assign(size=["1,2", "S", "M"] * 10).to_csv(index=False),
    "units": TEXT.replace("\n", "\nm,m,s,kg,K\n", 1),
    "questions": TEXT.replace(
        "\n", '\nWho?,"Why, then?",How?,When?,Where?\n{q1},{q2},{q3},{q4},{q5}\n', 1
    ),
    "groups": ",left,,right,\n" + TEXT,
    "header in a remark": '# made "today\n#\n#' + TEXT,
    "remark within": "".join(
        [*lines(NAMED)[:9], "# a new day, and a new rig\n", *lines(NAMED)[9:]]
    ),
    "header again": "".join([*lines(NAMED)[:9], lines(NAMED)[0], *lines(NAMED)[9:]]),
    "heading": "".join([*lines(NAMED)[:9], "Europe\n", *lines(NAMED)[9:]]),
    "footnotes": NAMED.to_csv() + '\nFootnotes:\n1,"As counted, roughly"\n',
    "prose": "Station 5 of the coast\nFrom 1990 to 2020 and in 2021 a star\nmarks a guess of the day\n"
    + TABLE.to_string(index=False),
    "provisional": TABLE.to_string(index=False) + "  Provisional\n",
    "headless prose": "Rig 5 of the lab by the coast, last year\n"
    + TABLE.to_string(index=False, header=False),
    "some units": TEXT.replace("\n", "\n,(mm),,,\n", 1),
    "minutes": NAMED.set_axis(range(5), axis=1).rename_axis("team").to_csv(),
    "hashtags": NAMED.rename("#{}".format).to_csv(),
    "markdown": "".join(
        f"|{line.strip()}|\n" for line in [lines(NAMED)[0], "---," * 5 + "---", *lines(NAMED)[1:]]
    ).replace(",", " | "),
    "padded quotes": NAMED.rename("{}, jr".format)
    .to_csv()
    .replace('\n"', '\nx, "')
    .replace(",a", "k, n,a"),
    "counter": TABLE.assign(n=range(1, 31), site_id=[7, 9, 4] * 10).to_csv(index=False),
    "blank line": TEXT.replace("\n", "\n\n", 3),
    "row names": NAMED.to_csv(),
    "R": "a b c d e\n" + TABLE.set_axis(range(1, 31)).to_csv(sep=" ", header=False, na_rep="NA"),
    "years": NAMED.set_axis(range(2001, 2006), axis=1).rename_axis("country").to_csv(),
    "spacer": "".join([*lines(NAMED)[:9], ",,,,,\n", " \n", *lines(NAMED)[9:]]),
    "dashes": "".join([lines(NAMED)[0], ",-,-,-,-,-\n", *lines(NAMED)[1:]]),
    "total": pd.concat([NAMED, NAMED.sum().to_frame("Total").T]).to_csv(),
    "codes and dates": TABLE.assign(zip=["01234", ""] * 15, date=range(45000, 45030)).to_csv(
        index=False
    ),
}


@pytest.mark.parametrize("name", WIDE)
def test_a_table_as_people_save_it(run, name):
    run("complete in.csv -o out.npy", text=WIDE[name])
    assert_allclose(np.load("out.npy")[:, :5], FILLED)
    # What is written can be read again, and has no holes.
    run("complete in.csv -o out.csv")
    assert json.loads(run("svd out.csv --wide --json"))["shape"] == [30, 5]


@pytest.mark.parametrize(
    ("text", "message", "option"),
    [
        (
            TABLE.to_csv(index=False, na_rep="gone"),
            "line .*'gone' among their numbers.*--missing gone",
            "--missing gone",
        ),
        (TEXT + "sum,of,all,the,rows\n1,2,3,4,5\n", "line 32.*'sum'.*--skip 32", "--skip 32-33"),
        ("5,3,1,2,4\n" + TEXT.partition("\n")[2], "--header or --no-header", "--header"),
        (NAMED.to_csv().encode("cp1252"), "--encoding cp1252", "--encoding cp1252"),
        (NAMED.to_csv(sep="\t").encode("utf-16"), "--encoding utf-16", "--encoding utf-16"),
    ],
    ids=["hole word", "line of words", "header", "cp1252", "utf-16"],
)
def test_the_message_names_the_option_that_settles_it(run, text, message, option):
    assert re.fullmatch(f"rankfill: error: .*{message}.*\n", run("complete in.csv", 1, text))
    run(f"complete in.csv {option} -o out.npy")
    assert_allclose(np.load("out.npy"), FILLED)


def test_thousands_or_fractions(run):
    assert "--decimal" in run("svd in.csv", 1, 'a,b\n"1,200",0\n0,1\n')
    for mark, value in ((".", 1200), (",", 1.2)):
        assert_allclose(json.loads(run(f"svd in.csv --decimal {mark} --json"))["values"][0], value)


@pytest.mark.parametrize(("separator", "mark"), [("\t", ","), (";", "."), ("\t", "."), (";", ",")])
def test_thousands_beside_hundreds(run, separator, mark):
    """The mark that this separator does not usually go with is then no decimal mark."""
    text = "a|b\n850|1\n1_250|2\n2_007|3\n3_400|4\n".replace("|", separator).replace("_", mark)
    is_usual = (separator == ";") == (mark == ",")
    said = run("complete in.csv -o out.npy", int(is_usual), text)
    assert "--decimal" in said if is_usual else np.load("out.npy")[1, 0] == 1250


@pytest.mark.parametrize(
    "text",
    ["800.0 0.0\n800.5 0.2\n801.0 0.1\n", "46,750\n47,1107\n48,1042\n49,617\n50,846\n51,916\n"],
)
def test_a_first_line_like_the_others_is_data(run, text):
    assert json.loads(run("complete in.csv --json", text=text))["shape"] == [text.count("\n"), 2]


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


def test_one_word_in_most_cells_is_still_a_fault(run):
    assert "'gone' among" in run("complete in.csv", 1, "a,b\n1,gone\n2,gone\n3,6\n4,gone\n")


@given(st.floats(-1e15, 1e15), st.sampled_from([",.", ".,", " ,", "\u00a0,", "'."]))
def test_any_grouping_of_digits(value, marks):
    text = f"{value:,.4f}".translate(str.maketrans(",.", marks))
    assert Grammar(marks[1]).read_cell(text) == (float(f"{value:.4f}"), NUMBER)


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


@pytest.mark.filterwarnings("ignore:.*spmatrix")
@pytest.mark.parametrize("source", ["npy", "npz", "mtx", "mtx.gz"])
@pytest.mark.parametrize("target", ["npy", "npz", "mtx", "csv"])
def test_any_array_to_any_array(run, source, target):
    stored = sp.coo_array((VALUES[known := ~np.isnan(VALUES)], np.nonzero(known)))
    np.save("in.npy", np.where(known, VALUES, -200))
    sp.save_npz("in.npz", stored.tocsc())
    scipy.io.mmwrite("in.mtx", stored)
    Path("in.mtx.gz").write_bytes(gzip.compress(Path("in.mtx").read_bytes()))
    run(f"complete in.{source} --missing -200 -o out.{target}")
    readers = {
        "npy": np.load,
        "mtx": scipy.io.mmread,
        "npz": lambda name: sp.load_npz(name).toarray(),
    }
    out = readers.get(target, lambda name: np.loadtxt(name, delimiter=","))(f"out.{target}")
    assert_array_equal(out[known], VALUES[known])
    assert_allclose(out, FILLED)


BANNER = "%%MatrixMarket matrix coordinate real general\n"


def npy_claiming(shape):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        buffer, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return buffer.getvalue() + bytes(64)


def npz_of(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.mtx", BANNER + "1000000000000 2 1\n1 1 1\n", "rows must be between"),
        ("in.mtx", BANNER + "2000000000 2000000000 1\n1 1 1\n", "would need at least"),
        ("in.mtx", BANNER + "2 2 1000000000000\n1 1 1\n", "truncated"),
        ("in.mtx", BANNER + "2 2 1\n3 1 1\n", "cannot read"),
        ("in.mtx", BANNER + "2 2 1\n1 1 1,5\n", "'1,5', which is not a number"),
        ("in.mtx", BANNER + "2 2 1\n1 1 1.5-100\n", "not a number"),
        ("in.mtx", BANNER + "2 2 1\n1 1 1 7\n", "damaged"),
        ("in.mtx", BANNER.replace("real", "integer") + "2 2 1\n1 1 1.5\n", "not an integer"),
        ("in.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n4\n5\n", "truncated"),
        ("in.mtx", BANNER.replace("real", "complex") + "1 1 1\n1 1 1 1\n", "complex"),
        ("in.npy", npy_claiming((10**6, 10**6)), "cannot read"),
        ("in.npy", npy_claiming((2, 2, 2)), "not a matrix"),
        (
            "in.npz",
            npz_of(format="csr", shape=[1, 2], indptr=[0, 1], indices=[7], data=[1.0]),
            "corrupt",
        ),
        ("in.npz", npz_of(a=[1], b=[2]), "arrays a, b"),
        *(
            (f"in.{end}", "a,b\n1,2\n", "cannot read")
            for end in ("xlsx", "parquet", "csv.gz", "npz")
        ),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_damaged_or_boastful_file_is_refused_in_one_line(run, name, content, message):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert re.fullmatch(f"rankfill: error: .*{message}.*\n", run(f"complete {name}", 1))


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


def test_a_table_keeps_all_but_its_holes(run):
    frame = TABLE.map("{:.3f}".format).replace("nan", "").assign(note="=é, NA", day="2020-01-02")
    filled = pd.read_csv(
        io.StringIO(run("complete in.csv", text=frame.to_csv())), index_col=0, dtype=str
    )
    assert filled.to_numpy()[frame != ""].tolist() == frame.to_numpy()[frame != ""].tolist()
    assert_allclose(filled[list("abcde")].astype(float), FILLED.round(3))


def test_an_empty_line_within_a_table_keeps_its_place(run):
    lines = run("complete in.csv", text="a,b\n1,2\n,\n3,6\n4,\n,\n").splitlines()
    assert (len(lines), lines[3]) == (6, "3,6")


def test_amounts_that_are_text_are_pointed_out(run, capsys):
    Path("in.csv").write_text("a,b\n12%,3\n24%,6\n,9\n900,\n")
    assert main(["complete", "in.csv"]) == 0
    assert "column 'a' holds text such as '12%'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,c\n1.5,2,3,note\n2,,6\n3,6,9\n", "", "line 2: it has more cells"),
        ("u,i,r\n1,1,4\n1,2,3,5\n2,1,4\n", "--long", "line 3: it has more cells"),
        ("a   b   c\n1.5 2.5 3.5\n2.5     6.5\n3.5 6.5 9.5\n", "", "line 3: it has fewer cells"),
        ('a,b,c\n1.5,2,x\n2,4,"y\n3,6,z\n4,8,"w" q\n', "", "line 3: a cell starts with a"),
        ('a,b,c\n1.5,2,x\n2,"4,y\n3,6,z\n', "", "line 3: a cell starts with a"),
        ('a,b,c\n1.5,2,"x\ny"\n2,4,y,7\n3,6,z\n', "", "line 4: it has more cells"),
        ("Al,2001,2500,3100\nBo,1500,,2900\nCy,1800,2100,2700\n", "", "--header or --no-header"),
        ("what,0.5,1.0,1.5\nBo,1.5,,2\nCy,1.8,2.1,2.7\n", "", "--header or --no-header"),
    ],
)
def test_cells_never_slip_in_silence(run, text, options, message):
    assert message in run(f"complete in.csv {options}", 1, text)


@pytest.mark.parametrize(
    ("text", "options", "shape"),
    [
        ("Al,1.5,2,3,first visit\nBo,2,,6,\nCy,3,6,9,\n", "", [3, 3]),
        ("al,7,3\n1,7,4\n2,8,5\n", "--long", [3, 2]),
        ("who,a,b\nA,1,0\nB,,0\nTotal Energies,9,0\n", "", [3, 2]),
        ("id,a,b\n101,1,2\n102,2,\nA104,,\n", "--labels id", [3, 2]),
        ("user,1,2,3\n10,1.5,,3\n20,2,4,6\n", "", [2, 3]),
        ("a,b\n" + "1.5,2\n" * 300 + "\n,\n\n1,\n", "", [302, 2]),
    ],
)
def test_no_line_is_lost(run, text, options, shape):
    assert json.loads(run(f"complete in.csv {options} --json", text=text))["shape"] == shape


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
    assert json.loads(run("complete in.parquet -o out.parquet --json"))["shape"] == [30, 5]
    before, after = (pd.read_parquet(name)[list(others)] for name in ("in.parquet", "out.parquet"))
    pd.testing.assert_frame_equal(after, before)


@pytest.mark.parametrize("label", ["007", "+7", "7e0", "-0"])
@pytest.mark.parametrize("value", ["1.5", '"1,5"'])
def test_an_odd_label_far_down_a_file_of_integers_stays_apart(run, label, value):
    lines = [f"{user},{item},{value}" for user in range(30) for item in range(10)]
    text = "\n".join(["user,item,rating", *lines, f"99,{label},{value}"])
    assert "connected parts: 2" in run("diagnose in.csv --long", text=text)


TALL = pd.DataFrame(
    planted((260, 4), 1, observed=0.95, noise=0.1)[0].round(3), columns=list("abcd")
)
TALL = TALL.assign(count=np.arange(260) % 9, site="north", date=np.arange(45000, 45260))


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ("1.50,2,3e0,4,5,NA,45300", [1.5, 2, 3, 4, 5]),
        ("1,2", [1, 2]),
        ("1,?,n/a,nUll,#DIV/0!,south,45300", [1]),
        ('1,"2,000",3,4,5,south,12345678901234567891,', [1, 2000, 3, 4, 5]),
        (",,,,,,\n\n1,2,3,4,5,south,45300", [1, 2, 3, 4, 5]),
        ("1,2,gone,4,5,south,45300", "line 262: column 'c' holds 'gone'"),
        ("1,2,True,4,5,south,45300", "line 262: column 'c' holds 'True'"),
        ("1,2,inf,4,5,south,45300", "line 262: column 'c' holds 'inf'"),
        ("1,2,3,4,5,south,45300,8", "line 262: it has more cells"),
    ],
)
def test_a_line_far_down_is_read_as_one_at_the_top(run, late, expected):
    text, line = TALL.to_csv(index=False, na_rep="NA") + late + "\n", "complete in.csv --rank 1"
    if isinstance(expected, str):
        assert expected in run(line, 1, text)
        return
    report = json.loads(run(f"{line} -o out.npy --json", text=text))
    assert report["entries"] == TALL.iloc[:, :5].count().sum() + len(expected)
    assert np.load("out.npy")[260, : len(expected)].tolist() == expected


@pytest.mark.parametrize("options", ["--wide", "--long"])
@pytest.mark.parametrize(
    ("late", "value"), [("1,250", 1.25), ("22,80", 22.8), ("1.5", 1.5), ("1.250", None)]
)
def test_the_first_lines_do_not_decide_the_decimal_mark(run, late, value, options):
    text = (
        "a;b;c\n" + "".join(f"{k // 2};{k % 7};{k % 5}\n" for k in range(250)) + f"200;6;{late}\n"
    )
    said = run(f"complete in.csv --rank 1 {options} -o out.npy", int(value is None), text)
    assert "--decimal" in said if value is None else np.load("out.npy")[-1, -1] == value
