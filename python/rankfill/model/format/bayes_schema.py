"""The keys of the model that `complete` learns."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rankfill.model.bayes.axis import AxisModel
from rankfill.model.bayes.likelihoods import LIKELIHOODS
from rankfill.model.bayes.model import LEVELS, BayesModel
from rankfill.model.bayes.posterior import FactorPosterior
from rankfill.model.bayes.priors import Features, NoiseLevels, Prior, Regression
from rankfill.model.bayes.standardiser import Standardiser
from rankfill.model.format.record import Record, grouped
from rankfill.observations import stored_labels


def encode_bayes(model: BayesModel) -> dict[str, Any]:
    items = {
        "likelihood": model.likelihood.name,
        "likelihood_parameters": asdict(model.likelihood),
        "shift": model.shift,
        "scale": model.scale,
        "weight": model.weight,
        "quantiles": model.quantiles,
        "full": model.rows.posterior.full,
        "rows/origin": model.row_origin,
        "cols/origin": model.col_origin,
    }
    return (
        items
        | grouped("rows", _encode_axis(model.rows))
        | grouped("cols", _encode_axis(model.cols))
    )


def decode_bayes(record: Record, m: int, n: int) -> BayesModel:
    means, full = record.array("rows/means", m, None, dtype=None), bool(record["full"])
    size = max(means.shape[1], 1)  # there is always a bias
    parameters = {key: float(value) for key, value in dict(record["likelihood_parameters"]).items()}
    return BayesModel(
        _decode_axis(record.under("rows"), m, n, size, full, means.dtype),
        _decode_axis(record.under("cols"), n, m, size, full, means.dtype),
        LIKELIHOODS[record["likelihood"]](**parameters),
        float(record["shift"]),
        record.positive("scale"),
        record.positive("weight"),
        record.array("rows/origin", size),
        record.array("cols/origin", size),
        record.array("quantiles", len(LEVELS)),
    )


def _encode_axis(axis: AxisModel) -> dict[str, Any]:
    items = {
        "means": axis.posterior.means,
        "covariances": axis.posterior.covariances,
        "prior_variances": axis.prior.variances,
        "noise/precisions": axis.noise.precisions,
        "noise/variance": axis.noise.variance,
        "noise/strength": axis.noise.strength,
    }
    if units := axis.standardiser:
        items |= {
            "units/centres": units.centres,
            "units/scales": units.scales,
            "units/varies": units.varies,
            "units/empty": units.empty,
            "units/inflation": units.inflation,
            "units/trust": units.trust,
            "units/typical_centre": units.typical_centre,
            "units/typical_scale": units.typical_scale,
        }
    if regression := axis.prior.regression:
        features = regression.features
        items |= {
            "regression/coefficients": regression.coefficients,
            "regression/variances": regression.variances,
            "regression/basis": features.basis,
            "regression/least_count": features.least_count,
            "regression/pattern_centres": features.pattern_centres,
            "regression/pattern_factors": features.pattern_factors,
            "regression/side_centres": features.side_centres,
            "regression/side_factors": features.side_factors,
            "regression/side_names": stored_labels.encode(features.side_names),
        }
    return items


def _decode_axis(
    record: Record, count: int, others: int, size: int, full: bool, dtype: np.dtype[Any]
) -> AxisModel:
    means = record.array("means", count, size, dtype=dtype)
    width = size * (size + 1) // 2 if full else size
    posterior = FactorPosterior(means, record.array("covariances", count, width, dtype=dtype), full)
    if np.any(posterior.variances() < 0):
        raise ValueError("it has a negative variance")
    noise, units = record.under("noise"), record.under("units")
    precisions = noise.array("precisions", count, positive=True)
    levels = NoiseLevels(precisions, noise.positive("variance"), noise.positive("strength"))
    regression = standardiser = None
    if "regression/coefficients" in record:
        regression = _decode_regression(record.under("regression"), others, size)
    if "centres" in units:
        standardiser = Standardiser(
            units.array("centres", count),
            units.array("scales", count, positive=True),
            units.array("varies", count, dtype=bool),
            units.array("empty", count, dtype=bool),
            units.array("inflation", count, positive=True),
            units.array("trust", count, positive=True),
            float(units["typical_centre"]),
            units.positive("typical_scale"),
        )
    prior = Prior(record.array("prior_variances", size, positive=True), regression)
    return AxisModel(posterior, prior, levels, standardiser)


def _decode_regression(record: Record, others: int, size: int) -> Regression:
    basis = record.array("basis", others, None, dtype=np.float32) if "basis" in record else None
    pattern = 0 if basis is None else basis.shape[1] + 1
    side_centres = record.array("side_centres", None)
    features = Features(
        basis,
        record.positive("least_count"),
        record.array("pattern_centres", pattern),
        record.array("pattern_factors", pattern),
        side_centres,
        record.array("side_factors", len(side_centres)),
        stored_labels.decode(record["side_names"]),
    )
    coefficients = record.array("coefficients", pattern + len(side_centres) + 1, size)
    return Regression(features, coefficients, record.array("variances", size, positive=True))
