"""The peers of bench/workers, as calls."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bench.process import Worker
from bench.race import Runtimes
from bench.spec import Arrays, Contender
from bench.survey.inputs import Ratings
from bench.survey.match import Call, Timed


class Peers(ExitStack):
    """Holds the workers of one match."""

    def __init__(self, runtimes: Runtimes) -> None:
        super().__init__()
        self.runtimes = runtimes

    def call(
        self, function: str, data: Arrays, wanted: str | None, **settings: object
    ) -> dict[str, Call]:
        """The peer by its name, if it is installed. Those of Python are named "peers.NAME"."""
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        for key, array in data.items():
            np.save(folder / key, array)
        contender = Contender("", "python" if "." in function else "r", function)
        for command in self.runtimes.commands(contender):
            worker = Worker(command, folder, None if "rpca" in function else 1)
            self.callback(worker.close)
            if worker.installed:

                def run(worker: Worker = worker, **changes: object) -> Timed:
                    found = worker.run(settings | changes, supply=0)
                    return Timed(found.seconds, found.result[wanted] if wanted else found.result)

                try:
                    if sum(array.size for array in data.values()) < 2e6 or "." not in function:
                        run()  # which loads its libraries
                except RuntimeError:  # as rsparse does with empty rows, or too high a rank
                    print(f"{function} fails on the next input", file=sys.stderr)
                    return {}
                return {function.removeprefix("peers."): run}
        return {}

    def fit(
        self, function: str, data: Ratings, wanted: str | None = "predictions", **settings: object
    ) -> dict[str, Call]:
        arrays = {"rows": data.rows, "cols": data.cols, "values": data.values}
        arrays |= {"test_rows": data.test[0], "test_cols": data.test[1]}
        arrays["shape"] = np.array(data.shape, np.int32)
        return self.call(function, arrays, wanted, **settings)
