"""Writing a result in the format that a file's name asks for, so that a failure leaves an old one whole."""

import importlib
import itertools
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfill import checks
from rankfill.checks import Array
from rankfill.files import formats, parquet, workbook
from rankfill.files.cells import (
    Column,
    as_texts,
    column_of,
    holds_any,
    is_numeric,
    joined,
    matches,
    text_column,
    text_of,
)
from rankfill.files.grammar import WORD, Grammar, is_number

_FOREIGN = re.compile(r"\.(json|html|xml|mat|h5|hdf5|feather|pkl|png|pdf|rf)")
_PLAIN_LABEL = re.compile(r"@[\w.-]*|[-+=\s]*")


def check_output(path: Path) -> None:
    kind, ending = formats.kind(path), formats.ending(path)
    may_be_compressed = kind == "text" or (kind == "mtx" and path.suffix.lower() in (".gz", ".bz2"))
    is_foreign = _FOREIGN.fullmatch(ending) or (kind == "workbook" and ending != ".xlsx")
    if is_foreign or (formats.is_compressed(path) and not may_be_compressed):
        raise ValueError(
            f"cannot write {path}: the output is .csv or .tsv, perhaps compressed, or .xlsx, .parquet, "
            ".mtx, .npy or .npz"
        )
    if kind == "workbook":
        importlib.import_module("xlsxwriter")


def check_room(path: Path, rows: int, columns: int) -> None:
    if formats.kind(path) == "workbook":
        workbook.check_size(rows, columns)


def separator_for(path: Path | None, own: str | None = None, own_ending: str = "") -> str:
    """The input's `own`, unless the output's name asks for another."""
    ending = own_ending if path is None else formats.ending(path)
    if own and (ending == own_ending or ending not in (".csv", ".tsv", ".tab")):
        return own
    if ending in (".tsv", ".tab"):
        return "\t"
    return ";" if own == ";" else ","


def write_matrix(matrix: Any, rows: Any, cols: Any, path: Path | None) -> None:
    """With labels for its rows and columns, where it has them and the format can hold them."""
    if path is not None and formats.is_array(path):
        from rankfill.files.arrays import write_array

        write_array(matrix, path)
        return
    columns, header = list(matrix.T), None if cols is None else list(cols)
    if rows is not None:
        columns.insert(0, rows)
        header = [getattr(rows, "name", None) or "", *(header or range(matrix.shape[1]))]
    write_columns(columns, header, path)


def write_columns(values: Sequence[Any], header: list[Any] | None, path: Path | None) -> None:
    """A new table, from arrays of labels or numbers."""
    columns, kind = [column_of(each) for each in values], formats.kind(path)
    if path is None or kind == "text":
        separator, guard = separator_for(path), path is not None
        lines = lines_of(columns, separator, guard)
        above = [] if header is None else [line_of(header, separator, guard)]
        write_lines([*above, *lines], path)
    elif formats.is_array(path):
        write_numbers([each for each in columns if is_numeric(each)], len(columns), path)
    elif kind == "workbook":
        rows = zip(*(column.to_pylist() for column in columns), strict=True)
        workbook.write_workbook({"Sheet1": itertools.chain([header] if header else [], rows)}, path)
    else:
        names = [text_of(name) for name in header or range(1, len(columns) + 1)]
        parquet.write_parquet(pa.table(columns, names), path)


def write_numbers(columns: Sequence[Any], width: int, path: Path) -> None:
    """The numeric part of a table of `width` columns, to a format that holds nothing else."""
    if len(columns) < width:
        checks.warn(
            f"{path} holds numbers only, so labels and text are left out", checks.DataWarning
        )
    write_matrix(np.column_stack(columns).astype(np.float64, copy=False), None, None, path)


def write_lines(lines: Sequence[str], path: Path | None, encoding: str = "utf-8") -> None:
    write_text(["\n".join([*lines, ""]).encode()], path, encoding)


def write_text(parts: Iterable[Any], path: Path | None, encoding: str = "utf-8") -> None:
    """From the bytes of its parts, in UTF-8."""
    if path is not None and encoding == "utf-8":
        formats.write_bytes(path, parts)
        return
    text = b"".join(parts).decode()
    if path is None:
        sys.stdout.write(text if text.endswith(("\n", "\r")) else text + "\n")
    else:
        formats.write_bytes(path, [text.encode(encoding)])


def lines_of(columns: Sequence[Column], separator: str, guard: bool) -> list[str]:
    """With `guard`, text is kept from being a formula."""
    cells = [_as_cells(column, separator, guard) for column in columns]
    return list(joined(cells, separator).to_pylist())


def line_of(cells: Sequence[Any], separator: str, guard: bool) -> str:
    texts = text_column([text_of(cell) for cell in cells])
    return separator.join(_as_cells(texts, separator, guard).to_pylist())


def _as_cells(column: Column, separator: str, guard: bool) -> Column:
    texts = as_texts(column)
    if is_numeric(column):
        return texts
    if guard and matches(texts, r"(?s)\s*[-+=@].*").any():
        texts = text_column([guarded(text) for text in texts.to_pylist()])
    return quoted(texts, needs_quotes(texts, separator))


def needs_quotes(texts: Column, separator: str) -> Array:
    if not holds_any(texts, '"\r\n\t' + separator):
        return np.zeros(len(texts), bool)
    between = r"[ \t]" if separator == " " else rf"\Q{separator}\E"
    return np.asarray(pc.match_substring_regex(texts, rf'["\r\n]|{between}'))


def guarded(text: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it as a formula."""
    if not text.lstrip().startswith(("=", "+", "-", "@")) or _PLAIN_LABEL.fullmatch(text):
        return text
    return text if is_number(text) or Grammar().read_cell(text)[1] != WORD else "'" + text


def quoted(texts: Column, where: Array) -> Column:
    if not where.any():
        return texts
    return pc.if_else(where, joined(['"', pc.replace_substring(texts, '"', '""'), '"']), texts)
