"""How numbers are spelled: decimal marks, thousands and amounts."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rankfill.cli import main
from rankfill.files.grammar import NUMBER, Grammar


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


def test_one_word_in_most_cells_is_still_a_fault(run):
    assert "'gone' among" in run("complete in.csv", 1, "a,b\n1,gone\n2,gone\n3,6\n4,gone\n")


@given(st.floats(-1e15, 1e15), st.sampled_from([",.", ".,", " ,", "\u00a0,", "'."]))
def test_any_grouping_of_digits(value, marks):
    text = f"{value:,.4f}".translate(str.maketrans(",.", marks))
    assert Grammar(marks[1]).read_cell(text) == (float(f"{value:.4f}"), NUMBER)


def test_amounts_that_are_text_are_pointed_out(run, capsys):
    Path("in.csv").write_text("a,b\n12%,3\n24%,6\n,9\n900,\n")
    assert main(["complete", "in.csv"]) == 0
    assert "column 'a' holds text such as '12%'" in capsys.readouterr().err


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
