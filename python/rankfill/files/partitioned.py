"""A folder of Parquet files, which Dask workers read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rankfill.distributed import from_dask
from rankfill.files import formats, long, tables
from rankfill.files.formats import Reading
from rankfill.observations import Observations


@contextmanager
def open_on_cluster(
    path: Path, address: str, names: Sequence[str | None], reading: Reading, duplicates: str
) -> Iterator[Observations]:
    """The workers must see `path` under the same name."""
    import dask.dataframe
    from distributed import Client

    if reading._replace(missing=()) != Reading(missing=(), skip=reading.skip[:0]):
        raise ValueError("--scheduler reads Parquet, which needs no option for text or workbooks")
    with formats.parsing(path, "Parquet, as --scheduler needs"):
        frame = dask.dataframe.read_parquet(path.resolve(), index=False)
    if not all(names) and any(each.is_dir() for each in path.glob("*=*")):
        raise ValueError(
            f"{path} is partitioned by a column, which loses the columns' order; name them with "
            "--row, --col and --value"
        )
    with Client(address) as client:
        tops = (part.head(200).compute() for part in frame.to_delayed())
        top = next((each for each in tops if len(each)), None)
        if top is None:
            raise ValueError(f"{path} is empty")
        head = tables.typed_sheet(path, top, 0, reading)
        row, col, value = (frame.columns[place] for place in long.choose_places(head, names))
        if reading.missing:
            frame[value] = frame[value].map_partitions(head.grammar.without_codes)
        yield from_dask(frame, row=row, col=col, value=value, duplicates=duplicates, client=client)
