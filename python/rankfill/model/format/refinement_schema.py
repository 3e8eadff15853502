"""The keys of a table's refinement. Each column has a group, named by its number."""

from typing import Any

import numpy as np

from rankfill.model.format.record import Record, grouped
from rankfill.model.tables.conditionals import (
    CATEGORY_SCORES,
    PROBABILITIES,
    BackTransform,
    CategoryModel,
    NumberGuesses,
    NumberModel,
    Scatter,
)
from rankfill.model.tables.design import (
    SCORED_LEVELS,
    CategoryEncoding,
    Design,
    Encoding,
    NumberEncoding,
)
from rankfill.model.tables.forest import Forest
from rankfill.model.tables.refinement import Refinement
from rankfill.model.tables.regression import Linear, LinearPosterior


def encode_refinement(refinement: Refinement) -> dict[str, Any]:
    items: dict[str, Any] = {"precision": refinement.design.precision}
    for column, encoding in enumerate(refinement.design.encodings):
        own: dict[str, Any] = {"centres": encoding.centres}
        if isinstance(encoding, NumberEncoding):
            own |= {"knee": encoding.knee, "scales": encoding.scales}
        else:
            own["levels"] = encoding.levels.astype(np.int32)
        if (model := refinement.models[column]) is not None:
            own |= _encode_model(model)
        items |= grouped(str(column), own)
    return items


def decode_refinement(record: Record, numbers: int, levels: list[int], refined: bool) -> Refinement:
    """For so many numbers, which may have models if `refined`, and categories of so many levels."""
    groups = [record.under(str(column)) for column in range(numbers + len(levels))]
    encodings = [_decode_encoding(own, column < numbers) for column, own in enumerate(groups)]
    width = sum(len(encoding.centres) for encoding in encodings)
    design = Design(encodings, record.array("precision", width, width))
    models: list[NumberModel | CategoryModel | None] = []
    for column, (own, group) in enumerate(zip(groups, design.groups, strict=True)):
        forms = group.stop - group.start
        sizes = width - forms, int(np.delete(design.distinct, group).sum())
        if column >= numbers:
            models.append(_decode_category(own, *sizes, levels[column - numbers]))
        else:
            models.append(
                _decode_number(own, *sizes, forms) if refined and "weights" in own else None
            )
    return Refinement(design, models)


def _decode_encoding(record: Record, is_number: bool) -> Encoding:
    if not is_number:
        centres = record.array("centres", None)
        return CategoryEncoding(record.array("levels", len(centres), dtype=np.int32), centres)
    knee = float(record["knee"])
    forms = 2 if knee else 1
    return NumberEncoding(knee, record.array("centres", forms), record.array("scales", forms))


def _encode_model(model: NumberModel | CategoryModel) -> dict[str, Any]:
    items: dict[str, Any] = {
        "weights": model.weights,
        "linear": model.linear.coefficients,
        "posterior/mean": model.posterior.mean.coefficients,
        "posterior/root": model.posterior.root,
        "posterior/noise": model.posterior.noise,
    }
    if forest := model.forest:
        items |= {
            "forest/lows": forest.lows,
            "forest/steps": forest.steps,
            "forest/features": forest.features,
            "forest/thresholds": forest.thresholds,
            "forest/children": forest.children,
            "forest/members": forest.members,
        }
    if isinstance(model, CategoryModel):
        return items | {"shares": model.shares, "forest/codes": model.codes}
    return items | {
        "count": model.count,
        "bounds": [str(float(end)) for end in model.bounds],
        "log/range": model.back.log_range,
        "log/line": model.back.line,
        "forest/values": model.forest_values,
        "scatter/hole_share": model.scatter.hole_share,
        "scatter/typical_variance": model.scatter.typical_variance,
        "scatter/local_share": model.scatter.local_share,
        "scatter/typical_error": model.scatter.typical_error,
        "scatter/quantiles": model.scatter.quantiles,
        "shaping": model.shaping,
    }


def _decode_number(record: Record, others: int, distinct: int, forms: int) -> NumberModel:
    values = record.array("forest/values", None, 3, dtype=np.float32)
    scatter, (low, high) = record.under("scatter"), map(float, record["bounds"])
    return NumberModel(
        int(record.positive("count")),
        record.array("weights", len(NumberGuesses._fields)),
        np.array([low, high]),
        Linear(record.array("linear", others + 1, forms)),
        BackTransform(record.array("log/range", 2), record.array("log/line", 2)),
        _decode_forest(record.under("forest"), distinct + forms, len(values))
        if len(values)
        else None,
        values,
        Scatter(
            float(scatter["hole_share"]),
            scatter.positive("typical_variance"),
            float(scatter["local_share"]),
            scatter.positive("typical_error"),
            scatter.array("quantiles", len(PROBABILITIES)),
        ),
        _decode_posterior(record.under("posterior"), others, forms),
        record.array("shaping", 2, None),
    )


def _decode_category(record: Record, others: int, distinct: int, levels: int) -> CategoryModel:
    codes, features = (
        record.indices("forest/codes", levels, None),
        distinct + min(levels, SCORED_LEVELS),
    )
    return CategoryModel(
        record.array("shares", levels, positive=True),
        record.array("weights", CATEGORY_SCORES),
        Linear(record.array("linear", others + 1, levels)),
        _decode_forest(record.under("forest"), features, len(codes)),
        codes,
        _decode_posterior(record.under("posterior"), others, levels),
    )


def _decode_forest(record: Record, features: int, rows: int) -> Forest:
    """The kernels check that no tree leads outside itself."""
    children = record.array("children", None, None, dtype=np.uint16)
    return Forest(
        record.array("lows", features, dtype=np.float32),
        record.array("steps", features, dtype=np.float32, positive=True),
        record.array("features", *children.shape, dtype=np.uint16),
        record.array("thresholds", *children.shape, dtype=np.uint16),
        children,
        record.array("members", len(children), rows, dtype=np.uint16),
    )


def _decode_posterior(record: Record, others: int, outputs: int) -> LinearPosterior:
    return LinearPosterior(
        Linear(record.array("mean", others + 1, outputs)),
        record.array("root", others + 1, others + 1, dtype=np.float32),
        record.array("noise", outputs),
    )
