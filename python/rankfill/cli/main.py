"""Parses the command line, runs a command, and turns its faults into one line each."""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from rankfill import kernels
from rankfill.cli import complete, compress, diagnose, inpaint, predict, recommend, rpca, svd

_COMMANDS = (complete, predict, recommend, diagnose, svd, rpca, inpaint, compress)

_EXTRAS = {"PIL": "image", "matplotlib": "plot"}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="rankfill", description="Complete matrices with holes.")
    parser.add_argument("--version", action="version", version=f"rankfill {version('rankfill')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=summary,
            description=summary,
            epilog=examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.add_argument("--threads", type=int, metavar="N", help="all usable ones by default")
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    try:
        with warnings.catch_warnings(action="default"), kernels.use(n_threads=args.threads):
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            args.run(args)
    except BrokenPipeError:  # the reader has seen enough
        return 141
    except (ValueError, TypeError, OSError, MemoryError, FloatingPointError) as error:
        _say(f"error: {error}")
        return 1
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        _say(f"error: this needs an extra; run: pip install 'rankfill[{_EXTRAS[error.name]}]'")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _say(message: str) -> None:
    print("rankfill:", *message.splitlines(), file=sys.stderr)
