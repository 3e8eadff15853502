"""The keys under which a fit is stored. They are the format, whatever the classes call their fields."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill.iteration import Report
from rankfill.linalg import LowRank
from rankfill.model.bayes.model import BayesModel
from rankfill.model.format.bayes_schema import decode_bayes, encode_bayes
from rankfill.model.format.record import Record, grouped
from rankfill.model.format.table_schema import decode_table, encode_table
from rankfill.model.linear_predictor import Bounds
from rankfill.model.protocol import FullRank, Model, NoNumbers
from rankfill.model.ranking import Pattern
from rankfill.model.ridge import Ridge
from rankfill.model.validation import Validation
from rankfill.observations import Axis, stored_labels
from rankfill.observations.rows import Rows

if TYPE_CHECKING:
    from rankfill.model.fit import Fit


def encode(fit: Fit, seen: Rows) -> dict[str, Any]:
    items = {
        "method": fit.method,
        "mean": fit.mean,
        "u": fit.u,
        "s": fit.s,
        "vt": fit.vt,
        "rows/bias": fit.row_bias,
        "rows/scale": fit.row_scale,
        "rows/labels": stored_labels.encode(fit.row_labels),
        "cols/bias": fit.col_bias,
        "cols/scale": fit.col_scale,
        "cols/labels": stored_labels.encode(fit.col_labels),
        "seen/offsets": fit.seen.offsets,
        "seen/columns": seen,
        "seen/all_equal": fit.all_equal,
        "run/converged": fit.converged,
        "run/objective": fit.objective,
        "run/history": fit.history,
        "run/gap": fit.gap,
        "lam": fit.lam,
        "noise": fit.noise,
        "clusters": fit.clusters,
    }
    if fit.bounds is not None:
        items |= {
            "bounds/low": _encode_end(fit.bounds[0]),
            "bounds/high": _encode_end(fit.bounds[1]),
        }
    if fit.table is not None:
        items |= grouped("table", encode_table(fit.table))
    if fit.validation is not None:
        items |= {
            "validation/lams": fit.validation.lams,
            "validation/errors": fit.validation.errors,
        }
    return items | _encode_model(fit.model)


def decode(record: Record) -> dict[str, Any]:
    """The fields of a `Fit`."""
    u = record.array("u", None, None, dtype=None)
    m, rank = u.shape
    vt = record.array("vt", rank, None, dtype=u.dtype)
    n, run = vt.shape[1], record.under("run")
    fields: dict[str, Any] = {
        "method": str(record["method"]),
        "mean": float(record["mean"]),
        "low_rank": LowRank(u, record.array("s", rank, dtype=None), vt),
        "row_bias": record.array("rows/bias", m),
        "row_scale": record.array("rows/scale", m, positive=True),
        "row_axis": _decode_axis("row", m, record["rows/labels"]),
        "col_bias": record.array("cols/bias", n),
        "col_scale": record.array("cols/scale", n, positive=True),
        "col_axis": _decode_axis("column", n, record["cols/labels"]),
        "seen": _decode_pattern(record.under("seen"), m, n),
        "all_equal": bool(record["seen/all_equal"]),
        "report": Report(
            bool(run["converged"]), float(run["objective"]), run["history"], run.optional("gap")
        ),
        "lam": record.optional("lam"),
        "noise": record.optional("noise"),
        "model": _decode_model(record, m, n, rank),
    }
    if "bounds/low" in record:
        fields["bounds"] = _decode_bounds(record["bounds/low"], record["bounds/high"], n)
    if "table/kinds" in record:
        fields["table"] = decode_table(record.under("table"), fields["col_axis"], m, rank)
    if "validation/lams" in record:
        fields["validation"] = Validation(record["validation/lams"], record["validation/errors"])
    if "clusters" in record:
        fields["clusters"] = record["clusters"]
    return fields


def _encode_end(end: Any) -> Any:
    """A vector becomes a list of texts, since it may hold infinities."""
    return list(map(str, end.tolist())) if np.ndim(end) else end


def _decode_bounds(low: Any, high: Any, n: int) -> Bounds:
    ends = np.array([low, high], float)
    if ends.shape not in ((2,), (2, n)) or not np.all(ends[0] <= ends[1]):
        raise ValueError("its bounds do not fit its columns")
    return (ends[0], ends[1]) if ends.ndim == 2 else (float(ends[0]), float(ends[1]))


def _decode_axis(noun: str, size: int, stored: Any) -> Axis:
    labels = stored_labels.decode(stored)
    if labels is not None and len(labels) != size:
        raise ValueError(f"it has {len(labels)} labels for {size} {noun}s")
    return Axis(noun, size, labels)


def _decode_pattern(record: Record, m: int, n: int) -> Pattern:
    offsets = record.array("offsets", m + 1, dtype=np.int64)
    columns = record.array("columns", int(offsets[-1]), dtype=np.int32)
    # Seen as unsigned, a negative index is a huge one.
    if (
        offsets[0] != 0
        or np.any(np.diff(offsets) < 0)
        or (len(columns) and columns.view(np.uint32).max() >= n)
    ):
        raise ValueError("its observed positions are out of range")
    return Pattern(offsets, columns)


def _encode_model(model: Model) -> dict[str, Any]:
    if isinstance(model, BayesModel):
        return {"model": "bayes"} | grouped("bayes", encode_bayes(model))
    if not isinstance(model, Ridge):
        return {"model": "no_numbers" if isinstance(model, NoNumbers) else "full_rank"}
    return {
        "model": "ridge",
        "ridge/root": model.root,
        "ridge/lam": model.lam,
        "ridge/scale": model.scale,
        "ridge/by_count": model.by_count,
        "ridge/biased": model.biased,
        "ridge/absolute": model.absolute,
        "ridge/implicit": model.implicit,
    }


def _decode_model(record: Record, m: int, n: int, rank: int) -> Model:
    kind = record["model"]
    if kind == "bayes":
        return decode_bayes(record.under("bayes"), m, n)
    if kind == "full_rank":
        return FullRank()
    if kind == "no_numbers" and n == rank == 0:
        return NoNumbers()
    if kind != "ridge":
        raise ValueError(f"its model is of the unknown kind {kind!r}")
    ridge = record.under("ridge")
    root = ridge.array("root", rank, None, dtype=None)
    implicit = (
        ridge.array("implicit", n, root.shape[1], dtype=None) if "implicit" in ridge else None
    )
    flags = bool(ridge["by_count"]), bool(ridge["biased"]), bool(ridge["absolute"])
    return Ridge(root, float(ridge["lam"]), ridge.positive("scale"), *flags, implicit)
