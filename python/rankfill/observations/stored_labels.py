"""Labels as JSON, in a form that brings back their types."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def encode(labels: pd.Index[Any] | None) -> Any:
    if labels is None:
        return None
    return {
        "names": [encode_one(name) for name in labels.names],
        "dtype": str(labels.dtype) if labels.dtype.kind in "iufbmM" else None,
        "values": [encode_one(label) for label in labels.tolist()],
    }


def decode(stored: Any) -> pd.Index[Any] | None:
    if stored is None:
        return None
    import pandas as pd

    names, values = [decode_one(name) for name in stored["names"]], stored["values"]
    if dict in map(type, values):
        values = [decode_one(item) for item in values]
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(values, names=names)
    return pd.Index(values, dtype=stored["dtype"], name=names[0], tupleize_cols=False)  # type: ignore[no-any-return]


def encode_one(label: Any) -> Any:
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if label is None or isinstance(label, str | int | float):
        return label
    import pandas as pd

    if isinstance(label, tuple):
        return {"tuple": [encode_one(part) for part in label]}
    if isinstance(label, datetime.datetime):
        return {"timestamp": label.isoformat()}
    if isinstance(label, datetime.date):
        return {"date": label.isoformat()}
    if isinstance(label, datetime.timedelta):
        return {"timedelta": pd.Timedelta(label).isoformat()}
    if isinstance(label, pd.Period):
        return {"period": [label.ordinal, label.freqstr]}
    if isinstance(label, pd.Interval):
        return {"interval": [encode_one(label.left), encode_one(label.right), label.closed]}
    if isinstance(label, bytes):
        return {"bytes": label.hex()}
    raise TypeError(f"a label of type {type(label).__name__} cannot be saved: {label!r}; use text")


def decode_one(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    import pandas as pd

    ((kind, value),) = item.items()
    readers: dict[str, Any] = {
        "tuple": lambda parts: tuple(map(decode_one, parts)),
        "timestamp": pd.Timestamp,
        "date": datetime.date.fromisoformat,
        "timedelta": pd.Timedelta,
        "period": lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
        "interval": lambda parts: pd.Interval(*map(decode_one, parts)),
        "bytes": bytes.fromhex,
    }
    return readers[kind](value)
