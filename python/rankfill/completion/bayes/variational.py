"""The sweeps of variational empirical Bayes: posteriors, noise and priors in turn."""

from __future__ import annotations

import copy
import math

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.completion.bayes.lines import Lines
from rankfill.completion.spectral import new_directions
from rankfill.kernels.rows.posterior import pack
from rankfill.linalg import LowRank

PINNED = 1e-30  # the prior variance of a bias that the model leaves out
_RELAXATION = 1.2
OPTIMISM = 0.1  # new directions are first fitted as if the noise were so much lower


class Variational:
    """`cases` are the side with one noise level; each of the `variables` has its own.

    A sweep infers the cases and then the variables, so only the variables' spreads outlive it.
    """

    def __init__(self, cases: Lines, variables: Lines, floor: float) -> None:
        self.cases, self.variables, self.floor = cases, variables, floor
        self.size = len(cases.entries)
        self.unit = (
            cases.entries.with_capped_weights.mean_weight
        )  # of the noise, for values of size 1
        self.free_energy = math.inf
        self.fading = False  # some direction is on its way out
        self._damping = 0.05
        self.strengths = np.zeros(0)  # of each direction; about 1 at the edge of detection

    @property
    def rank(self) -> int:
        return self.cases.side.size - 1

    @property
    def noise(self) -> float:
        return self.variables.side.noise

    @property
    def exact(self) -> bool:
        return self.noise <= 2 * self.floor

    def copy(self) -> Variational:
        shared = [
            part
            for lines in (self.cases, self.variables)
            for part in (lines.entries, lines.features)
        ]
        return copy.deepcopy(self, {id(part): part for part in shared})

    def sweep(self) -> None:
        """Sets `free_energy`: minus the evidence lower bound, less a constant."""
        self._choose_covariances()
        cases, variables, energy = self.cases, self.variables, 0.0
        relax = _RELAXATION if math.isfinite(self.free_energy) else 1.0
        for own, other in ((cases, variables), (variables, cases)):
            losses, log_determinant = own.side.infer(
                own.entries, other.side, own.prior_means, 2, relax
            )
            own.measure()
            energy += own.divergence(log_determinant)
            own.learn_regression(self._damping)
        self._learn_noise(losses)
        precision = variables.side.precision
        energy += 0.5 * float(losses @ precision - variables.counts @ np.log(precision))
        if energy > self.free_energy + 1e-2 * self.size:
            # At a damping of 1 the regression's step cannot overshoot.
            self._damping = min(1.0, 4 * self._damping)
        self.free_energy = energy
        if self.rank:
            self._translate(cases, variables)
            if cases.biased:
                self._translate(variables, cases)
        self._rotate_and_prune()

    def _choose_covariances(self) -> None:
        """Full ones where they are cheap, and for narrow tables, whose cases have few entries each."""
        side, (m, n), k = self.variables.side, self.cases.entries.shape, self.rank + 1
        work = (self.size + (m + n) * k) * k * k
        narrow = min(m, n) <= 4 * max(k, 32) and self.size > 0.2 * m * n and (m + n) * k * k < 5e8
        full = work < 3e7 or (narrow and k <= 64)
        if full and not side.full:
            packed = np.zeros((n, k * (k + 1) // 2), side.spreads.dtype)
            packed[:, pack(np.eye(k)) > 0] = side.spreads
            side.spreads = packed
        elif not full:
            side.spreads = side.variances()
        side.full = full

    def _learn_noise(self, losses: Array) -> None:
        """Each variable's noise is drawn to the pooled one, the more so the less they differ."""
        side, counts = self.variables.side, self.variables.counts
        losses = np.maximum(losses, self.floor * counts)
        used = counts > 0
        side.noise = float(losses.sum()) / self.size
        logs = np.log(losses[used] / counts[used] / side.noise)
        # The log of a variance from n entries scatters by 2 / n.
        excess = (counts[used] @ logs**2 - 2 * len(logs)) / self.size
        side.noise_count = max(4, 2 / max(excess, 1e-4))
        side.update_precision(losses, counts)

    def _translate(self, own: Lines, other: Lines) -> None:
        """Shift one side's factors by t and the other's biases by v . t, as the priors like best."""
        count, prior = len(own.counts), own.side.prior_variances[:-1]
        moments = (other.gram + other.spread) / other.side.prior_variances[-1]
        system = np.diag(count / prior) + moments[:-1, :-1]
        descent = own.total[:-1] / prior - moments[:-1, -1]
        scales = system.diagonal() ** -0.5
        shift = scales * lapack.solve(system * np.outer(scales, scales), scales * descent)
        own.translate(np.concatenate([-shift, [0]]))
        matrix = np.eye(len(moments))
        matrix[:-1, -1] = shift
        other.transform(matrix, spreads=other is self.variables and other.side.full)

    def _rotate_and_prune(self) -> None:
        """Turn both sides' second moments diagonal, which is the best basis for diagonal priors.

        The prior variances then follow, and directions that explain next to nothing are dropped.
        """
        both, (m, n) = (self.cases, self.variables), self.cases.entries.shape
        a, b = (_root((lines.gram + lines.spread)[:-1, :-1] / len(lines.counts)) for lines in both)
        p, s, qt = lapack.svd(a.T @ b)
        turns = b @ qt.T / s, a @ p
        energies = np.ones(self.rank) / (m * n)
        for lines, turn in zip(both, turns, strict=True):
            means = lines.side.means
            gram = lines.gram if lines.prior_means is None else kernels.inner(means, means)
            energies *= np.sum(turn * (gram[:-1, :-1] @ turn), axis=0)
        # A direction at the edge of detection explains about this much of each cell.
        edge = (m + n) / float(self.variables.side.precision @ self.variables.counts) / self.unit
        keep = energies > 3e-3 * edge
        before, self.strengths = self.strengths, energies[keep] / edge
        self.fading = len(before) != self.rank or bool(
            np.any(np.sort(self.strengths) < 0.8 * np.sort(before)[len(keep) - keep.sum() :])
        )
        for lines, turn in zip(both, turns, strict=True):
            matrix = np.zeros((len(keep) + 1, keep.sum() + 1))
            matrix[:-1, :-1], matrix[-1, -1] = turn[:, keep], 1
            bias_variance = self._bias_variance(lines)
            lines.transform(matrix, spreads=lines is self.variables)
            lines.side.prior_variances = (lines.gram + lines.spread).diagonal() / len(lines.counts)
            lines.side.prior_variances[-1] = bias_variance

    def _bias_variance(self, lines: Lines) -> float:
        """MacKay's fixed point, by which a bias that is not needed fades fast but can come back."""
        if not lines.biased:
            return PINNED
        old, count = lines.side.prior_variances[-1], len(lines.counts)
        explained = max(count - lines.spread[-1, -1] / old, 1e-6 * count)
        # The mean that was subtracted is itself off by 1 / sqrt(size), which only biases can mend.
        return float(max(lines.gram[-1, -1] / explained, 0.1 * old, 1 / self.size))

    def reaches(self) -> Array:
        """For each direction, how many lines it lives on, as a share of its side or of 300."""
        squares = [
            each.side.means[:, :-1].astype(float) ** 2 for each in (self.cases, self.variables)
        ]
        counts = [each.sum(axis=0) ** 2 / np.einsum("ij,ij->j", each, each) for each in squares]
        return np.asarray(
            np.min([c / min(len(e), 300) for c, e in zip(counts, squares, strict=True)], axis=0)
        )

    def drop(self, unwanted: Array) -> None:
        keep = np.append(~unwanted, True)
        for lines in (self.cases, self.variables):
            lines.transform(np.eye(len(keep))[:, keep], spreads=lines is self.variables)
            lines.side.prior_variances = lines.side.prior_variances[keep]
        self.strengths = self.strengths[~unwanted]

    def offer(self, count: int, rng: np.random.Generator) -> None:
        """Add so many leading directions of the residual, for the priors to keep or to fade."""
        x, z = self.cases.side.means, self.variables.side.means
        biases = np.ascontiguousarray(x[:, -1]), np.ascontiguousarray(z[:, -1])
        entries = self.cases.entries.with_capped_weights
        residual, _ = entries.residual(x[:, :-1], z[:, :-1], *biases)
        self.add(new_directions(entries, residual, count, x.dtype, rng))
        self.variables.side.precision = self.variables.side.precision / OPTIMISM

    def add(self, directions: LowRank) -> None:
        directions = directions.leading(int(np.count_nonzero(directions.s)))
        root = math.sqrt(directions.shape[0])
        sizes = np.maximum(directions.s, 1e-6 * directions.s.max(initial=0) + 1e-12) / root
        new = (directions.u, np.full(directions.rank, root)), (directions.v, sizes)
        for lines, (vectors, lengths) in zip((self.cases, self.variables), new, strict=True):
            side = lines.side
            at, variances = [side.size - 1] * directions.rank, lengths**2 / len(vectors)
            old = np.delete(np.eye(side.size + len(at)), side.size - 1 + np.arange(len(at)), axis=0)
            if lines is self.variables:
                side.spreads, side.full = kernels.multiply(side.variances(), old), False
            places = np.eye(len(at), old.shape[1], side.size - 1) * lengths[:, None]
            added = kernels.multiply(vectors.astype(side.means.dtype, copy=False), places)
            side.means = kernels.plus(kernels.multiply(side.means, old), added)
            side.prior_variances = np.insert(side.prior_variances, at, variances)
            if side.regression is not None:
                regression = side.regression
                regression.coefficients = regression.coefficients @ old
                regression.variances = np.insert(
                    regression.variances, at, 0.3 * variances / len(regression.coefficients)
                )
                lines.refresh_prior_means()
        self.free_energy, self.strengths = math.inf, np.zeros(0)

    def astype(self, dtype: np.dtype[np.floating]) -> None:
        for lines in (self.cases, self.variables):
            side = lines.side
            if side.means.dtype != dtype:
                side.means, side.spreads = side.means.astype(dtype), side.spreads.astype(dtype)
                lines.refresh_prior_means()


def _root(moments: Array) -> Array:
    return lapack.cholesky(moments + np.diag(1e-6 * moments.diagonal() + 1e-100))
