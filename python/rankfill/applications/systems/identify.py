"""A linear system from a record of its inputs and outputs, of which some outputs are missing."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankfill import checks, kernels, limits
from rankfill.applications.systems.output_error import Model, OutputError
from rankfill.applications.systems.subspace_model import Windows, dynamics, is_exciting
from rankfill.applications.systems.system import System, as_record
from rankfill.checks import Array
from rankfill.linalg import direct

_MOST_ORDER = 20  # that is chosen


@dataclass(frozen=True, eq=False, repr=False)
class IdentifiedSystem(System):
    """A `System`, with y = C x + D u + offset. Its matrices are unique only up to a change of basis.

    Attributes
    ----------
    x0
        The state at the first sample.
    offset
        Of each output; zero unless the record needs one. `simulate` adds it, and SciPy does not.
    outputs
        The record, with only its gaps filled.
    singular_values
        Of the Hankel matrix of the outputs, less what the inputs explain.
    error
        Of the simulation on the known samples, as a share of the outputs' standard deviation.
    """

    x0: Array
    offset: Array
    outputs: Array
    singular_values: Array
    error: float

    def simulate(self, u: Any, x0: Any = None) -> Array:
        return np.asarray(super().simulate(u, x0) + self.offset)


def identify_system(
    u: Any,
    y: Any,
    order: int | None = None,
    *,
    horizon: int | None = None,
    offset: bool | None = None,
    refine: bool = True,
    dt: float = 1.0,
    n_threads: int | None = None,
    backend: str | None = None,
) -> IdentifiedSystem:
    """Find x(t + 1) = A x + B u, y = C x + D u from one evenly sampled record.

    The gaps are filled so that the outputs' block Hankel matrix, less what the inputs explain, has the
    least nuclear norm. Its leading directions give A and C. All matrices are then fitted to the measured
    samples alone. Time and memory grow almost linearly with the samples.

    Parameters
    ----------
    u, y : (samples,) or (samples, channels)
        The inputs, all known, or None if there are none; and the outputs, with NaN gaps.
    order : int, optional
        By default it is chosen, up to 20, by the Bayesian information criterion of the simulation.
    horizon : int, optional
        The samples in a window of the Hankel matrix: by default 20, or fewer for a short record.
    offset : bool, optional
        Whether the outputs have a constant term, as around a working point. By default the record says.
    refine : bool
        False keeps A and C as the Hankel matrix gives them, and fits only the rest.

    Examples
    --------
    >>> from scipy.signal import lfilter
    >>> u = np.random.default_rng(0).normal(size=200)
    >>> y = lfilter([0, 1], [1, -0.8], u)
    >>> y[::3] = np.nan
    >>> found = identify_system(u, y)
    >>> found.order, found.poles.round(6)
    (1, array([0.8]))
    """
    inputs, record = _records(u, y)
    if checks.number("dt", dt) == 0:
        raise ValueError("dt must be positive")
    (samples, outputs), gaps = record.shape, np.isnan(record)
    choose = horizon is None
    horizon, most = _sizes(samples, inputs.shape[1], outputs, order, horizon)
    u_units, y_units = _standard_deviations(inputs), _standard_deviations(record)
    scaled_u, scaled_y = inputs / u_units, record / y_units
    with kernels.use(backend, n_threads):
        while (
            choose
            and horizon > max(3, (order or 0) // outputs + 2)
            and not is_exciting(scaled_u, horizon)
        ):  # as a smooth input is not
            horizon, most = _sizes(samples, inputs.shape[1], outputs, None, horizon - 1)
        windows = Windows(scaled_u, horizon, offset is not False)
        unexplained = windows.unexplained(windows.filled(scaled_y, 100 if refine else 500))
        s, directions = direct.right_singular(unexplained, min(unexplained.shape), -1.0, 1e-10)
        fit = OutputError(scaled_u, scaled_y, offset is not False)

        def at(order: int, steps: int) -> Model:
            return fit.refined(fit.linear(*dynamics(directions, order, outputs)), steps * refine)

        # The largest gap in the spectrum shows the order only where there is little noise.
        evident = int(np.argmax(s[:most] / np.maximum(s[1 : most + 1], 1e-9 * s[0] + 1e-300))) + 1
        autocorrelation = _autocorrelation(
            at(min(most, max(evident, 4)) if order is None else order, 3), gaps
        )
        fit = OutputError(
            scaled_u,
            scaled_y,
            offset is not False,
            min(autocorrelation, 0.8) if autocorrelation > 0.2 else 0.0,
        )
        if order is None:
            models = [at(0, 0)]
            while len(models) <= min(most, max(_best(models, gaps) + 3, evident)):
                models.append(at(len(models), 8))
            model = fit.refined(models[_best(models, gaps)], 60 * refine)
        else:
            model = at(order, 60)
        if offset is None:
            fit = OutputError(scaled_u, scaled_y, False, fit.autocorrelation)
            plain = fit.refined(fit.linear(model.a, model.c), 10 * refine)
            model = (plain, model)[_best([plain, model], gaps)]
        fit = OutputError(scaled_u, scaled_y, model.d.shape[1] > inputs.shape[1])
        model = fit.with_shrunk_x0(model)
    shift = model.d[:, inputs.shape[1] :].sum(axis=1) * y_units
    c, d = y_units[:, None] * model.c, y_units[:, None] * model.d[:, : inputs.shape[1]] / u_units
    system = System(model.a, model.b[:, :-1] / u_units, c, d, float(dt))
    simulated = system.simulate(inputs, model.b[:, -1]) + shift
    filled = _with_gaps_filled(record, simulated, _autocorrelation(model, gaps)).reshape(
        np.shape(y)
    )
    error = math.sqrt(np.mean(model.residuals[~gaps] ** 2))
    if error > 0.9 and inputs.size:
        message = (
            f"the model explains little; a delay beyond {horizon} samples needs a longer horizon"
        )
        checks.warn(message, checks.DataWarning)
    return IdentifiedSystem(
        **vars(system),
        x0=model.b[:, -1],
        offset=shift,
        outputs=filled,
        singular_values=s,
        error=error,
    )


def _records(u: Any, y: Any) -> tuple[Array, Array]:
    record = as_record("y", y)
    inputs = np.zeros((len(record), 0)) if u is None else as_record("u", u)
    checks.refuse("u", inputs, ~np.isfinite(inputs), "but every input must be known and finite")
    checks.refuse("y", record, np.isinf(record), "not finite")
    if len(inputs) != len(record):
        raise ValueError(f"u has {len(inputs)} samples and y has {len(record)}; each is one row")
    counts = np.count_nonzero(~np.isnan(record), axis=0)
    if counts.min(initial=len(record)) < 2 * (inputs.shape[1] + 2) or not len(counts):
        raise ValueError(f"an output has only {counts.min(initial=len(record))} known samples")
    return inputs, record


def _sizes(
    samples: int, inputs: int, outputs: int, order: int | None, horizon: int | None
) -> tuple[int, int]:
    """The horizon, and the highest order to try."""
    least = (
        2 if order is None else max(2, -(-checks.integer("order", order, 0, 200) // outputs) + 1)
    )
    if horizon is None:
        horizon = max(min(max(20, 2 * least), samples // (4 * (inputs + outputs))), least)
    checks.integer("horizon", horizon, least)
    needed = horizon * (inputs + outputs + 1) + 1
    if samples < needed:
        raise ValueError(
            f"a horizon of {horizon} with {inputs} inputs and {outputs} outputs needs at least "
            f"{needed} samples, but there are {samples}; each sample is one row"
        )
    limits.dense_size((samples, horizon * (inputs + outputs)), np.float64, "lower the horizon")
    return horizon, min(_MOST_ORDER, (horizon - 1) * outputs)


def _standard_deviations(record: Array) -> Array:
    sizes = np.nanmax(np.abs(record), axis=0)
    sizes[sizes == 0] = 1
    deviations = np.nanstd(record / sizes, axis=0)
    return np.asarray(sizes * np.where(deviations > 1e-12, deviations, 1))


def _autocorrelation(model: Model, gaps: Array) -> float:
    """The correlation of a residual with the next one."""
    pairs = ~gaps[1:] & ~gaps[:-1]
    early, late = model.residuals[:-1][pairs], model.residuals[1:][pairs]
    size = np.linalg.norm(early) * np.linalg.norm(late)
    return float(np.clip(early @ late / size, 0, 0.99)) if size else 0.0


def _best(models: list[Model], gaps: Array) -> int:
    """By the Bayesian information criterion."""
    known = int(np.count_nonzero(~gaps))

    def criterion(model: Model) -> float:
        numbers = model.b.size + model.c.size + model.d.size
        if numbers > known / 2 and len(model.a):
            return math.inf
        return known * math.log(model.loss / known + 1e-14) + numbers * math.log(known)

    return int(np.argmin([criterion(model) for model in models]))


def _with_gaps_filled(record: Array, simulated: Array, autocorrelation: float) -> Array:
    """In a gap, the simulation plus what the residuals on both sides predict, as a first-order process."""
    filled = record.copy()
    for column, estimate in zip(filled.T, simulated.T, strict=True):
        known, gaps = np.flatnonzero(~np.isnan(column)), np.flatnonzero(np.isnan(column))
        residuals, after = np.pad(column[known] - estimate[known], 1), np.searchsorted(known, gaps)
        times = np.r_[-np.inf, known, np.inf]
        left = autocorrelation ** (gaps - times[after])
        right = autocorrelation ** (times[after + 1] - gaps)
        correction = (
            left * (1 - right**2) * residuals[after] + right * (1 - left**2) * residuals[after + 1]
        )
        column[gaps] = estimate[gaps] + correction / (1 - (left * right) ** 2)
    return filled
