import numpy as np
import pandas as pd
import pytest

import rankfill as rf
from problems import planted


@pytest.mark.parametrize("rank", [1, None])
def test_three_entries_determine_a_rank_one_square_and_a_diagonal_does_not(backend, rank):
    assert rf.diagnose([[2, None], [3, 6]], rank, backend=backend).determined
    found = rf.diagnose([[2, None], [None, 6]], rank, backend=backend)
    assert (found.verdict, found.n_components) == ("undetermined", 2)
    assert found.row_components.tolist() == found.col_components.tolist() == [0, 1]


def test_the_figures_of_a_healthy_pattern():
    table, truth = planted((100, 80), 3, observed=0.4)
    found = rf.diagnose(table)
    assert (found.verdict, found.rank, found.degrees_of_freedom) == ("determined", 3, 3 * 177)
    assert (found.entries, found.rule_of_thumb) == (np.count_nonzero(~np.isnan(table)), 1382)
    u, _, vt = np.linalg.svd(truth)
    expected = [len(x) / 3 * np.sum(x[:, :3] ** 2, axis=1).max() for x in (u, vt.T)]
    assert found.coherence == pytest.approx(expected, rel=0.1)


def test_thin_lines_are_named_by_their_labels():
    table, _ = planted((40, 8), 2, observed=1)
    table[5, 1:] = np.nan
    found = rf.diagnose(pd.DataFrame(table, [f"r{i}" for i in range(40)]), 2)
    assert (found.verdict, found.thin_rows.tolist(), len(found.thin_cols)) == (
        "undetermined",
        ["r5"],
        0,
    )
    assert "row 'r5'" in str(found)


@pytest.mark.parametrize(("overlap", "verdict"), [(1, "undetermined"), (2, "determined")])
def test_full_blocks_must_overlap_by_the_rank(backend, overlap, verdict):
    _, table = planted((20, 20), 2)
    table[:10, 10 + overlap :] = table[10:, :10] = np.nan
    assert rf.diagnose(table, 2, backend=backend).verdict == verdict


def test_few_entries():
    table, _ = planted((100, 100), 8, observed=0.22)
    assert rf.diagnose(table, 8).verdict == "borderline"
    assert "cannot fix 3,600 degrees of freedom" in str(rf.diagnose(table, 20))
