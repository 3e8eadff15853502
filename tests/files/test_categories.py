"""Text columns that are categories: they are filled with their own cells, and predict the numbers."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import rankfill as rf
from rankfill.cli import main
from rankfill.completion.tables import roles

ROWS = 150
_RNG = np.random.default_rng(0)
GROUP = _RNG.integers(0, 3, ROWS)
HOLES = np.arange(ROWS) % 10 == 7
# The soil shows in the depth, and it alone tells the crop: the mean of the other two is wrong for clay.
WHOLE = pd.DataFrame(
    {
        "note": [f"visit {k} by car" for k in range(ROWS)],
        "depth": (10 * GROUP + _RNG.normal(5, 0.5, ROWS)).round(1),
        "soil": np.array(["Sand, fine", 'Clay "B"', "LÖSS"])[GROUP],
        "crop": (np.array([20, 60, 25])[GROUP] + _RNG.normal(0, 1, ROWS)).round(1),
        "day": [f"2024-03-0{1 + k % 4}" for k in range(ROWS)],
    }
)
TABLE = WHOLE.assign(soil=WHOLE.soil.mask(HOLES), day=WHOLE.day.mask(HOLES))
SAND_IS_NA = TABLE.replace("Sand, fine", "NA")


@pytest.fixture
def fill(run):
    """Gives the report, and the cells that were written."""

    def call(table, options="", hole=""):
        text = table.to_csv(index=False, na_rep=hole)
        report = json.loads(run(f"complete in.csv -o out.csv --json {options}", text=text))
        return report, pd.read_csv("out.csv", dtype=str, na_filter=False)

    return call


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_category_gets_its_own_spellings_and_all_else_stays(run, separator):
    report = run("complete in.csv -o out.csv", text=TABLE.to_csv(index=False, sep=separator))
    expected = TABLE.assign(soil=WHOLE.soil).to_csv(index=False, sep=separator)
    assert Path("out.csv").read_bytes() == expected.encode()
    assert "passed through: note (row labels); day (time)\n" in report
    assert report.endswith("category: soil (15 filled)\nfilled 15 holes\n")


def test_a_category_predicts_the_numbers(fill):
    table = WHOLE.assign(crop=WHOLE.crop.mask(HOLES), depth=_RNG.normal(size=ROWS).round(2))
    errors = {
        options: (fill(table, options)[1].crop.astype(float) - WHOLE.crop)[HOLES].abs().mean()
        for options in ("", "--no-refine", "--ignore soil")
    }
    assert errors.pop("") < 2
    assert min(errors.values()) > 8


@pytest.mark.parametrize("source", ["in.csv", "in.xlsx", "in.parquet"])
@pytest.mark.parametrize("target", ["out.tsv", "out.xlsx", "out.parquet"])
def test_from_any_format_to_any_other(run, source, target):
    TABLE.to_csv("in.csv", index=False)
    TABLE.to_excel("in.xlsx", index=False)
    TABLE.to_parquet("in.parquet")
    run(f"complete {source} -o {target}")
    read = {
        ".tsv": pd.read_table,
        ".xlsx": lambda name: pd.read_excel(name, engine="openpyxl"),
        ".parquet": pd.read_parquet,
    }
    assert read[Path(target).suffix](target).soil.tolist() == WHOLE.soil.tolist()


def test_typed_categories_keep_their_types(run):
    whole = {
        "depth": pa.array(WHOLE.depth),
        "wet": pa.array(GROUP == 0),
        "grade": pa.DictionaryArray.from_arrays(GROUP, ["low", "mid", "high", "top"], ordered=True),
        "region": pa.array(np.array(["NA", "None", "?"])[GROUP], pa.large_string()),
    }
    holed = {
        name: cells.take(pa.array(np.arange(ROWS), mask=np.roll(HOLES, k) & (k > 0)))
        for k, (name, cells) in enumerate(whole.items())
    }
    parquet.write_table(pa.table(holed), "in.parquet")
    report = json.loads(run("complete in.parquet -o out.parquet --json"))
    assert [each["kind"] for each in report["columns"][1:]] == ["binary", "ordinal", "category"]
    assert parquet.read_schema("out.parquet") == parquet.read_schema("in.parquet")
    assert parquet.read_table("out.parquet").to_pydict() == pa.table(whole).to_pydict()

    pa.table(holed).drop_columns("region").to_pandas().to_excel("in.xlsx", index=False)
    run("complete in.xlsx -o out.xlsx")
    _, *rows = openpyxl.load_workbook("out.xlsx").active.values
    assert [repr(row[1]) for row in rows] == list(map(str, GROUP == 0))


def test_a_table_of_categories_alone(run, fill):
    table = TABLE[["soil"]].assign(colour=np.array(["red", "grey", "tan"])[GROUP])
    report, cells = fill(table, "--holdout 0.1 --save model")
    assert cells.soil.tolist() == WHOLE.soil.tolist()
    assert report["holdout"]["wrong_levels"]["soil"] == 0
    assert rf.load("model").transform(table).soil.tolist() == WHOLE.soil.tolist()
    assert "needs numbers" in run("complete in.csv --plot page.png", 1)


@pytest.mark.parametrize("hole", ["NA", "-", "?"])
def test_a_mark_that_the_numbers_use_too_is_a_hole_and_is_reported(run, fill, hole):
    table = TABLE.assign(crop=TABLE.crop.mask(np.roll(HOLES, 1)))
    report, cells = fill(table, hole=hole)
    assert cells.soil.tolist() == WHOLE.soil.tolist()
    assert report["taken_for_holes"] == {"soil": {hole: 15}}
    assert f"taken for holes: {hole} in soil (15 cells)" in run("complete in.csv -o out.csv")
    report, cells = fill(table, f"--keep S*={hole}", hole)
    assert (set(cells.soil[HOLES]), hole in set(cells.crop)) == ({hole}, False)


@pytest.mark.parametrize("level", ["None", "NA", "n/a", "-"])
def test_a_mark_that_no_number_has_is_a_level(fill, level):
    table = WHOLE.assign(soil=WHOLE.soil.mask(HOLES, level))
    report, cells = fill(table)
    assert (report["filled"], report["taken_for_levels"]) == (0, {"soil": {level: 15}})
    assert cells.soil.tolist() == table.soil.tolist()
    assert fill(table, f"--missing={level}")[1].soil.tolist() == WHOLE.soil.tolist()


@pytest.mark.parametrize("levels", [["NA", "EU", "AS"], ["NA", "NA", "paved"]])
def test_na_is_a_level_among_its_like_or_on_most_cells(fill, levels):
    table = WHOLE.assign(soil=np.array(levels)[GROUP], crop=WHOLE.crop.mask(HOLES))
    report, cells = fill(table, hole="NA")
    assert (report["filled"], cells.soil.tolist()) == (15, table.soil.tolist())


def test_a_level_of_one_category_is_a_level_of_all_but_text_has_no_say(fill):
    table = TABLE.assign(crop=TABLE.crop.mask(np.roll(HOLES, 1)))
    pools = pd.Series(["round", "square"] * (ROWS // 2)).where(GROUP == 0)
    assert set(fill(table.assign(pool=pools), hole="NA")[1].soil[HOLES]) == {"NA"}
    report, cells = fill(table.assign(cabin=WHOLE.note.where(GROUP == 0)), hole="NA")
    assert (report["passed_through"]["cabin"], cells.soil.tolist()) == ("text", WHOLE.soil.tolist())


def test_na_is_a_level_beside_empty_cells_and_may_fill_them(fill):
    _, cells = fill(SAND_IS_NA.assign(crop=TABLE.crop.astype(object).mask(np.roll(HOLES, 1), "NA")))
    assert cells.soil.tolist() == WHOLE.soil.replace("Sand, fine", "NA").tolist()


def test_a_few_numbers_among_levels_do_not_make_them_text(fill):
    children = pd.Series(np.array(["0", "1", "2+"])[GROUP])
    assert fill(WHOLE.assign(soil=children.mask(HOLES)))[1].soil.tolist() == children.tolist()


def test_a_column_on_a_few_levels_gets_one_of_them(fill):
    dose = pd.Series(_RNG.choice([0.5, 2.5, 10.0], ROWS)).mask(HOLES)
    report, cells = fill(WHOLE.assign(dose=dose))
    assert set(cells.dose) == {"0.5", "2.5", "10.0"}
    described = {"name": "dose", "kind": "ordinal", "holes": 15, "filled": 15}
    assert described.items() <= report["columns"][-1].items()
    for options in ("--kind dose=real", "--digits 1"):
        assert set(fill(WHOLE.assign(dose=dose), options)[1].dose) > set(cells.dose)


@pytest.mark.parametrize("codes", [["7", "300", "12"], ["007", "030", "012"]])
def test_a_kind_makes_a_category_of_numbers_or_identifiers(fill, codes):
    sites = pd.Series(np.array(codes)[GROUP])
    table = WHOLE.assign(site_id=sites.mask(HOLES))
    assert "site_id" in fill(table)[0]["passed_through"]
    report, cells = fill(table, "--kind SITE*=category --holdout 0.1")
    assert (report["columns"][-1]["kind"], cells.site_id.tolist()) == ("category", sites.tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--kind soil=count", "'soil' holds"),
        ("--kind rock=real", "no column named 'rock'"),
        ("--kind soil=category --method als --rank 1", "numbers only"),
        ("--no-refine --method als --rank 1", "numbers only"),
        ("--kind soil=category --long", "for a table"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(run, options, message):
    assert message in run(f"complete in.csv {options}", 1, TABLE.to_csv(index=False))


def test_an_unknown_kind_is_a_bad_option(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["complete", "in.csv", "--kind", "soil=nominal"])
    assert "binary, category" in capsys.readouterr().err


def test_too_many_categories_name_the_option(run, monkeypatch):
    monkeypatch.setattr(roles, "_MOST_CATEGORIES", 0)
    assert "--ignore" in run("complete in.csv", 1, TABLE.to_csv(index=False))


def test_comments_are_not_invented_though_they_recur(fill):
    comments = pd.Series(["torn bag", "late"] * (ROWS // 2)).where(GROUP == 0, "")
    report, cells = fill(TABLE.assign(Comments=comments))
    assert (report["passed_through"]["Comments"], cells.Comments.tolist()) == (
        "text",
        list(comments),
    )


@pytest.mark.parametrize("separator", [" ", "|", ","])
@pytest.mark.parametrize("level", ["two words", "two\nlines", '5" pot'])
def test_a_level_is_quoted_where_it_must_be(run, separator, level):
    whole = WHOLE[["depth", "soil", "crop"]].replace("LÖSS", level)
    table = whole.assign(soil=whole.soil.mask(HOLES))
    text = table.to_csv(index=False, sep=separator, na_rep="?")
    run("complete in.csv -o out.csv", text=text)
    assert Path("out.csv").read_bytes() == whole.to_csv(index=False, sep=separator).encode()


def test_a_named_method_fills_numbers_only(fill):
    report, cells = fill(TABLE, "--method als --rank 1 --lam 1")
    assert (report["passed_through"]["soil"], set(cells.soil[HOLES])) == ("text", {""})


def test_columns_may_share_a_name(run):
    table = TABLE.assign(again=TABLE.soil).rename(columns={"again": "soil", "crop": "soil"})
    run("complete in.csv -o out.csv", text=table.to_csv(index=False))
    cells = pd.read_csv("out.csv")
    assert cells.iloc[:, 2].tolist() == cells.iloc[:, 5].tolist() == WHOLE.soil.tolist()


def test_a_saved_model_predicts_numbers_and_refuses_a_category(run, fill):
    table = TABLE.assign(crop=TABLE.crop.mask(np.roll(HOLES, 1)))
    _, cells = fill(table, "--save model --plot page.png")
    predicted = run("predict model in.csv", text="row,col\nvisit 8 by car,crop\n").split(",")[-1]
    assert f"{float(predicted):.1f}" == cells.crop[8]
    assert Path("page.png").read_bytes().startswith(b"\x89PNG")
    assert "is a category" in run("predict model in.csv", 1, "row,col\nvisit 7 by car,soil\n")
