"""Fitting a discrete system so that its simulation meets the samples that were measured."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.applications.system import accumulate
from rankfill.checks import Array


class Model(NamedTuple):
    a: Array
    b: Array  # [B, x0]
    c: Array
    d: Array  # [D, offset], if there is an offset
    residuals: Array  # zero in the gaps

    @property
    def loss(self) -> float:
        return float(np.vdot(self.residuals, self.residuals))


class OutputError:
    def __init__(self, u: Array, y: Array, offset: bool) -> None:
        self.y, self.known = y, ~np.isnan(y)
        # The state is driven by the last input, and at the start by x0.
        self.drive = np.column_stack([np.pad(u[:-1], ((1, 0), (0, 0))), np.eye(len(u), 1)])
        self.through = np.pad(u, ((0, 0), (0, int(offset))), constant_values=1)

    def linear(self, a: Array, c: Array) -> Model:
        """Given A and C, the outputs are linear in all else."""
        a, outputs = self._tamed(a), len(c)
        b, d = np.zeros((len(a), self.drive.shape[1])), np.zeros((outputs, self.through.shape[1]))
        model = Model(a, b, c, d, np.where(self.known, self.y, 0))
        for _ in range(2):  # the second pass mends what the normal equations lost
            gram, gradient = self._normal_equations(model, self.drive, self.through)
            step = _solve(gram, gradient, 1e-13)
            b, d = self._split(step, len(a), b.shape[1])
            model = self._model(a, model.b + b, c, model.d + d)
        return model

    def refined(self, model: Model, steps: int) -> Model:
        """Levenberg-Marquardt on all four matrices. The damping also fixes the basis of the states."""
        n, damping, exact = len(model.a), 1e-5, 1e-26 * self.known.sum()
        for _ in range(steps if n else 0):
            states, loss = accumulate(model.a, self.drive @ model.b.T), model.loss
            drive = np.hstack([np.pad(states[:-1], ((1, 0), (0, 0))), self.drive])
            gram, gradient = self._normal_equations(model, drive, np.hstack([states, self.through]))
            while damping < 1e3 and loss > exact:
                ab, cd = self._split(_solve(gram, gradient, damping), n, drive.shape[1])
                a, c = model.a + ab[:, :n], model.c + cd[:, :n]
                if self._growth(a) < 1:
                    trial = self._model(a, model.b + ab[:, n:], c, model.d + cd[:, n:])
                    if trial.loss < loss:
                        model, damping = trial, max(damping / 10, 1e-12)
                        break
                damping *= 10
            # A gain far below that of fitting one more number to noise is not worth a step.
            if loss - model.loss <= 0.1 * loss / self.known.sum():
                break
        return model

    def _model(self, a: Array, b: Array, c: Array, d: Array) -> Model:
        outputs = accumulate(a, self.drive @ b.T) @ c.T + self.through @ d.T
        return Model(a, b, c, d, np.where(self.known, self.y - outputs, 0))

    def _normal_equations(self, model: Model, drive: Array, through: Array) -> tuple[Array, Array]:
        """For the gains of `drive` on the states, and then those of `through` on each output."""
        (samples, outputs), shared, own = (
            self.y.shape,
            drive.shape[1] * len(model.a),
            through.shape[1],
        )
        gram, gradient = np.zeros((shared + outputs * own,) * 2), np.zeros(shared + outputs * own)
        for output, rows in enumerate(self.known.T):
            # How an output answers a push on each state is the state of the transposed system.
            answers = accumulate(model.a.T, drive[:, :, None] * model.c[output])
            columns = answers.reshape(samples, shared), through, model.residuals[:, [output]]
            table = np.hstack(columns)[rows]
            products = kernels.scatter(table, np.zeros((1, table.shape[1])))
            places = np.r_[:shared, shared + output * own + np.arange(own)]
            gram[np.ix_(places, places)] += products[:-1, :-1]
            gradient[places] += products[:-1, -1]
        return gram, gradient

    def _split(self, step: Array, order: int, drives: int) -> tuple[Array, Array]:
        shared, outputs = order * drives, self.y.shape[1]
        own = (len(step) - shared) // outputs
        return step[:shared].reshape(drives, order).T, step[shared:].reshape(outputs, own)

    def _growth(self, a: Array) -> float:
        """At 1, a mode grows by a factor of 10,000 over the record."""
        largest = float(np.abs(np.linalg.eigvals(a)).max(initial=0))
        return len(self.y) * math.log(max(largest, 1)) / math.log(1e4)

    def _tamed(self, a: Array) -> Array:
        """A mode that outgrows any record is an error, and is mirrored into the unit circle."""
        if self._growth(a) < 1:
            return a
        poles, modes = np.linalg.eig(a)
        poles = np.where(np.abs(poles) > 1, 1 / poles.conj(), poles)
        return np.asarray((modes * poles @ np.linalg.pinv(modes)).real)


def _solve(gram: Array, gradient: Array, damping: float) -> Array:
    scales = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    system = gram / scales / scales[:, None] + damping * np.eye(len(gram))
    return np.asarray(np.linalg.solve(system, gradient / scales) / scales)
