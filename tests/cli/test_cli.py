import io
import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankfill as rf
from problems import corrupted, from_ratings, planted, ratings
from rankfill.cli import main
from rankfill.completion import SOLVERS

TABLE = pd.DataFrame(
    planted((30, 5), 1, observed=0.85, noise=0.1)[0].round(2), columns=list("abcde")
)
TEXT = TABLE.to_csv(index=False)


def test_ratings_from_file_to_recommendations(run):
    frame = ratings()
    report = run(
        "complete in.csv --long --holdout 0.1 --save model",
        text=frame.assign(time=5).to_csv(index=False),
    )
    assert float(re.search(r"held-out RMSE ([\d.]+)", report)[1]) < 0.75
    fit = rf.complete(from_ratings(frame))  # what was saved has seen every entry
    assert_allclose(rf.load("model").to_dense(), fit.to_dense())

    cells = ["u001", "nobody"], [7, 1007]
    with pytest.warns(rf.DataWarning, match="nobody"):
        expected = [fit.predict(*cells), *fit.interval(*cells, 0.8)]
    for pairs in ("user,film\nu001,7\nnobody,1007\n", "u001,7\nnobody,1007\n"):
        lines = run("predict model in.csv --interval 0.8", text=pairs).splitlines()[-2:]
        numbers = np.array([line.split(",")[2:] for line in lines], float).T
        assert_allclose(numbers, expected)
    assert len(json.loads(run("predict model in.csv --interval 0.8 --json"))["warnings"]) == 1

    lists = pd.read_csv(io.StringIO(run("recommend model u001 -n 3")))
    assert lists.columns.tolist() == ["user", "place", "film", "score"]
    assert lists.film.tolist() == fit.recommend("u001", 3)[0].tolist()
    run("recommend model -o all.csv")
    assert len(pd.read_csv("all.csv")) == 1500


@pytest.mark.parametrize(("variables", "noise"), [("rows", "gaussian"), ("shared", "student")])
def test_the_form_of_the_model_can_be_chosen(run, variables, noise):
    run(f"complete in.csv --variables {variables} --noise {noise} --save model", text=TEXT)
    spec = rf.load("model").spec
    assert (spec.variables, spec.noise) == (variables, noise)


def test_a_named_method(run):
    run("complete in.csv --method als --rank 1 --lam 0.5 -o out.csv.gz", text=TEXT)
    assert_allclose(pd.read_csv("out.csv.gz"), rf.als(TABLE, 1, 0.5).fill().round(2))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TEXT + "1,2,oops,4,5\n", "", "line 32: column 'c' holds 'oops'"),
        (ratings().to_csv(index=False), "", "--long"),
        ("u,f,v\n1,2,3\n1,2,4\n", "--long", r"\(1, 2\).*--duplicates"),
        ("u,f,v\n1,2,3\n", "--row who", "no column named 'who'"),
        ("2019,2020\n1,\n3,4\n", "", "--header or --no-header"),
        ("", "", "is empty"),
        ("a,b\né,1\n".encode("cp1252"), "", "UTF-8"),
        (TEXT, "--method als", "needs --rank"),
        (TEXT, "--lam 1", "takes no --lam"),
        (TEXT, "--holdout 2", "between 0 and 1"),
    ],
)
def test_a_fault_is_one_line_and_leaves_the_output_alone(run, text, options, message):
    Path("out.csv").write_text("earlier")
    complaint = run(f"complete in.csv -o out.csv {options}", 1, text)
    assert re.fullmatch(f"rankfill: error: .*{message}.*\n", complaint)
    assert Path("out.csv").read_text() == "earlier"


def test_the_demo_beats_column_means(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "demo.py"))
    ours, means = map(float, re.findall(r": ([\d.]+) standard", capsys.readouterr().out))
    assert ours < 0.5 * means


@pytest.mark.filterwarnings("ignore::rankfill.ConvergenceWarning")
@pytest.mark.parametrize("method", SOLVERS)
def test_every_method_runs_from_the_command_line(run, method):
    extra = {
        "svt": "",
        "min_nuclear_norm": "--delta 1",
        "complete_subspaces": "--rank 1 --n-subspaces 1",
    }
    run(f"complete in.csv --method {method} {extra.get(method, '--rank 1')} -o out.csv", text=TEXT)
    assert_allclose(pd.read_csv("out.csv"), rf.als(TABLE, 1, 0).fill(), atol=1.0)


def test_diagnose(run):
    assert run("diagnose in.csv", text="a,b\n2,\n3,6\n").startswith("determined at rank 1")
    assert "2 parts" in run("diagnose in.csv --long --rank 1", text="x,p,2\ny,q,6\n")


def test_predict_finds_its_columns_by_name(run):
    run("complete in.csv --long --save model", text="user,item,r\n1,1,1\n1,2,5\n2,1,2\n")
    predicted = run("predict model in.csv", text="item,user\n2,1\n").split(",")[-1]
    assert float(predicted) == pytest.approx(rf.load("model").predict(1, 2))


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ("x,p", "x,p,{}"),
        (
            "# asked for\nu;i;seen\r\nx;p;1,5\r\n",
            "# asked for\nu;i;seen;prediction\r\nx;p;1,5;{}\r\n",
        ),
        ("u,i,note\nx,p\n", "u,i,note,prediction\nx,p,,{}\n"),
        ('"u" "i"\n"1" "x" "p"\n', '"u" "i" prediction\n"1" "x" "p" {}\n'),
    ],
)
def test_predict_gives_its_file_back_with_a_column_more(run, pairs, expected):
    run("complete in.csv --long --save model", text="u,i,r\nx,p,1\nx,q,2\ny,p,4\n")
    run("predict model in.csv -o in.csv", text=pairs)
    value = str(rf.load("model").predict("x", "p")).replace(".", "," if ";" in pairs else ".")
    assert Path("in.csv").read_bytes().decode() == expected.format(value)


def test_svd(run):
    table = TABLE.fillna(0)
    assert "--holes-are-zero" in run("svd in.csv", status=1, text=TEXT)
    report = run("svd in.csv --holes-are-zero -k 2 -o near.csv --left u.csv --right v.csv")
    u, s, vt = np.linalg.svd(table, full_matrices=False)
    assert f"{s[1]:.7g}" in report
    assert_allclose(pd.read_csv("near.csv"), u[:, :2] * s[:2] @ vt[:2], atol=1e-9)
    right = pd.read_csv("v.csv", index_col=0)
    assert list(right.index) == list("abcde")
    assert_allclose(np.abs(right), np.abs(vt[:2].T), atol=1e-9)


def test_rpca(run):
    X, truth, errors = corrupted((60, 50), 2)
    run(
        "rpca in.csv -o clean.csv --sparse errors.csv",
        text=pd.DataFrame(X).add_prefix("c").to_csv(),
    )
    assert_allclose(pd.read_csv("clean.csv", index_col=0), truth, atol=1e-4)
    assert_allclose(pd.read_csv("errors.csv")["error"], errors[errors != 0], atol=1e-4)


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("complete in.csv --holdout 0.2", "holdout"),
        ("diagnose in.csv", "verdict"),
        ("svd in.csv --holes-are-zero", "values"),
        ("rpca in.csv --rank 1", "errors"),
        ("recommend model 0", "lines"),
        ("info", "instruction_set"),
    ],
)
def test_json_is_all_that_is_printed(run, line, key):
    run("complete in.csv --save model", text=TEXT)
    assert key in json.loads(run(f"{line} --json"))


def test_help_has_examples_and_a_bad_option_is_one_line(capsys):
    matrices = ["complete", "predict", "recommend", "diagnose", "svd", "rpca"]
    for command in [*matrices, "inpaint", "compress", "info"]:
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
        assert f"examples:\n  rankfill {command}" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(["complete", "in.csv", "--rank", "x"])
    assert re.fullmatch("rankfill: error: .*--rank.*\n", capsys.readouterr().err)


def test_a_missing_extra_is_named_before_the_fit(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    assert "pip install xlsxwriter" in run("complete in.csv -o out.xlsx", 1, TEXT)
