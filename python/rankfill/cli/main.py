"""Parses the command line, runs a command, and turns its faults into one line each."""

import argparse
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from rankfill import __version__, kernels
from rankfill.cli import complete, compress, diagnose, info, inpaint, predict, recommend, rpca, svd
from rankfill.cli.arguments import with_dashes_as_values
from rankfill.cli.report import Reporter, complain

_COMMANDS = (complete, predict, recommend, diagnose, svd, rpca, inpaint, compress, info)
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"error: {message}; see {self.prog} --help")
        sys.exit(2)


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(with_dashes_as_values(sys.argv[1:] if argv is None else argv))
    report = Reporter(args.json)
    try:
        with warnings.catch_warnings(action="default"), kernels.use(n_threads=args.threads):
            warnings.showwarning = report.warn
            args.run(args, report)
            report.close()
    except BrokenPipeError:  # the reader has seen enough
        return 141
    except UnicodeEncodeError as error:
        complain(
            f"error: {error.encoding} cannot hold {error.object[error.start]!a}; write a UTF-8 file with -o"
        )
        return 1
    except (ValueError, TypeError, OSError, MemoryError, FloatingPointError) as error:
        complain(f"error: {str(error) or 'out of memory'}")
        return 1
    except ImportError as error:
        package, extra = info.EXTRAS.get(error.name or "", (None, None))
        advice = f"this needs {package}, of the extra {extra!r}; run: pip install {package}"
        complain(f"error: {advice if package else error}")
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def run() -> NoReturn:
    """The command as a process. After Ctrl-C it waits for no LAPACK call that is still running."""
    # Importing pandas and leaving would otherwise each spend a tenth of a second on finding no garbage.
    gc.set_threshold(200_000)
    os.environ.setdefault(
        "ARROW_DEFAULT_MEMORY_POOL", "system"
    )  # so that NumPy can reuse what it frees
    if isinstance(sys.stdout, io.TextIOWrapper):  # a table brings its own line ends
        sys.stdout.reconfigure(newline="\n")
    status = main()
    gc.freeze()
    if status == _INTERRUPTED:
        os._exit(status)
    sys.exit(status)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rankfill",
        description="Complete matrices with holes, and decompose whole ones.",
        epilog="example: rankfill complete table.csv -o filled.csv. Each command's --help has more.",
    )
    parser.add_argument("--version", action="version", version=f"rankfill {__version__}")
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
        command.add_argument(
            "--json", action="store_true", help="print the report, and only that, as JSON"
        )
        command.add_argument("--threads", type=int, metavar="N", help="all usable ones by default")
        command.set_defaults(run=module.run)
    return parser
