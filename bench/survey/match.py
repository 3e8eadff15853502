"""One call of ours against its rivals, and how they are timed."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

Call = Callable[[], Any]
SIZES = {"tiny": 300, "usual": 300_000, "large": 3_000_000}  # entries, or cells
LONG = 1.5  # seconds; a call that takes longer is timed once


@dataclass(frozen=True)
class Match:
    ours: Call
    rivals: dict[str, Call]
    error: Callable[[Any], float] | None = None  # of any result, where they are not all exact
    impatient: bool = False  # a rival is stopped once it has taken a second, and four times as long


class Timed(NamedTuple):
    """What a rival in another process returns."""

    seconds: float
    result: Any


class Outcome(NamedTuple):
    seconds: float
    deaf: float  # the longest that Ctrl-C would have had to wait
    rival: str
    ratio: float
    cut_short: bool  # so the ratio is a lower bound
    errors: str


class _Slow(BaseException):
    pass


def play(match: Match) -> Outcome:
    """The fastest rival of a first run is then timed in turn with ours."""
    start = time.perf_counter()
    deaf, result = _listen(match.ours)
    first = time.perf_counter() - start
    own = [first if first > LONG else _time(match.ours)[0]]
    limit = max(1.0, 4 * own[0])
    trials = {name: _time(call, limit * match.impatient) for name, call in match.rivals.items()}
    name = min(trials, key=lambda each: trials[each][0])
    other, found = [trials[name][0]], trials[name][1]
    for _ in range(0 if found is _Slow or max(own + other) > LONG else 2):
        own.append(_time(match.ours)[0])
        other.append(_time(match.rivals[name])[0])
    results = [result] if found is _Slow else [result, found]
    errors = " / ".join(f"{match.error(each):.4g}" for each in results) if match.error else ""
    return Outcome(median(own), deaf, name, median(other) / median(own), found is _Slow, errors)


def _time(call: Call, limit: float = 0.0) -> tuple[float, Any]:
    """A short call is repeated for 30 ms."""

    def give_up(*_: object) -> None:
        raise _Slow

    time.sleep(0.1)  # for the last call's threads to stop spinning
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, limit)
    times, begun = [], time.perf_counter()
    try:
        while not times or time.perf_counter() - begun < 0.03:
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
    except _Slow:
        return time.perf_counter() - begun, _Slow
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return result if isinstance(result, Timed) else (median(times), result)


def _listen(call: Call) -> tuple[float, Any]:
    """The longest time in which Python ran no signal handler."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    result = call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    heard.append(time.perf_counter())
    return max(b - a for a, b in zip(heard, heard[1:], strict=False)), result
