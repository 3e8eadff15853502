"""Running the kernels of a chosen instruction set."""

import copy
import importlib
from contextlib import contextmanager
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from rankfill import kernels
from rankfill.kernels import backend


@contextmanager
def running_on(instruction_set):
    module = importlib.import_module(f"rankfill.kernels._{instruction_set}")
    with mock.patch.object(backend, "_extension", return_value=module):
        yield


def on_each_instruction_set(call):
    """`call()` on each instruction set that this processor has, by name.

    It must give the same bits on one thread and on three. A test then needs its reference only once.
    """
    results = {}
    for name in backend.instruction_sets():
        with running_on(name):
            with kernels.use("native", 1):
                results[name] = arrays_in(call())
            with kernels.use("native", 3):
                threaded = arrays_in(call())
        for got, expected in zip(threaded, results[name], strict=True):
            assert_array_equal(got, expected, err_msg=f"threads differ on {name}", strict=True)
    return results


def arrays_in(value):
    """The arrays and numbers of a nested result, in order."""
    if isinstance(value, tuple | list):
        return [array for part in value for array in arrays_in(part)]
    return [] if value is None or isinstance(value, np.dtype) else [np.asarray(value)]


def compare(kernel, *args, rtol=0.0):
    """Compares the results, and the arguments afterwards, since some kernels work in place."""

    def outcome():
        copies = copy.deepcopy(args)
        return kernel(*copies), copies

    with kernels.use("numpy", 1):
        twin = arrays_in(outcome())
    for name, native in on_each_instruction_set(outcome).items():
        for got, expected in zip(native, twin, strict=True):
            assert got.dtype == expected.dtype, name
            if got.dtype.kind == "f":
                size = np.nanmax(np.abs(expected), initial=0)
                assert_allclose(got, expected, rtol=0, atol=rtol * size, err_msg=name, strict=True)
            else:
                assert_array_equal(got, expected, err_msg=name)
