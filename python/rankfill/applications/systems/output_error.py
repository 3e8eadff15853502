"""Fitting a discrete system so that its simulation meets the samples that were measured."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels, lapack
from rankfill.applications.systems.system import accumulate
from rankfill.checks import Array
from rankfill.linalg.levenberg_marquardt import LevenbergMarquardt


class Model(NamedTuple):
    a: Array
    b: Array  # [B, x0]
    c: Array
    d: Array  # [D, offset], if there is an offset
    residuals: Array  # zero in the gaps
    loss: float


class OutputError:
    """The residuals are taken for a first-order autoregression with the given `autocorrelation`.
    Otherwise poles would be spent on a slow drift."""

    def __init__(self, u: Array, y: Array, offset: bool, autocorrelation: float = 0.0) -> None:
        self.y, self.known, self.autocorrelation = y, ~np.isnan(y), autocorrelation
        # The state is driven by the last input, and at the start by x0.
        self.drive = np.column_stack([np.pad(u[:-1], ((1, 0), (0, 0))), np.eye(len(u), 1)])
        self.through = np.pad(u, ((0, 0), (0, int(offset))), constant_values=1)

    def linear(self, a: Array, c: Array) -> Model:
        """Given A and C, the outputs are linear in all else. A mode may grow only if the record plainly
        does; otherwise it is mirrored into the unit circle."""
        poles, modes = lapack.eig(a)
        if _radius(a) <= 1:
            return self._linear(a, c)
        poles[np.abs(poles) > 1] = 1 / poles[np.abs(poles) > 1].conj()
        stable = self._linear((modes * poles @ np.linalg.pinv(modes)).real, c)
        if _radius(a) > self._fastest:
            return stable
        growing = self._linear(a, c)
        return growing if growing.loss < 0.5 * stable.loss else stable

    def _linear(self, a: Array, c: Array) -> Model:
        b, d = np.zeros((len(a), self.drive.shape[1])), np.zeros((len(c), self.through.shape[1]))
        model = self._model(a, b, c, d)
        for _ in range(2):  # the second pass mends what the normal equations lost
            gram, gradient = self._normal_equations(model, self.drive, self.through)
            step = _solve(gram, gradient, 1e-13)
            b, d = self._split(step, len(a), b.shape[1])
            model = self._model(a, model.b + b, c, model.d + d)
        return model

    def refined(self, model: Model, steps: int) -> Model:
        """Levenberg-Marquardt on all four matrices. The damping also fixes the basis of the states."""
        exact, optimizer = 1e-26 * self.known.sum(), LevenbergMarquardt(1e-5, least=1e-12, most=1e3)
        largest_radius = 1 + 1e-9 if _radius(model.a) <= 1 else self._fastest
        for _ in range(steps if len(model.a) else 0):
            before = model.loss
            if before > exact:
                model = self._step(model, optimizer, largest_radius)
            # A gain far below that of fitting one more number to noise is not worth a step.
            if before - model.loss <= 0.1 * before / self.known.sum():
                break
        return model

    def _step(self, model: Model, optimizer: LevenbergMarquardt, largest_radius: float) -> Model:
        n, states = len(model.a), accumulate(model.a, self.drive @ model.b.T)
        drive = np.hstack([np.pad(states[:-1], ((1, 0), (0, 0))), self.drive])
        gram, gradient = self._normal_equations(model, drive, np.hstack([states, self.through]))

        def moved(damping: float) -> Model | None:
            ab, cd = self._split(_solve(gram, gradient, damping), n, drive.shape[1])
            a, c = model.a + ab[:, :n], model.c + cd[:, :n]
            if _radius(a) <= largest_radius:
                return self._model(a, model.b + ab[:, n:], c, model.d + cd[:, n:])
            return None

        return optimizer.step(model, moved)

    def with_shrunk_x0(self, model: Model) -> Model:
        """Where the first samples are missing, x0 could be huge to fit a little noise. So it is drawn to
        the mean state, as if what it adds to the outputs had about their per_output size."""
        n, b = len(model.a), model.b.copy()
        b[:, -1] = 0
        b[:, -1] = accumulate(model.a, self.drive @ b.T)[len(self.y) // 2 :].mean(axis=0)
        if n == 0 or self.known[:n].all() or _radius(model.a) > 0.999:
            return model
        free = accumulate(model.a.T, self.drive[:, -1:, None] * model.c)
        weight = np.sqrt(np.mean(model.residuals[self.known] ** 2) / 10 + 1e-20)
        residuals = self._model(model.a, b, model.c, model.d).residuals[self.known]
        system = np.vstack([free[self.known], weight * free[~self.known]])
        b[:, -1] += lapack.lstsq(system, np.pad(residuals, (0, len(system) - len(residuals))))[0]
        return self._model(model.a, b, model.c, model.d)

    def _model(self, a: Array, b: Array, c: Array, d: Array) -> Model:
        outputs = accumulate(a, self.drive @ b.T) @ c.T + self.through @ d.T
        residuals = np.where(self.known, self.y - outputs, 0)
        innovations = (self._whitened(residuals[:, [i]], i) for i in range(len(c)))
        return Model(a, b, c, d, residuals, sum(float(np.vdot(each, each)) for each in innovations))

    def _whitened(self, table: Array, output: int) -> Array:
        """The rows in which an output is known, less what the one before predicts of each."""
        times = np.flatnonzero(self.known[:, output])
        table = table[times]
        if self.autocorrelation:
            kept = self.autocorrelation ** np.diff(times)[:, None]
            table[1:] = (table[1:] - kept * table[:-1]) / np.sqrt(1 - kept**2)
        return table

    def _normal_equations(self, model: Model, drive: Array, through: Array) -> tuple[Array, Array]:
        """For the gains of `drive` on the states, and then those of `through` on each output."""
        samples, outputs = self.y.shape
        shared, per_output = drive.shape[1] * len(model.a), through.shape[1]
        size = shared + outputs * per_output
        gram, gradient = np.zeros((size, size)), np.zeros(size)
        for output in range(outputs):
            # An output's response to an input on each state is the state of the transposed system.
            responses = accumulate(model.a.T, drive[:, :, None] * model.c[output])
            columns = responses.reshape(samples, shared), through, model.residuals[:, [output]]
            table = self._whitened(np.hstack(columns), output)
            products = kernels.scatter(table, np.zeros((1, table.shape[1])))
            indices = np.r_[:shared, shared + output * per_output + np.arange(per_output)]
            gram[np.ix_(indices, indices)] += products[:-1, :-1]
            gradient[indices] += products[:-1, -1]
        return gram, gradient

    def _split(self, step: Array, order: int, drives: int) -> tuple[Array, Array]:
        shared, outputs = order * drives, self.y.shape[1]
        per_output = (len(step) - shared) // outputs
        return step[:shared].reshape(drives, order).T, step[shared:].reshape(outputs, per_output)

    @property
    def _fastest(self) -> float:
        """The pole that grows over the record by as much as its digits could show."""
        return float(1e8 ** (1 / len(self.y)))


def _radius(a: Array) -> float:
    return float(np.abs(lapack.eigvals(a)).max(initial=0))


def _solve(gram: Array, gradient: Array, damping: float) -> Array:
    scales = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    system = gram / scales / scales[:, None] + damping * np.eye(len(gram))
    return np.asarray(lapack.solve(system, gradient / scales) / scales)
