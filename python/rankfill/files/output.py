"""Writing a result in the format that a file's name asks for, so that a failure leaves an old one whole."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankfill import checks
from rankfill.atomic import replacing
from rankfill.files import formats, typed
from rankfill.files.sheet import Dialect, Sheet, text_of

_FOREIGN = (
    ".json",
    ".html",
    ".xml",
    ".mat",
    ".h5",
    ".hdf5",
    ".feather",
    ".pkl",
    ".png",
    ".pdf",
    ".rf",
)


def check_output(path: Path) -> None:
    kind, ending = formats.kind(path), formats.ending(path)
    squeezed = formats.is_compressed(path) and not (
        kind == "text" or (kind == "mtx" and path.suffix.lower() in (".gz", ".bz2"))
    )
    if ending in _FOREIGN or squeezed or (kind == "workbook" and ending != ".xlsx"):
        raise ValueError(
            f"cannot write {path}: the output is .csv or .tsv, perhaps compressed, or .xlsx, .parquet, "
            ".mtx, .npy or .npz"
        )
    if kind in ("workbook", "parquet"):
        importlib.import_module("xlsxwriter" if kind == "workbook" else "pyarrow")


def is_text(path: Path | None) -> bool:
    return path is None or formats.kind(path) == "text"


def dialect_for(path: Path | None, like: Sheet | None) -> tuple[Dialect, str]:
    """The dialect and decimal mark of `like`, as far as the name allows."""
    own, ending = (like and like.dialect) or Dialect(), "" if path is None else formats.ending(path)
    separator = own.separator if own.separator != "::" else ","
    if ending != own.ending and ending in (".tsv", ".tab"):
        separator = "\t"
    elif ending != own.ending and ending == ".csv" and separator != ";":
        separator = ","
    return Dialect(
        ending, separator, own.encoding
    ), like.grammar.decimal if like and like.dialect else "."


def write_table(
    frame: pd.DataFrame, header: list[Any] | None, path: Path | None, like: Sheet | None = None
) -> None:
    """To standard output if there is no path. The frame's own index and column names are not used."""
    if path is None or is_text(path):
        _write_text(frame, header, path, like)
        return
    check_output(path)
    kind = formats.kind(path)
    if kind in formats.ARRAYS:
        numeric = frame.select_dtypes("number")
        write_numbers(numeric.to_numpy(np.float64, na_value=np.nan), frame.shape[1], path)
        return
    with replacing(path) as scratch:
        if kind == "workbook":
            typed.write_workbook(frame, header, scratch)
        else:
            names = [text_of(name) for name in header or range(1, frame.shape[1] + 1)]
            typed.write_parquet(frame, names, scratch, (like.index_columns or 0) if like else 0)


def write_numbers(matrix: Any, width: int, path: Path) -> None:
    """The numeric part of a table of `width` columns, to a format that holds nothing else."""
    if matrix.shape[1] < width:
        message = f"{path} holds numbers only, so labels and text are left out"
        checks.warn(message, checks.DataWarning)
    write_matrix(matrix, None, None, path)


def write_matrix(matrix: Any, rows: Any, cols: Any, path: Path | None) -> None:
    """With labels for its rows and columns, where it has them and the format can hold them."""
    if path is not None and formats.kind(path) in formats.ARRAYS:
        from rankfill.files.arrays import write_array

        check_output(path)
        with replacing(path) as scratch:
            write_array(matrix, scratch)
        return
    frame, header = pd.DataFrame(matrix, copy=False), None if cols is None else list(cols)
    if rows is not None:
        frame.insert(0, "labels", np.asarray(rows))
        header = [getattr(rows, "name", None) or "", *(header or range(matrix.shape[1]))]
    write_table(frame, header, path)


def _write_text(
    frame: pd.DataFrame, header: list[Any] | None, path: Path | None, like: Sheet | None
) -> None:
    dialect, decimal = dialect_for(path, like)
    names: Any = (
        False
        if header is None
        else [name if isinstance(name, str) else text_of(name) for name in header]
    )
    options: dict[str, Any] = {
        "sep": dialect.separator,
        "decimal": decimal,
        "header": names,
        "index": False,
    }
    if dialect.separator == " ":  # an empty cell would close up
        frame = frame.mask(frame.isin([""]), "NA")
        if names and names[0] == "":  # as R writes its row names
            frame = frame.set_index(frame.columns[0])
            options |= {"header": names[1:], "index": True, "index_label": False}
    if path is None:
        frame.to_csv(sys.stdout, lineterminator="\n", **options)
        return
    check_output(path)
    with replacing(path) as scratch:
        frame.to_csv(scratch, encoding=dialect.encoding, **options)
