"""Loading the extension, threads, forks and interrupts."""

import importlib
import os
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import rankfill as rf
from problems import planted
from rankfill import kernels, limits
from rankfill.kernels import backend

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def is_about_threads(variable):
    return variable.startswith(("OMP_", "OPENBLAS_"))


def run(script, **environment):
    prelude = "import os, sys, time, threading, numpy as np\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    inherited = {name: value for name, value in os.environ.items() if not is_about_threads(name)}
    done = subprocess.run(
        command, env=inherited | environment, capture_output=True, text=True, timeout=120
    )
    return done.stdout.strip(), done.stderr


def test_the_instruction_set_can_be_chosen():
    script = "import rankfill; print(rankfill.instruction_set())"
    assert run(script, RANKFILL_ISA="baseline")[0] == "baseline"
    assert "RANKFILL_ISA must be one of" in run(script, RANKFILL_ISA="mmx")[1]


def test_without_the_extension_the_twins_run_after_one_warning():
    out, err = run("""
        sys.modules["rankfill.kernels._baseline"] = None
        import warnings; warnings.simplefilter("always")
        import rankfill as rf
        rf.svd(np.eye(3), 1)
        print(rf.instruction_set(), round(rf.als([[2, None], [3, 6]], 1, lam=0).fill()[0][1], 3))
    """)
    assert out == "numpy 4.0"
    assert err.count("did not load") == 1


def test_import_is_light_and_sets_no_environment_variable():
    out, _ = run("""
        before = dict(os.environ)
        import rankfill as rf
        rf.complete([[1, 2], [3, None]])
        heavy = {"pandas", "pyarrow", "narwhals", "sklearn", "tqdm", "dask"}
        print(before == dict(os.environ), heavy & set(sys.modules))
    """)
    assert out == "True set()"


def test_omp_num_threads_is_obeyed():
    script = "from rankfill.kernels.backend import _choose; print(_choose(None, None).threads)"
    assert run(script, OMP_NUM_THREADS="1")[0] == "1"


@pytest.mark.usefixtures("threaded_blas")
def test_fits_from_several_threads_agree_and_blas_gets_its_threads_back():
    table, _ = planted((300, 200), 4, noise=0.1)
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        fills = list(pool.map(lambda _: rf.complete(table).fill(), range(6)))
    assert all(np.array_equal(fills[0], fill) for fill in fills)
    assert threadpool_info() == before


@posix
def test_fit_fork_fit():
    out, _ = run("""
        import rankfill as rf
        table = np.random.default_rng(0).normal(size=(600, 400))
        fit = lambda: rf.als(table, 8, 1.0, max_iter=3, tol=0, n_threads=2).objective
        first = fit()
        if os.fork() == 0:
            os._exit(fit() != first)
        print(os.wait()[1], fit() == first)
    """)
    assert out == "0 True"


@posix
def test_another_thread_runs_during_a_kernel_and_can_interrupt_it():
    """The one call below would outlast the test's time limit if it held the GIL or ignored Ctrl-C."""
    out, _ = run("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        from rankfill import kernels
        a = np.broadcast_to(np.ones(10**5, np.float32), (10**6, 10**5))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            kernels.multiply(a, np.ones((10**5, 512), np.float32))
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert out == "stopped"


@pytest.mark.parametrize("options", [{"backend": "gpu"}, {"n_threads": 0}, {"n_threads": 10**6}])
def test_bad_runtime_options(options):
    with pytest.raises(ValueError, match=next(iter(options))), kernels.use(**options):
        pass


def test_the_stub_lists_all_that_the_extension_has():
    extension = importlib.import_module("rankfill.kernels._baseline")
    stub = Path(kernels.__file__).with_name("_baseline.pyi").read_text()
    listed = {"".join(found) for found in re.findall(r"^(\w+):|def (\w+)| as (\w+)", stub, re.M)}
    assert listed == {name for name in dir(extension) if not name.startswith("_")}


def test_a_build_without_openmp_says_so(monkeypatch):
    monkeypatch.setattr(backend._extension(), "openmp", False)
    with pytest.warns(RuntimeWarning, match="without OpenMP"), kernels.use(n_threads=2):
        assert kernels.thread_count() == 1


@pytest.mark.skipif(limits.memory() < 12e9, reason="reserves 9 GB, of which it touches two pages")
def test_factors_of_more_than_2_to_the_31_numbers():
    left, right = np.zeros((2**26 + 2, 32), np.float32), np.ones((1, 32), np.float32)
    left[-1] = 3
    assert kernels.predict(np.int32([2**26 + 1]), np.int32([0]), left, right) == 96
