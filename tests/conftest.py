import _thread
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from extensions import running_on
from rankfill.cli import main
from rankfill.kernels.backend import instruction_sets

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(params=["native", "numpy"])
def backend(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64], ids=["float32", "float64"])
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture(params=instruction_sets())
def isa(request):
    """Runs the test on each instruction set that this processor has."""
    with running_on(request.param):
        yield


@pytest.fixture
def threaded_blas():
    """BLAS has two threads, whatever the environment gave it, so that a solve has some to take."""
    with threadpool_limits(2, "blas"):
        yield


@pytest.fixture
def figures():
    """Draws without a window, and closes what a test opened."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, on `text` as in.csv. Gives its output, or its error."""
    monkeypatch.chdir(tmp_path)

    def call(line, status=0, text=None):
        if text is not None:
            Path("in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        return err if status else out

    return call


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def ctrl_c():
    """A block that must end by the Ctrl-C which comes after so many seconds."""

    @contextmanager
    def block(after):
        timer = threading.Timer(after, _thread.interrupt_main)
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            yield

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield block
    signal.signal(signal.SIGINT, before)
