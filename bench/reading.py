"""Reading 10 million ratings, beside a bare `pandas.read_csv`. Usage: python -m bench.reading"""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from bench.spec import Shared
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
        seconds = {name: [] for name in calls}
        for _ in range(9):
            for name, call in calls.items():
                start = time.perf_counter()
                call()
                seconds[name].append(time.perf_counter() - start)
        bare = median(seconds["pandas"])
        print(
            f"{form}:",
            ", ".join(
                f"{k} {median(t):.2f} s ({median(t) / bare:.2f}x)" for k, t in seconds.items()
            ),
        )
