"""The keys of what `complete` knows of a table's columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankfill.model.format.record import Record, grouped
from rankfill.model.format.refinement_schema import decode_refinement, encode_refinement
from rankfill.model.tables.columns import NUMBER_KINDS, NumberColumns, OtherColumn
from rankfill.model.tables.inputs import Inputs
from rankfill.model.tables.table import TableModel
from rankfill.observations import Axis, stored_labels


def encode_table(table: TableModel) -> dict[str, Any]:
    numbers = table.numbers
    items = {
        "dense": numbers.dense,
        "kinds": numbers.codes,
        "whole": numbers.whole,
        "levels": numbers.levels,
        "holes": numbers.holes.astype(np.int64),
        "errors": numbers.errors,
        "others": list(map(_encode_other, table.others)),
        "scores": table.inputs.scores,
        "limits": table.inputs.limits,
        "ceilings": table.inputs.ceilings,
        "corrections": table.corrections,
        "scales": table.scales,
    }
    if table.refinement is not None:
        items |= grouped("refinement", encode_refinement(table.refinement))
    return items


def decode_table(record: Record, axis: Axis, m: int, rank: int) -> TableModel:
    n = axis.size
    numbers = NumberColumns(
        bool(record["dense"]),
        record.indices("kinds", len(NUMBER_KINDS), n),
        record.array("whole", n, dtype=bool),
        record.array("levels", None, None),
        record.array("holes", n, dtype=np.int64),
        record.array("errors", n, 2),
    )
    scores = int(record["scores"]) if "scores" in record else None
    if not numbers.levels.size or not 0 <= (scores or 0) <= rank:
        raise ValueError("its description of the columns does not fit its matrix")
    others = tuple(map(_decode_other, record["others"]))
    table = TableModel(
        axis,
        numbers,
        others,
        Inputs(scores, record.array("limits", n), record.array("ceilings", n)),
    )
    levels = [len(other.levels) for other in others if other.levels is not None]
    if levels or "refinement/precision" in record:
        count = n if scores is None else scores + 1
        refinement = decode_refinement(record.under("refinement"), count, levels, scores is None)
        table = replace(table, refinement=refinement)
    if table.refines_numbers:
        corrections, scales = (
            record.array(key, m, n, dtype=None) for key in ("corrections", "scales")
        )
        table = replace(table, corrections=corrections, scales=scales)
    return table


def _encode_other(other: OtherColumn) -> dict[str, Any]:
    return {
        "place": other.place,
        "name": stored_labels.encode_one(other.name),
        "kind": other.kind,
        "holes": other.holes,
        "levels": stored_labels.encode(other.levels),
        "error": other.error,
        "baseline": other.baseline,
    }


def _decode_other(stored: dict[str, Any]) -> OtherColumn:
    return OtherColumn(
        int(stored["place"]),
        stored_labels.decode_one(stored["name"]),
        str(stored["kind"]),
        int(stored["holes"]),
        stored_labels.decode(stored["levels"]),
        float(stored["error"]),
        float(stored["baseline"]),
    )
