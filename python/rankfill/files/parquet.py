"""Parquet, and other tables whose columns have types."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from rankfill.atomic import replacing
from rankfill.checks import Array
from rankfill.files import formats
from rankfill.files.cells import Column, column_of, replaced
from rankfill.files.sheet import Sheet


class TypedSheet(Sheet):
    """The index that pandas saved with a table, if it says anything, is in the first columns."""

    typed, decimal = True, "."

    def __init__(self, path: Path, stored: pa.Table) -> None:
        self.path, self.stored = path, stored
        described = (stored.schema.pandas_metadata or {}).get("index_columns", [])
        fields = [name for name in described if name in stored.column_names]
        index = stored.select(fields).to_pandas().index if described else pd.RangeIndex(0)
        says_nothing = index.name is None and index.equals(pd.RangeIndex(len(index)))
        levels = [] if says_nothing else [index.get_level_values(k) for k in range(index.nlevels)]
        self.fields = [k for k, name in enumerate(stored.column_names) if name not in fields]
        self.index_columns = len(levels)
        self.columns = [column_of(level) for level in levels] + [stored[k] for k in self.fields]
        self.names = ["" if level.name is None else str(level.name) for level in levels]
        self.names += [stored.column_names[k] for k in self.fields]

    @classmethod
    def of_matrix(cls, path: Path, matrix: Array) -> TypedSheet:
        names = [str(index + 1) for index in range(matrix.shape[1])]
        sheet = cls(path, pa.table([column_of(column) for column in matrix.T], names))
        sheet.names = None
        return sheet

    def with_columns(self, columns: Sequence[Column], names: Sequence[str]) -> pa.Table:
        """The stored table, with new versions of this sheet's columns, and perhaps more."""
        table, retyped = self.stored, set()
        columns, names = columns[self.index_columns :], names[self.index_columns :]
        for k, column in zip(self.fields, columns, strict=False):
            field = table.field(k)
            if column.type != field.type:
                retyped.add(field.name)
            table = table.set_column(k, field.with_type(column.type), column)
        for name, column in list(zip(names, columns, strict=True))[len(self.fields) :]:
            table = table.append_column(name, column)
        if described := table.schema.pandas_metadata:  # by which pandas would convert them back
            for entry in described["columns"]:
                if entry.get("field_name") in retyped:
                    entry |= {"pandas_type": "float64", "numpy_type": "float64", "metadata": None}
            pandas = {b"pandas": json.dumps(described)}
            table = table.replace_schema_metadata(table.schema.metadata | pandas)
        return table


def read_parquet(path: Path) -> TypedSheet:
    from pyarrow import parquet

    with formats.parsing(path, "Parquet"):
        return TypedSheet(path, parquet.read_table(path))


def write_parquet(table: pa.Table, path: Path) -> None:
    from pyarrow import parquet

    check_names(table.column_names)
    with replacing(path) as scratch:
        parquet.write_table(table, scratch)


def check_names(names: Sequence[str]) -> None:
    repeated = pd.Index(names)[pd.Index(names).duplicated()]
    if len(repeated):
        raise ValueError(
            f"Parquet needs distinct column names, and this table repeats {repeated[0]!r}"
        )


def with_numbers(column: Column, rows: Array, numbers: Column) -> Column:
    """With `numbers`, which are text, in these rows. The type stays if it can hold them."""
    try:
        return replaced(column, rows, numbers.cast(column.type))
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return replaced(column.cast(pa.float64()), rows, numbers.cast(pa.float64()))
