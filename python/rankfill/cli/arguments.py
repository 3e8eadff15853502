"""Options that several commands share."""

import argparse
import codecs
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from rankfill.files.formats import Reading
from rankfill.observations.repeats import RULES


def add_output(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help=f"write {what} here")


def add_reading(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    kinds = "delimited text, perhaps compressed; a workbook; Parquet; .mtx, .npy or .npz"
    parser.add_argument("file", type=Path, metavar="FILE", help=kinds)
    group = parser.add_argument_group("reading the file", "Most files need none of these.")
    add = group.add_argument
    add("--row", metavar="NAME", help="the column that holds the row labels")
    add("--col", metavar="NAME", help="the column that holds the column labels")
    add(
        "--header", action=argparse.BooleanOptionalAction, help="whether the first line holds names"
    )
    add(
        "--skip",
        action="append",
        default=[],
        type=_lines,
        metavar="LINES",
        help="such as 2 or 1-4; repeatable",
    )
    add(
        "--separator",
        type=_separator,
        metavar="MARK",
        help="between cells: a character, tab or space",
    )
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add(
        "--encoding", type=_encoding, default="utf-8", metavar="NAME", help="such as cp1252 (utf-8)"
    )
    add("--sheet", metavar="NAME", help="of a workbook")
    return group


def add_data(parser: argparse.ArgumentParser) -> None:
    add = add_reading(parser).add_argument
    add("--value", metavar="NAME", help="the column that holds the values")
    add("--long", action="store_true", help="one observation a line: row, column, value")
    add("--wide", action="store_true", help="a table, even if it looks long")
    add("--labels", metavar="NAME", help="the column that names the rows of a table")
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="NAME",
        help="a column to pass through, by name or pattern; repeatable",
    )
    add(
        "--columns",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="the only columns to model, by name or by a pattern such as 'x*'",
    )
    add("--missing", action="append", default=[], metavar="CODE", help="a hole marker; repeatable")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="CELL",
        help="a number that is no hole marker, a word to leave unfitted, or as NAME=CELL a level "
        "of a category; repeatable",
    )
    add(
        "--duplicates",
        choices=RULES,
        default="error",
        help="for a position that has several values",
    )


def with_dashes_as_values(argv: Sequence[str]) -> list[str]:
    """argparse would take the --- of `--missing ---` for an option."""
    words: list[str] = []
    for word in argv:
        if (
            words
            and words[-1] in ("--missing", "--keep")
            and re.match(r"-+($|[^-a-z])|-inf", word, re.I)
        ):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def reading(args: argparse.Namespace) -> Reading:
    return Reading(**{name: getattr(args, name) for name in Reading._fields if name in args})


def check_folders(*outputs: Path | None) -> None:
    """Faults are better heard before a long fit than after it."""
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
        if path.is_dir():
            raise IsADirectoryError(f"cannot write {path}: it is a folder")


def is_same_file(first: Path, second: Path) -> bool:
    """Under any name, as where the file system ignores case."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def check_distinct(source: Path, *outputs: Path | None) -> None:
    check_folders(*outputs)
    paths = [path for path in (source, *outputs) if path]
    if any(is_same_file(*pair) for pair in itertools.combinations(paths, 2)):
        raise ValueError("the input and each output need a file of their own")


def check_outputs(source: Path, *outputs: Path | None) -> None:
    from rankfill.files.output import check_output

    check_distinct(source, *outputs)
    for path in filter(None, outputs):
        check_output(path)


def _lines(text: str) -> range:
    found = re.fullmatch(r"(\d{1,15})(?:-(\d{1,15}))?", text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a line number, or a range such as 1-4")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def _separator(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(mark) != 1 and mark != "::":
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab, space or ::")
    return mark


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise argparse.ArgumentTypeError(f"there is no encoding {name!r}") from None
