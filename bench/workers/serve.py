"""Serves one Python contender; see bench/process.py. Usage: serve.py MODULE.FUNCTION DATA RESULTS

A contender takes the data and does its imports. It returns `fit(**settings)`, which is timed, and
`export(model)`, which gives the arrays to score.
"""

import ast
import importlib
import sys
import time
import warnings
from pathlib import Path

import numpy as np


def main() -> None:
    (module, function), data, results = sys.argv[1].split("."), *map(Path, sys.argv[2:])
    warnings.simplefilter("ignore")
    try:
        contender = getattr(importlib.import_module(module), function)
        fit, export = contender({file.stem: np.load(file) for file in data.glob("*.npy")})
    except ImportError:
        print("missing", flush=True)
        return
    print("ready", flush=True)
    for line in sys.stdin:
        pairs = (pair.split("=") for pair in line.split())
        settings = {key: _value(text) for key, text in pairs if key != "blas_threads"}
        start = time.perf_counter()
        model = fit(**settings)
        print(f"\ndone {time.perf_counter() - start}", flush=True)
        sys.stdin.readline()
        for name, array in export(model).items():
            np.save(results / name, array)
        del model
        print("\nsaved", flush=True)


def _value(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except ValueError:
        return text


main()
