"""A folder of Parquet files, which Dask workers read."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankfill.distributed import from_dask
from rankfill.files import formats, long, tables
from rankfill.files.formats import Reading
from rankfill.files.grammar import Grammar
from rankfill.files.parquet import TypedSheet
from rankfill.observations import Observations


@contextmanager
def open_on_cluster(
    path: Path, address: str, names: Sequence[str | None], reading: Reading, duplicates: str
) -> Generator[Observations]:
    """The workers must see `path` under the same name."""
    import dask.dataframe
    from distributed import Client

    if reading._replace(missing=(), keep=(), skip=tuple(reading.skip)) != Reading():
        raise ValueError("--scheduler reads Parquet, which needs no option for text or workbooks")
    with formats.parsing(path, "Parquet, as --scheduler needs"):
        frame = dask.dataframe.read_parquet(path.resolve(), index=False)
    if not all(names) and any(each.is_dir() for each in path.glob("*=*")):
        raise ValueError(
            f"{path} is partitioned by a column, which loses the columns' order; {long.NAME_COLUMNS}"
        )
    with Client(address) as client:
        tops = (part.head(200).compute() for part in frame.to_delayed())
        top = next((each for each in tops if len(each)), None)
        if top is None:
            raise ValueError(f"{path} is empty")
        sheet = TypedSheet(path, pa.Table.from_pandas(top, preserve_index=False))
        head = tables.table_in(sheet, reading)
        row, col, value = (frame.columns[index] for index in long.choose_columns(head, names))
        if reading.missing:
            codes = Grammar(missing=reading.missing).missing_numbers
            frame[value] = frame[value].map_partitions(_without_codes, codes)
        yield from_dask(frame, row=row, col=col, value=value, duplicates=duplicates, client=client)


def _without_codes(values: pd.Series[Any], codes: list[float]) -> pd.Series[Any]:
    """A single-precision cell holds a code only roughly."""
    precision = np.float32 if values.dtype == np.float32 else float
    return values.mask(values.isin(np.array(codes, precision)))
