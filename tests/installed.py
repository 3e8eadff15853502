"""Checks an installed rankfill, with no extras and no pytest. Usage: python tests/installed.py"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rankfill as rf
from rankfill.cli import main

assert rf.instruction_set() != "numpy", "the extension did not load"
rng = np.random.default_rng(0)
truth = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 40))
table = np.where(rng.random(truth.shape) < 0.6, truth, np.nan)
with tempfile.TemporaryDirectory() as folder:
    given, filled, model = (str(Path(folder, name)) for name in ("in.csv", "out.csv", "model"))
    np.savetxt(given, table, delimiter=",")
    assert main(["complete", given, "-o", filled, "--save", model]) == 0
    assert np.allclose(np.loadtxt(filled, delimiter=","), truth, atol=1e-6)
    assert rf.load(model).rank == 2
    known = np.nonzero(~np.isnan(table))
    np.savetxt(given, np.column_stack([*known, table[known]]), ["%d", "%d", "%.17g"], "\t")
    command = [sys.executable, "-m", "rankfill", "complete", given, "--long", "--json"]
    assert json.loads(subprocess.check_output(command))["rank"] == 2
assert np.allclose(rf.svd(truth, 2).s, np.linalg.svd(truth)[1][:2])
assert rf.robust_pca(truth, 2).sparse.nnz == 0
print("rankfill works on", rf.instruction_set())
