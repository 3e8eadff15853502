import os
import subprocess
import sys

import pytest

from rankfill.atomic import replacing

KILLED = """
import os, sys
from rankfill.atomic import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("half")
    os._exit(9)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no locks on folders")
def test_the_next_save_removes_what_a_killed_one_left(tmp_path):
    (tmp_path / "first").write_text("earlier")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "first"]).returncode == 9
    assert len(os.listdir(tmp_path)) == 2
    with replacing(tmp_path / "second") as scratch:
        scratch.write_text("whole")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {
        "first": "earlier",
        "second": "whole",
    }


def test_a_save_leaves_a_running_one_alone(tmp_path):
    with replacing(tmp_path / "slow") as slow:
        slow.write_text("slow")
        with replacing(tmp_path / "quick") as quick:
            quick.write_text("quick")
    assert sorted(each.read_text() for each in tmp_path.iterdir()) == ["quick", "slow"]
