"""Where the time of a call goes."""

import cProfile
import pstats
import re
import time
from collections import Counter

from bench.survey.match import Call

# By the first pattern that a function's file and name match.
PARTS = {
    "kernels": r"rankfill\.kernels\._",
    "LAPACK, FFT or threads": r"linalg/_|pocketfft|'acquire'",
    "checks and set-up": r"rankfill/(checks|limits|kernels/(backend|threads))|threadpoolctl|contextlib",
    "files": r"posix\.|_io\.|zlib|zipfile",
    "SciPy and pandas": r"scipy|pandas|sklearn",
    "NumPy and Python": "",
}


def shares(call: Call) -> str:
    """The profiler slows Python's own code, so small calls overstate that."""
    profile, start = cProfile.Profile(), time.perf_counter()
    while time.perf_counter() - start < 0.1:
        profile.runcall(call)
    seconds = Counter()
    for (file, _, name), (_, _, own, *_) in pstats.Stats(profile).stats.items():
        seconds[next(part for part, mark in PARTS.items() if re.search(mark, file + name))] += own
    return ", ".join(f"{part} {own / seconds.total():.0%}" for part, own in seconds.most_common(3))
