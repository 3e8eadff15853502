"""What the first lines of delimited text show: its remarks, its separator and its width."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rankfill.files.formats import Reading
from rankfill.files.grammar import is_number

REMARK = re.compile(
    r"\s*(#(?!n/a|[a-z/0]+[!?])|%|!|//|```|@(relation|attribute|data)\b|sep=)", re.IGNORECASE
)
QUOTED = r'(?<![^\s,;|:])(?:"[^"]*")+'  # a quote opens a cell only at its start

_SEPARATORS = ("\t", "::", ";", "|", ",", " ")  # a tie goes to the first
_SAMPLE_LINES, _SAMPLE_BYTES, _MOST_REMARKS = 200, 1_000_000, 10_000


class Dialect(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    width: int  # of the lines that hold numbers
    preamble: list[str]  # the lines at the top that are no rows, with their ends
    names: list[str] | None  # of the columns, if the preamble gives them


def find_dialect(text: bytes, ending: str, reading: Reading) -> Dialect:
    preamble, sample = _first_lines(text, reading)
    separator = reading.separator or _declared_separator(preamble) or _separator(sample, ending)
    width = _width([_split(line, separator) for line in sample])
    has_own_header = sample and not any(map(is_number, _split(sample[0], separator)))
    if not has_own_header:
        del preamble[_count_remarks(preamble, separator, width, reading) :]
    return Dialect(separator, width, preamble, _declared_names(preamble, separator, width))


def gct_annotations(text: bytes) -> list[range]:
    """GCT 1.3 ends its second line with the count of those that describe samples, below the header."""
    declared = re.match(rb"#1\.3\s+\d+\t\d+\t\d+\t(\d+)", text)
    return [range(4, 4 + int(declared[1]))] if declared else []


def _count_remarks(preamble: list[str], separator: str, width: int, reading: Reading) -> int:
    """A header such as #chrom, or a row called #1, only looks like one. It has the table's width."""
    count = len(preamble)
    for number in range(len(preamble), 0, -1):
        line = preamble[number - 1]
        cells = _split(_without_quotes(line), separator)
        if len(cells) == width > 1 and not (separator == " " and len(cells[0]) == 1):
            count = count if _is_skipped(number, reading) else number - 1
        elif line.strip("# \t\r\n"):
            break
    return count


def _first_lines(text: bytes, reading: Reading) -> tuple[list[str], list[str]]:
    """The remarks at the top, and a sample of the lines below them, with no quoted cells."""
    preamble: list[str] = []
    sample: list[str] = []
    size = 0
    for number, line in enumerate(islice(_lines(text), _MOST_REMARKS), 1):
        is_row = line.strip() and not REMARK.match(line) and not _is_skipped(number, reading)
        if is_row:
            sample.append(line)
            size += len(line)
        elif not sample:
            preamble.append(line)
        if len(sample) >= (_SAMPLE_LINES if size < _SAMPLE_BYTES else 20):
            break
    whole = _without_quotes("".join(sample or preamble[-_SAMPLE_LINES:]))
    return preamble, [line for line in re.split(r"[\r\n]+", whole) if line.strip()]


def _lines(text: bytes) -> Iterator[str]:
    return (line[0].decode() for line in re.finditer(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _is_skipped(number: int, reading: Reading) -> bool:
    return any(number in span for span in reading.skip)


def _without_quotes(text: str) -> str:
    """Each quoted cell becomes a plain number or a plain word."""
    return re.sub(QUOTED, lambda cell: "0" if is_number(cell[0][1:-1]) else "x", text)


def _split(line: str, separator: str) -> list[str]:
    return line.split(None if separator == " " else separator)


def _separator(lines: list[str], ending: str) -> str:
    lower = lines[len(lines) // 2 :]
    splitting = [
        mark
        for mark in _SEPARATORS
        if 3 * sum(len(_split(x, mark)) > 1 for x in lower) > len(lower)
    ]
    if ending in (".tsv", ".tab") and "\t" in splitting:
        return "\t"
    return max(splitting, key=lambda mark: _merit(lines, mark), default=",")


def _merit(lines: list[str], separator: str) -> float:
    """The right separator gives the header and the lines one width, and leaves no cell to be split."""
    rows = [_split(line, separator) for line in lines]
    width = _width(rows)
    agreeing = [cells for cells in rows if len(cells) == width]
    cells = [cell for cells in agreeing[-40:] for cell in cells[:50]]
    whole = sum(not _is_several_cells(cell) for cell in cells) / len(cells)
    header_agrees = 0.3 if len(rows[0]) == width else 0
    last_resort = 0.25 if separator == " " else 0
    return len(agreeing) / len(rows) + whole + header_agrees - last_resort


def _is_several_cells(text: str) -> bool:
    several = re.search(r"\t|::|[;|,]", text) or sum(map(is_number, text.split())) > 1
    return bool(several) and not is_number(text)


def _width(rows: list[list[str]]) -> int:
    """That which most numbers belong to."""
    votes: Counter[int] = Counter()
    for cells in rows:
        if len(cells) > 1:
            votes[len(cells)] += 1 + sum(map(is_number, cells[-10:]))
    return max(votes, key=votes.__getitem__, default=1)


def _declared_separator(preamble: list[str]) -> str | None:
    """Excel's sep=; line."""
    declared = re.match(r"sep=(.)", preamble[0]) if preamble else None
    return declared[1] if declared else None


def _declared_names(preamble: list[str], separator: str, width: int) -> list[str] | None:
    """ARFF's attributes, or a last remark with a word for each column, as NumPy writes it."""
    attributes = re.findall(r"""(?im)^@attribute\s+('[^']*'|"[^"]*"|\S+)""", "".join(preamble))
    if len(attributes) == width:
        return [name.strip("'\"") for name in attributes]
    words = preamble[-1].split()[1:] if preamble and separator == " " else []
    return words if len(words) == width and not any(map(is_number, words)) else None
