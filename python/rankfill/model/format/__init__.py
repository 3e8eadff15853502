"""The model file. docs/model-file.md gives its schema."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from rankfill.model.format import archive, schema, version1
from rankfill.model.format.record import Record
from rankfill.observations.rows import Rows

if TYPE_CHECKING:
    from rankfill.model.fit import Fit

VERSION = 2  # a change to the schema needs a new one, and a migration from the one before


def write(path: str | os.PathLike[str], fit: Fit, seen: Rows) -> None:
    """The observed cells are taken from `seen`, since they may be on disk or on workers."""
    archive.write(path, VERSION, schema.encode(fit, seen))


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of a `Fit`."""
    with archive.opened(path, VERSION) as (description, arrays):
        if description["version"] == 1:
            items = version1.migrate(description, arrays)
        else:
            items = description["values"] | arrays
        return schema.decode(Record(items))
