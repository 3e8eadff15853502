import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
SAYS = {
    "lsa": "scipy.signal.",
    "photo": "restored: PSNR 28.",
    "pipeline": "LowRankImputer: accuracy",
    "recommend": "westerns: western",
    "sensors": "median error: 0.",
    "system": "order 3",
    "transfer": "with 1 new direction",
    "video": "background: 0.00",
}


@pytest.mark.usefixtures("figures")
@pytest.mark.parametrize("name", SAYS)
def test_example(name, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / f"{name}.py", run_name="__main__")
    assert SAYS[name] in capsys.readouterr().out
