"""Linear systems in state space."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill import checks, lapack
from rankfill.checks import Array

if TYPE_CHECKING:
    from scipy.signal import StateSpace


@dataclass(frozen=True, eq=False, repr=False)
class System:
    """x(t + 1) = A x + B u and y = C x + D u, with steps of `dt`; or dx/dt = A x + B u, if that is None."""

    A: Array
    B: Array
    C: Array
    D: Array
    dt: float | None

    @staticmethod
    def of(system: Any) -> System:
        """From a `System`, a SciPy or python-control system, ``(A, B, C, D)`` or ``(A, B, C, D, dt)``."""
        system = system.to_ss() if hasattr(system, "to_ss") else system
        if hasattr(system, "A"):
            system = (*(getattr(system, name) for name in "ABCD"), getattr(system, "dt", None))
        if not isinstance(system, tuple | list) or len(system) not in (4, 5):
            raise TypeError("a system is a StateSpace, or (A, B, C, D), or (A, B, C, D, dt)")
        a, b, c, d = (
            checks.finite(name, checks.reals(name, part)).astype(np.float64)
            for name, part in zip("ABCD", system, strict=False)
        )
        a, b, c = np.atleast_2d(a), b.reshape(-1, 1) if b.ndim < 2 else b, np.atleast_2d(c)
        shape = len(c), b.shape[1]
        d = np.zeros(shape) if d.ndim == 0 and d == 0 else np.atleast_2d(d)
        if not (a.shape == (len(b), len(b)) and c.shape[1:] == (len(b),) and d.shape == shape):
            shapes = ", ".join(str(part.shape) for part in (a, b, c, d))
            raise ValueError(f"the shapes of A, B, C and D do not fit together: {shapes}")
        dt = system[4] if len(system) == 5 else None
        return System(a, b, c, d, checks.number("dt", float(dt)) if dt else None)

    @property
    def order(self) -> int:
        return len(self.A)

    @property
    def poles(self) -> Array:
        return lapack.eigvals(self.A)

    def to_scipy(self) -> StateSpace[Any, Any, Any]:
        from scipy import signal

        timing: dict[str, Any] = {} if self.dt is None else {"dt": self.dt}
        return signal.StateSpace(self.A, self.B, self.C, self.D, **timing)

    def frequency_response(self, omega: Any) -> Array:
        """(frequencies, outputs, inputs), at angular frequencies in radians per unit of time."""
        points = 1j * checks.reals("omega", omega).ravel()
        points, eye = points if self.dt is None else np.exp(points * self.dt), np.eye(self.order)
        return np.array([self.C @ lapack.solve(z * eye - self.A, self.B) + self.D for z in points])

    def simulate(self, u: Any, x0: Any = None) -> Array:
        """The outputs of a discrete system, as (samples, outputs), from the state `x0` or from rest."""
        if self.dt is None:
            raise ValueError("this system is continuous; use scipy.signal.lsim on its to_scipy()")
        inputs = checks.finite("u", as_record("u", u))
        if inputs.shape[1] != self.B.shape[1]:
            raise ValueError(
                f"u has {inputs.shape[1]} columns, but there are {self.B.shape[1]} inputs"
            )
        start = np.zeros(self.order) if x0 is None else checks.finite("x0", checks.reals("x0", x0))
        if start.shape != (self.order,):
            raise ValueError(f"x0 must have the shape ({self.order},), not {start.shape}")
        states = accumulate(self.A, np.vstack([start, inputs[:-1] @ self.B.T]))
        return np.asarray(states @ self.C.T + inputs @ self.D.T)

    def __repr__(self) -> str:
        timing = "continuous" if self.dt is None else f"steps of {self.dt:g}"
        outputs, inputs = self.D.shape
        return f"<{type(self).__name__}: order {self.order}, {inputs} in, {outputs} out; {timing}>"


def as_record(name: str, values: Any) -> Array:
    """(samples, channels) in float64, with NaN for masked samples."""
    record = checks.reals(name, values).astype(np.float64)
    if record.ndim not in (1, 2) or len(record) == 0:
        raise ValueError(f"{name} must have a row for each sample, but its shape is {record.shape}")
    return record[:, None] if record.ndim == 1 else record


def accumulate(a: Array, x: Array) -> Array:
    """Solve z(t) = A z(t - 1) + x(t) in place, along the first axis; states lie along the last.

    Doubling the lag in each pass takes log(samples) products, where a loop would take one a sample.
    """
    power, lag = a.T, 1
    while lag < len(x) and np.abs(power).max(initial=0) > 1e-18:
        x[lag:] += (x[:-lag].reshape(-1, len(a)) @ power).reshape(x[lag:].shape)
        lag *= 2
        power = power @ power if lag < len(x) else power
    return x
