"""Reading 10 million ratings, beside a bare `pandas.read_csv`. Usage: python -m bench.reading"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from bench.spec import Shared
from bench.timing import in_turn
from rankfill.files import long, tables
from rankfill.files.formats import Reading


def ours(path: Path) -> None:
    """All that the commands do before they fit: the entries come back labelled, checked and sorted."""
    long.read_long(tables.open_entries(path, Reading(), [None] * 3), "error")


split = Shared(Path("../shared"), 0).workload("ratings_10m")
users, films, values = map(np.concatenate, zip(split.train, split.test, strict=True))
frame = pd.DataFrame({"user": users, "film": films, "rating": np.round(2 * values).clip(1, 10) / 2})
forms = {
    "three columns": frame,
    "with timestamps": frame.assign(timestamp=10**9 + np.arange(len(frame))),
    "text labels": frame.assign(user="user" + frame.user.astype(str)),
}
with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "ratings.csv")
    calls = {
        "pandas": lambda: pd.read_csv(file),
        "rankfill, to coded labels": lambda: tables.open_entries(file, Reading(), [None] * 3),
        "to sorted entries": lambda: ours(file),
    }
    for form, table in forms.items():
        table.to_csv(file, index=False)
        seconds = in_turn(calls, 9)
        figures = (f"{k} {t:.2f} s ({t / seconds['pandas']:.2f}x)" for k, t in seconds.items())
        print(f"{form}:", ", ".join(figures))
