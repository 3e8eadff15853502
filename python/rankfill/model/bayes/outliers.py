"""The known cells that lie too far from the model to be noise."""

from typing import NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.model.bayes.model import BayesModel
from rankfill.model.linear_predictor import LinearPredictor
from rankfill.observations import Observations
from rankfill.observations.rows import PerRow


class Outliers(NamedTuple):
    """Vectors with an item for each cell, worst first. ``pd.DataFrame(found._asdict())`` is a table."""

    rows: Array  # labels, if the data has them
    cols: Array
    values: Array
    predicted: Array
    scores: Array  # value - predicted, in units of the cell's noise


def find_outliers(
    model: BayesModel,
    predictor: LinearPredictor,
    data: Observations,
    rows: Array,
    cols: Array,
    threshold: float,
) -> Outliers:
    """`rows` and `cols` say where the data's lie in the fit."""
    row_noise, col_noise = model.extended.noise_scales()
    by_row = data.by_row.lines, PerRow(rows), PerRow(row_noise[rows])
    i, j, *found = data.by_row.run(_beyond, *by_row, cols, col_noise[cols], predictor, threshold)
    order = np.argsort(-np.abs(found[-1]), kind="stable")
    labels = data.row_axis.names(i[order]), data.col_axis.names(j[order])
    return Outliers(*labels, *(each[order] for each in found))


def _beyond(
    csr: Csr,
    block: range,
    rows: Array,
    row_noise: Array,
    cols: Array,
    col_noise: Array,
    predictor: LinearPredictor,
    threshold: float,
) -> tuple[Array, ...]:
    i, j = csr.rows(), csr.columns
    predicted = predictor.at(rows[i], cols[j])
    # Where a fit is exact, the rounding of its formula is the noise.
    rounding = 16 * np.finfo(predicted.dtype).eps * np.abs(predicted)
    noise = np.hypot(row_noise[i] * col_noise[j], rounding)
    scores = (csr.values - predicted) * np.sqrt(csr.w(float)) / noise
    far = np.abs(scores) > threshold
    return i[far] + block.start, j[far], csr.values[far], predicted[far], scores[far]
