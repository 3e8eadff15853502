"""Tables as people save them give what a clean one gives, or a message that says what to pass."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from problems import planted
from sample_tables import FILLED, NAMED, TABLE, TEXT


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
    "station above": "lat,lon,height,offset,zone\n52.5,13.4,38,0,GMT\n\n" + TEXT,
    "heading between spaces": TABLE.to_string(index=False).replace("\n", "\n\nYearly means\n", 9),
    "GCT 1.3": "#1.3\n30\t5\t0\t2\n"
    + NAMED.to_csv(sep="\t").replace("\n", "\ndose\t1\t2\t1\t2\t5\ncell\tA\tB\tA\tB\tA\n", 1),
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


@pytest.mark.parametrize(
    "text",
    ["800.0 0.0\n800.5 0.2\n801.0 0.1\n", "46,750\n47,1107\n48,1042\n49,617\n50,846\n51,916\n"],
)
def test_a_first_line_like_the_others_is_data(run, text):
    assert json.loads(run("complete in.csv --json", text=text))["shape"] == [text.count("\n"), 2]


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
