"""Find each contender's best setting, then time them all in turn."""

import shutil
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from bench.process import Run, Worker
from bench.spec import Case, Contender

LONG_RUN = 15  # seconds; a contender that takes longer is timed once
WORKERS = Path(__file__).parent / "workers"


@dataclass(frozen=True)
class Runtimes:
    pythons: list[str]
    rscript: str

    def commands(self, contender: Contender) -> list[list[str]]:
        if contender.runtime == "r":
            found = shutil.which(self.rscript)
            return [[found, str(WORKERS / "peers.R"), contender.function]] if found else []
        pythons = [sys.executable] if contender.runtime == "own" else self.pythons
        return [[python, str(WORKERS / "serve.py"), contender.function] for python in pythons]


class Trial(NamedTuple):
    worker: Worker
    settings: dict[str, Any]
    score: float
    run: Run
    goal: float  # 0 if there is none


def race(name: str, case: Case, runtimes: Runtimes, repeats: int) -> None:
    goal = f", to {case.goal:g}" if case.goal else ""
    print(f"\n{name}: {case.measure}{goal}", flush=True)
    with ExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for key, array in case.data.items():
            np.save(data / key, array)
        best = {
            each.name: _best_trial(case, each, runtimes, data, stack) for each in case.contenders
        }
        seconds = {label: [] for label, trial in best.items() if trial}
        for _ in range(repeats):
            for label, times in seconds.items():
                trial = best[label]
                if trial.run.seconds < LONG_RUN:
                    times.append(trial.worker.run(trial.settings).seconds)
        seconds = {label: times or [best[label].run.seconds] for label, times in seconds.items()}

    reference = median(seconds[case.contenders[0].name])
    print(f"  {'':32}{'seconds':>9}{'ratio':>8}{'accuracy':>11}{'peak MB':>9}  setting")
    for label, trial in best.items():
        if trial is None:
            print(f"  {label:32}{'missing':>9}")
            continue
        taken = median(seconds[label])
        setting = " ".join(f"{key}={value}" for key, value in trial.settings.items())
        missed = "  (goal not reached)" if trial.goal and not trial.score <= trial.goal else ""
        print(
            f"  {label:32}{taken:9.4f}{taken / reference:7.2f}x{trial.score:11.4g}"
            f"{trial.run.megabytes:9.0f}  {setting}{missed}",
            flush=True,
        )
    if case.remark:
        print(f"  {case.remark(best[case.contenders[0].name].run.result)}", flush=True)


def _best_trial(
    case: Case, contender: Contender, runtimes: Runtimes, data: Path, stack: ExitStack
) -> Trial | None:
    trials = []
    for blas_threads in contender.blas_threads:
        for command in runtimes.commands(contender):
            worker = Worker(command, data, blas_threads)
            stack.callback(worker.close)
            if worker.installed:
                note = {"blas_threads": blas_threads} if blas_threads else {}
                trials += [
                    _calibrate(case, contender, worker, s | note) for s in contender.settings
                ]
                break
    if not trials:
        return None
    return min(
        trials, key=lambda trial: (max(float(f"{trial.score:.6g}"), trial.goal), trial.run.seconds)
    )


def _calibrate(case: Case, contender: Contender, worker: Worker, settings: dict[str, Any]) -> Trial:
    """The least effort that meets the goal, or else the most accurate of those tried."""
    runs, goal = [], contender.goal or case.goal or 0.0

    def attempt(place: int) -> Trial:
        effort = contender.efforts[place]
        chosen = settings if effort is None else settings | {"effort": effort}
        runs.append(worker.run(chosen))
        # Only a first call shows all the memory: later ones reuse what the allocator kept.
        run = runs[-1]._replace(megabytes=max(run.megabytes for run in runs))
        return Trial(worker, chosen, case.score(run.result), run, goal)

    place = len(contender.efforts) // 2
    trial = attempt(place)
    if trial.score <= goal:
        while place > 0 and (cheaper := attempt(place := place - 1)).score <= goal:
            trial = cheaper
        return trial
    while not trial.score <= goal and place + 1 < len(contender.efforts):
        trial = min(trial, attempt(place := place + 1), key=lambda each: each.score)
    return trial
