import importlib

import numpy as np
import pytest
from hypothesis import settings

from rankfill.kernels import backend as dispatch

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(params=["native", "numpy"])
def backend(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64], ids=["float32", "float64"])
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture(params=dispatch.instruction_sets())
def isa(request, monkeypatch):
    """Runs the test on each instruction set that this processor has."""
    module = importlib.import_module(f"rankfill.kernels._{request.param}")
    monkeypatch.setattr(dispatch, "_extension", lambda: module)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
