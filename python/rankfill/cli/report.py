"""What a command has to say: as lines for people, or as one JSON object."""

import json
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np


class Reporter:
    def __init__(self, as_json: bool) -> None:
        self.as_json, self.stream = as_json, sys.stdout
        self.facts: dict[str, Any] = {"warnings": []}

    def say(self, line: str, **facts: Any) -> None:
        self.facts |= facts
        if line and not self.as_json:
            encoding = self.stream.encoding or "utf-8"  # which may not hold a column's name
            print(
                line.encode(encoding, "backslashreplace").decode(encoding),
                file=self.stream,
                flush=True,
            )

    def hold_lines(self, header: list[Any] | None, columns: Sequence[Any]) -> None:
        """A command's table goes into the JSON object, where no file takes it."""
        self.facts |= {"columns": header, "lines": list(zip(*columns, strict=True))}

    def warn(self, message: object, *_: object, **__: object) -> None:
        if str(message) not in self.facts["warnings"]:
            self.facts["warnings"].append(str(message))
            complain(f"warning: {message}")

    def close(self) -> None:
        if self.as_json:
            print(json.dumps(_plain(self.facts), indent=2, default=str))


def complain(message: str) -> None:
    print("rankfill:", *message.splitlines(), file=sys.stderr)


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, and no infinity."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
