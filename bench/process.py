"""A contender in a process of its own, so that neither its threads nor its memory touch another's.

A worker prints "ready". Then for each line of settings it prints "done SECONDS", waits for a line,
saves its result as .npy files and prints "saved".
"""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.spec import Arrays


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of resident memory, above its level before the call
    result: Arrays


class PeakMemory:
    """How far a process's resident memory has risen since this was made."""

    def __init__(self, pid: int | str = "self") -> None:
        self._folder = Path(f"/proc/{pid}")
        (self._folder / "clear_refs").write_text("5")
        self._before = self.field("VmRSS")

    def megabytes(self) -> float:
        return self.field("VmHWM") - self._before

    def field(self, name: str) -> float:
        status = (self._folder / "status").read_text()
        return int(re.search(rf"{name}:\s*(\d+)", status)[1]) * 1024 / 1e6


class Worker:
    def __init__(self, command: list[str], data: Path, blas_threads: int | None) -> None:
        self._results = tempfile.TemporaryDirectory()
        self._complaints = tempfile.TemporaryFile("w+")  # noqa: SIM115
        limit = {"OPENBLAS_NUM_THREADS": str(blas_threads)} if blas_threads else {}
        self._process = subprocess.Popen(
            [*command, str(data), self._results.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            env=os.environ | limit,
            text=True,
        )
        self.installed = self._expect("ready", "missing").startswith("ready")

    def run(self, settings: dict[str, Any], supply: int = 10**8) -> Run:
        time.sleep(0.2)  # for the last worker's threads to stop spinning
        # A virtual machine hands idle memory back to its host, and whoever ran after a pause would
        # pay to fetch it again. So every run starts with the same supply of recently used pages.
        np.ones(supply)
        memory = PeakMemory(self._process.pid)
        self._send(" ".join(f"{key}={value}" for key, value in settings.items()))
        seconds = float(self._expect("done").split()[1])
        peak = memory.megabytes()
        self._send("save")
        self._expect("saved")
        files = Path(self._results.name).glob("*.npy")
        return Run(seconds, peak, {file.stem: np.load(file) for file in files})

    def close(self) -> None:
        self._process.communicate()
        self._results.cleanup()
        self._complaints.close()

    def _send(self, line: str) -> None:
        print(line, file=self._process.stdin, flush=True)

    def _expect(self, *words: str) -> str:
        for line in self._process.stdout:
            if line.startswith(words):
                return line
        self._complaints.seek(0)
        raise RuntimeError(f"{self._process.args} ended: {self._complaints.read()[-2000:]}")
