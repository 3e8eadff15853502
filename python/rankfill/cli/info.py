"""Show the instruction set, the threads and the versions in use.

examples:
  rankfill info
  rankfill info --json
"""

import argparse
import platform

from rankfill import __version__, kernels, limits
from rankfill.cli.report import Reporter

# By the name that is imported: the package, and the extra that brings it.
EXTRAS = {
    "sklearn": ("scikit-learn", "sklearn"),
    "matplotlib": ("matplotlib", "plot"),
    "PIL": ("pillow", "image"),
    "python_calamine": ("python-calamine", "files"),
    "xlsxwriter": ("xlsxwriter", "files"),
    "dask": ("dask", "dask"),
    "distributed": ("distributed", "dask"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has only those of every command."""


def run(args: argparse.Namespace, report: Reporter) -> None:
    from importlib import metadata

    build, threads = kernels.build_facts(), kernels.thread_count()
    report.say(f"rankfill {__version__}", version=__version__)
    system = f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    report.say(f"Python {system}", python=system)
    isa = kernels.instruction_set()
    made = f", built by {build['compiler']} with Eigen {build['eigen']}" if build else ""
    report.say(f"instruction set: {isa}{made}", instruction_set=isa, **build)
    openmp = "" if build.get("openmp") else ", since this build has no OpenMP"
    report.say(f"threads: {threads}{openmp}", threads=threads)
    report.say(f"memory: {limits.memory() / 1e9:.1f} GB", memory=limits.memory())
    packages = (
        "numpy",
        "scipy",
        "pandas",
        "pyarrow",
        "narwhals",
        *(package for package, _ in EXTRAS.values()),
    )
    versions = {
        name: next((each.version for each in metadata.distributions(name=name)), None)
        for name in packages
    }
    lines = (f"{name}: {version or 'not installed'}" for name, version in versions.items())
    report.say("\n".join(lines), packages=versions)
