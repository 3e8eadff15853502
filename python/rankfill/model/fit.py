"""The result of every completion solver."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankfill import checks, kernels, limits
from rankfill.checks import Array, Shape
from rankfill.iteration import Report, Reported
from rankfill.linalg import LowRank
from rankfill.model import format as model_file
from rankfill.model import ranking
from rankfill.model.bayes.model import BayesModel
from rankfill.model.bayes.outliers import Outliers, find_outliers
from rankfill.model.bayes.priors.features import SideInformation
from rankfill.model.bayes.spec import ModelSpec
from rankfill.model.linear_predictor import LinearPredictor, errors
from rankfill.model.protocol import Model
from rankfill.model.ranking import Pattern, RankingScores
from rankfill.model.validation import Validation
from rankfill.observations import Axis, Observations, as_observations
from rankfill.observations.rows import PerRow, Rows

if TYPE_CHECKING:
    import pandas as pd


class Errors(NamedTuple):
    rmse: float
    mae: float


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Reported):
    """A completed matrix. Its cells are::

        mean + row_bias[i] + col_bias[j] + row_scale[i] * col_scale[j] * (u * s @ vt)[i, j]

    clipped to `bounds` if it has any. Position i is the label `row_labels[i]`, if there are labels.

    Attributes
    ----------
    u, s, vt, rank
        The low-rank part, as a thin SVD.
    converged, n_iter, objective, history, gap
        `history` has the objective after each iteration. `gap` is the relative duality gap of a
        convex solver, and otherwise None.
    lam, validation
        The penalty of a solver that has one, and the held-out errors by which it was chosen.
    spec, noise
        From `complete`: every choice that it made, and the noise's standard deviation. Under
        Student-t noise that is the scale of the cells that it trusts.
    clusters
        Each column's subspace, from `complete_subspaces`.
    """

    method: str
    low_rank: LowRank
    mean: float
    row_bias: Array
    col_bias: Array
    row_scale: Array
    col_scale: Array
    row_axis: Axis
    col_axis: Axis
    report: Report
    seen: Pattern  # without its columns while they are on workers, which `data` then asks
    all_equal: bool  # the observed values
    model: Model  # private: what the solver knows beyond the formula
    bounds: tuple[float, float] | None = None
    lam: float | None = None
    validation: Validation | None = None
    noise: float | None = None
    clusters: Array | None = None
    data: Observations | None = None  # not saved

    # fmt: off
    @property
    def u(self) -> Array: return self.low_rank.u
    @property
    def s(self) -> Array: return self.low_rank.s
    @property
    def vt(self) -> Array: return self.low_rank.vt
    @property
    def rank(self) -> int: return self.low_rank.rank
    @property
    def shape(self) -> Shape: return self.low_rank.shape
    @property
    def row_labels(self) -> pd.Index[Any] | None: return self.row_axis.labels
    @property
    def col_labels(self) -> pd.Index[Any] | None: return self.col_axis.labels
    # fmt: on

    @property
    def spec(self) -> ModelSpec | None:
        return self.model.spec(self)

    def __repr__(self) -> str:
        facts = [f"{self.shape[0]:,} x {self.shape[1]:,}", f"rank {self.rank}"]
        numbers = {"lam": self.lam, "noise": self.noise, "mean": self.mean or None, "gap": self.gap}
        facts += [f"{name} {value:.4g}" for name, value in numbers.items() if value is not None]
        for noun, bias, scale in (
            ("row", self.row_bias, self.row_scale),
            ("column", self.col_bias, self.col_scale),
        ):
            if np.any(scale != 1):
                facts.append(f"each {noun} in its own units")
            elif bias.any():
                facts.append(f"{noun} biases of size {np.std(bias):.2g}")
        if self.spec is not None and self.spec.noise != "gaussian":
            facts.append(f"{self.spec.noise} tails")
        if self.bounds is not None:
            facts.append(f"clipped to [{self.bounds[0]:g}, {self.bounds[1]:g}]")
        return f"<Fit by {self.method}: {', '.join(facts)}; {self.ending}>"

    @cached_property
    def predictor(self) -> LinearPredictor:
        """The formula, with the scales and singular values multiplied into two factors."""
        left, right = self.low_rank.factors()
        left *= self.row_scale[:, None]
        right *= self.col_scale[:, None]
        biases = self.mean, self.row_bias, self.col_bias
        return LinearPredictor(left, right, *biases, self.bounds, *self.model.empty(self))

    def predict(self, rows: ArrayLike, cols: ArrayLike) -> Array:
        """The model's values, pair by pair. The arguments broadcast.

        A labelled fit takes labels only; an unknown one is predicted as an empty row or column is.
        """
        i, j, shape = self._cells(rows, cols)
        return self.predictor.at(i, j).reshape(shape)[()]

    def to_dense(self) -> Array:
        """The model's value in every cell, observed or not."""
        self.predictor.check_dense_size()
        return self.predictor.to_dense()

    def fill(self, data: object = None) -> Any:
        """The data with only its holes filled, in its own type; an array for sparse input.

        A variable with units of its own and no value at all stays empty. A fit from `load` needs the
        data again. For rows that it never saw, use `transform`.
        """
        known = self._own_data(data)
        rows, cols = self._indices_of(known)
        return _fill(
            self.model.for_filling(self.predictor).select_rows(rows).select_cols(cols), known
        )

    def transform(self, new_rows: object, *, row_features: Any = None) -> Any:
        """Fill rows that the fit never saw, from their own entries, without refitting.

        `new_rows` is any form of data with the fit's columns, and is returned as `fill` would. If it
        has one observation a line, the result has all the fit's columns.
        """
        known = as_observations(new_rows, self.col_axis)
        if known.schema is None:
            known = known.on_columns(self.col_axis.extended(known.col_labels))
        predictor, _ = self._fold_in(known, row_features)
        cols = known.col_axis.indices_in(self.col_axis)
        _warn_of_unknown((self.col_axis, known.col_labels, cols))
        return _fill(predictor.select_cols(cols), known)

    def recommend(
        self,
        rows: ArrayLike | None = None,
        n: int = 10,
        *,
        new_rows: object = None,
        row_features: Any = None,
        candidates: ArrayLike | None = None,
        n_threads: int | None = None,
    ) -> tuple[Any, Any]:
        """``columns, scores``: the best n unobserved columns of each row, best first.

        Takes one row, several, by default all, or else `new_rows` as for `transform`. One row gives
        vectors, and several give matrices; or lists of vectors, if some run out of columns.
        `candidates` limits the choice.
        """
        if self.all_equal:
            raise ValueError(
                "all observed values are equal, so there is nothing to rank columns by; "
                "clicks and purchases need a library for implicit feedback"
            )
        if rows is not None and new_rows is not None:
            raise ValueError("give rows or new_rows, not both")
        with kernels.use(n_threads=n_threads):
            predictor, seen, indices = self.predictor, self._seen_rows(), None
            if new_rows is not None:
                predictor, seen = self._fold_in(
                    as_observations(new_rows, self.col_axis), row_features
                )
            elif rows is not None:
                indices = self.row_axis.locate(rows)
                _warn_of_unknown((self.row_axis, rows, indices))
            allowed = (
                None if candidates is None else np.setdiff1d(self.col_axis.locate(candidates), -1)
            )
            best, scores = ranking.best_columns(
                predictor,
                seen,
                None if indices is None else indices.ravel(),
                checks.integer("n", n),
                allowed,
            )
        return ranking.as_lists(
            best, scores, self.col_axis, indices is not None and indices.ndim == 0
        )

    def similar_rows(self, rows: ArrayLike, n: int = 10) -> tuple[Any, Any]:
        """``rows, cosines``: the n rows whose low-rank parts point most nearly the same way."""
        return self._similar(self.row_axis, self.u, rows, n)

    def similar_cols(self, cols: ArrayLike, n: int = 10) -> tuple[Any, Any]:
        """``columns, cosines``: as `similar_rows`."""
        return self._similar(self.col_axis, self.vt.T, cols, n)

    def interval(self, rows: ArrayLike, cols: ArrayLike, level: float = 0.9) -> tuple[Array, Array]:
        """``low, high``: where a new measurement of each cell would fall, with probability `level`."""
        model = self._bayes_model("interval")
        i, j, shape = self._cells(rows, cols)
        centre = self.predictor._replace(bounds=None).at(i, j)
        reach = model.multiplier(checks.share("level", level)) * model.deviations(i, j)
        low, high = self.predictor.clip(centre - reach), self.predictor.clip(centre + reach)
        return low.reshape(shape)[()], high.reshape(shape)[()]

    def sample(
        self, n: int = 1, *, data: object = None, random_state: checks.RandomState = 0
    ) -> list[Any]:
        """n multiple imputations: like `fill`, with the holes drawn from the posterior, noise included."""
        model, known = self._bayes_model("sample"), self._own_data(data)
        limits.dense_size((checks.integer("n", n), *self.shape), np.float64, "draw fewer at a time")
        rows, cols = (
            known.row_axis.indices_in(self.row_axis),
            known.col_axis.indices_in(self.col_axis),
        )
        if np.any(rows < 0) or np.any(cols < 0):
            raise ValueError("sample needs data whose rows and columns the fit has seen")
        rng = checks.generator(random_state)
        indices: Any = ... if known is self.data else np.ix_(rows, cols)
        draws = (self.predictor.clip(model.draw(rng))[indices] for _ in range(n))
        return [known.fill_from(draw) for draw in draws]

    def outliers(self, threshold: float = 5.0, *, data: object = None) -> Outliers:
        """The known cells that the fit distrusts, worst first.

        They lie over `threshold` times the noise's scale from the model's value. A fit from `load`
        needs the data again.
        """
        model, known = self._bayes_model("outliers"), self._own_data(data)
        rows, cols = self._indices_of(known, whole=False)
        return find_outliers(
            model, self.predictor, known, rows, cols, checks.number("threshold", threshold)
        )

    def evaluate(self, held_out: object) -> Errors:
        """The RMSE and the mean absolute error on entries, weighted if they have weights."""
        known, rows, cols = self._held_out(held_out)
        sizes = known.by_row.run(errors, self.predictor, PerRow(rows), cols)
        return Errors(math.hypot(sizes.mean, sizes.deviation), sizes.mean)

    def evaluate_ranking(
        self, held_out: object, n: int = 10, *, relevant: float | None = None
    ) -> RankingScores:
        """The precision, recall and NDCG of each row's best n columns, averaged over rows.

        Held-out entries with values of at least `relevant`, or by default all, are the right answers.
        """
        known, rows, cols = self._held_out(held_out)
        rows, cols = rows[known.rows], cols[known.cols]
        good = known.values >= (-np.inf if relevant is None else relevant)
        if not good.any():
            raise ValueError(f"no held-out value reaches relevant={relevant}")
        _, first, lists = np.unique(known.rows[good], return_index=True, return_inverse=True)
        asked, n = rows[good][first], checks.integer("n", n, 1)
        best, _ = ranking.best_columns(self.predictor, self._seen_rows(), asked, n, None)
        return ranking.score_lists(best, n, lists, cols[good], self.shape[1])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit for `rankfill.load`. It holds which cells were observed, not their values."""
        model_file.write(path, self, self._seen_rows())

    def _seen_rows(self) -> Rows:
        if self.data is not None:
            return self.data.by_row
        return Rows(kernels.Csr(self.shape, *self.seen, np.zeros(0)))

    def _cells(self, rows: ArrayLike, cols: ArrayLike) -> tuple[Array, Array, tuple[int, ...]]:
        i, j = self.row_axis.locate(rows), self.col_axis.locate(cols)
        _warn_of_unknown((self.row_axis, rows, i), (self.col_axis, cols, j))
        try:
            i, j = np.broadcast_arrays(i, j)
        except ValueError:
            raise ValueError(
                f"rows and cols must pair up, but their shapes are {i.shape} and {j.shape}"
            ) from None
        return i.ravel(), j.ravel(), i.shape

    def _own_data(self, data: object) -> Observations:
        if data is not None:
            return as_observations(data, self.col_axis)
        if self.data is None:
            raise ValueError("a saved fit does not hold the observed values; pass the data")
        return self.data

    def _held_out(self, data: object) -> tuple[Observations, Array, Array]:
        known = as_observations(data, self.col_axis)
        if len(known) == 0:
            raise ValueError("the held-out data has no observed entry")
        return known, *self._indices_of(known, whole=False)

    def _indices_of(self, known: Observations, whole: bool = True) -> tuple[Array, Array]:
        """Where the data's rows and columns lie in the fit."""
        rows = known.row_axis.indices_in(self.row_axis, whole=whole)
        cols = known.col_axis.indices_in(self.col_axis, whole=whole)
        _warn_of_unknown(
            (self.row_axis, known.row_labels, rows), (self.col_axis, known.col_labels, cols)
        )
        return rows, cols

    def _bayes_model(self, call: str) -> BayesModel:
        if not isinstance(self.model, BayesModel):
            raise ValueError(f"{call} needs a fit from complete; {self.method} has no noise model")
        return self.model

    def _similar(self, axis: Axis, vectors: Array, wanted: ArrayLike, n: int) -> tuple[Any, Any]:
        indices = axis.locate(wanted)
        if np.any(indices < 0):
            unknown = np.ravel(np.array(wanted, object))[indices.argmin()]
            raise ValueError(f"the fit has no {axis.noun} {unknown!r}")
        if self.rank == 0:
            raise ValueError("the fit has rank 0, so no rows or columns are more alike than others")
        best, cosines = ranking.nearest(vectors * self.s, indices.ravel(), checks.integer("n", n))
        return ranking.as_lists(best, cosines, axis, indices.ndim == 0)

    def _fold_in(self, new: Observations, row_features: Any) -> tuple[LinearPredictor, Rows]:
        """The cells of new rows in the fit's columns, and which of them are known."""
        new = new.on_columns(self.col_axis)
        side = SideInformation.of("row_features", row_features, new.row_axis)
        with kernels.use():
            coefficients, bias = self.model.fold_in(self, new.entries(np.float64), side)
        left = (coefficients / np.sqrt(self.s, dtype=np.float64)).astype(self.u.dtype, order="C")
        return self.predictor._replace(left=left, row_bias=bias), new.by_row


def _warn_of_unknown(*axes: tuple[Axis, Any, Array]) -> None:
    """One warning for all. Each of `axes` comes with the labels that were asked, and their indices."""
    parts = []
    for axis, labels, indices in axes:
        if indices.min(initial=0) < 0:
            parts.append(axis.unknown(labels, indices))
    if parts:
        checks.warn(
            f"the fit does not know {' and '.join(parts)}: each is predicted as one without entries",
            checks.DataWarning,
        )


def _fill(predictor: LinearPredictor, known: Observations) -> Any:
    if known.schema is None:
        predictor.check_dense_size()
    return known.fill_from(predictor.to_dense())


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a fit that `Fit.save` wrote. Nothing in the file is executed."""
    return Fit(**model_file.read(path))
