"""The migration from format version 1, whose description mirrored the classes of rankfill 0.3.0."""

from typing import Any

import numpy as np

from rankfill.checks import Array
from rankfill.model.format.record import grouped

_CONSTANT = 1e-12  # a variable that never varied had this times its value for a scale


def migrate(description: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    """The items of version 2."""
    fit = _resolved(description["fit"], arrays)
    items = {key: fit[key] for key in ("method", "mean", "lam", "noise", "clusters")}
    items |= {key: fit["low_rank"][key] for key in ("u", "s", "vt")}
    for group, axis in (("rows", "row"), ("cols", "col")):
        items[f"{group}/bias"], items[f"{group}/scale"] = fit[f"{axis}_bias"], fit[f"{axis}_scale"]
        items[f"{group}/labels"] = description["fit"][f"{axis}_axis"]["labels"]
    items |= grouped("seen", fit["seen"] | {"all_equal": fit["all_equal"]})
    items |= grouped("run", fit["report"]) | grouped("validation", fit["validation"] or {})
    if fit["bounds"] is not None:
        items["bounds/low"], items["bounds/high"] = fit["bounds"]
    model = fit["fold_in"]
    if model is None:
        return items | {"model": "full_rank"}
    if model["type"] == "Ridge":
        return items | {"model": "ridge"} | grouped("ridge", model)
    return items | {"model": "bayes"} | grouped("bayes", _posterior(model))


def _resolved(value: Any, arrays: dict[str, Array]) -> Any:
    """With each array in place of its member's name. Labels are left alone."""
    if isinstance(value, dict) and "type" in value:
        return {key: _resolved(part, arrays) for key, part in value.items()}
    return arrays[value[:-4]] if isinstance(value, str) and value.endswith(".npy") else value


def _posterior(old: dict[str, Any]) -> dict[str, Any]:
    items = {key: old[key] for key in ("shift", "scale", "weight", "quantiles")}
    items |= {"likelihood": "gaussian", "likelihood_parameters": {}, "full": old["rows"]["full"]}
    items |= {"rows/origin": old["row_origin"], "cols/origin": old["col_origin"]}
    return items | grouped("rows", _axis(old["rows"])) | grouped("cols", _axis(old["cols"]))


def _axis(old: dict[str, Any]) -> dict[str, Any]:
    items = {
        "means": old["means"],
        "covariances": old["spreads"],
        "prior_variances": old["prior_variances"],
        "noise/precisions": old["precision"],
        "noise/variance": old["noise"],
        "noise/strength": old["noise_count"],
    }
    if units := old["units"]:
        centres, scales = old["centres"], old["scales"]
        sizes = np.where(centres == 0, units["scale"], np.abs(centres))
        items |= {
            "units/centres": centres,
            "units/scales": scales,
            "units/varies": scales > 1.001 * _CONSTANT * sizes,
            "units/empty": np.zeros(len(scales), bool),
            "units/inflation": np.ones(len(scales)),
            "units/trust": np.ones(len(scales)),
            "units/typical_centre": units["centre"],
            "units/typical_scale": units["scale"],
        }
    if regression := old["regression"]:
        items |= {
            "regression/coefficients": regression["coefficients"],
            "regression/variances": regression["variances"],
            "regression/basis": regression["basis"],
            "regression/least_count": regression["least_count"],
            "regression/pattern_centres": regression["centres"],
            "regression/pattern_factors": 1 / regression["scales"],
            "regression/side_centres": regression["given_centres"],
            "regression/side_factors": 1 / regression["given_scales"],
            "regression/side_names": None,
        }
    return items
