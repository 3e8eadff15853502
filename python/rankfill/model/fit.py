"""The result of every completion solver."""

from __future__ import annotations

import math
import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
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
from rankfill.model.linear_predictor import Bounds, LinearPredictor, errors
from rankfill.model.protocol import Model
from rankfill.model.ranking import Pattern, RankingScores
from rankfill.model.tables.table import TableModel
from rankfill.model.validation import Validation
from rankfill.observations import Axis, Observations, as_observations
from rankfill.observations.labels import warn_of_unknown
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
    In a table, the matrix has the numeric columns, and a hole may have a correction on top of this.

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
    report: Report  # pyrefly: ignore[bad-override]
    seen: Pattern  # without its columns while they are on workers, which `data` then asks
    all_equal: bool  # the observed values
    model: Model  # private: what the solver knows beyond the formula
    table: TableModel | None = None  # private: from `complete`, what it knows of each column
    bounds: Bounds | None = None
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
        if isinstance(self.model, BayesModel) and self.model.likelihood.name != "gaussian":
            facts.append(f"{self.model.likelihood.name} tails")
        if self.bounds is not None and np.ndim(self.bounds[0]):
            facts.append("each column clipped to its range")
        elif self.bounds is not None:
            facts.append(f"clipped to [{self.bounds[0]:g}, {self.bounds[1]:g}]")
        facts += self.table.facts() if self.table else []
        return f"<Fit by {self.method}: {', '.join(facts)}; {self.ending}>"

    @cached_property
    def predictor(self) -> LinearPredictor:
        """@private: the formula, and any corrections."""
        return self.formula._replace(corrections=self.table.corrections if self.table else None)

    @cached_property
    def formula(self) -> LinearPredictor:
        """@private: with the scales and singular values multiplied into two factors."""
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

        A category gets its likeliest level, and a column of integers the nearest that it can hold. A
        variable with units of its own and no value at all stays empty. A fit from `load` needs the
        data again. For rows that it never saw, use `transform`.
        """
        known = self._own_data(data)
        rows, cols = self._indices_of(known)
        if known is self.data:
            return self._fill(self.model.for_filling(self.predictor), known, self.formula)
        predictor = self.model.for_filling(self.predictor).select_rows(rows).select_cols(cols)
        return self._fill(predictor, known, self.formula.select_rows(rows))

    def summary(self) -> pd.DataFrame:
        """A row for each column: its kind, its holes, and its error on left-out cells beside a baseline's.

        For numbers that is the RMSE, and the baseline is the mean. For a category it is the share of
        wrong levels, and the baseline is the most frequent one. The kind of a column that is not
        modelled says why it passes through.
        """
        unfilled = np.isnan(self.model.for_filling(self.formula).col_bias)
        return self._table("summary").summary(unfilled)

    def probabilities(
        self, column: Hashable, *, data: object = None, row_features: Any = None
    ) -> pd.DataFrame:
        """Of a category's levels, with a row for each of the data's. A known cell has 1 at its level.

        `data` is taken for new rows, as by `transform`.
        """
        table, known = self._table("probabilities"), self._own_data(data)
        formula = self.formula if data is None else self._fold_in(known, row_features)[1]
        return table.probabilities(column, known, formula)

    def transform(self, new_rows: object, *, row_features: Any = None) -> Any:
        """Fill rows that the fit never saw, from their own entries, without refitting.

        `new_rows` is any form of data with the fit's columns, and is returned as `fill` would. If it
        has one observation a line, the result has all the fit's columns.
        """
        known = self._observations(new_rows)
        if known.schema is None:
            known = known.on_columns(self.col_axis.extended(known.col_labels))
        predictor, formula = self._fold_in(known, row_features)
        cols = known.col_axis.indices_in(self.col_axis)
        warn_of_unknown((self.col_axis, known.col_labels, cols))
        return self._fill(predictor.select_cols(cols), known, formula)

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
                new = self._observations(new_rows)
                predictor, _ = self._fold_in(new, row_features)
                seen = new.on_columns(self.col_axis).by_row
            elif rows is not None:
                indices = self.row_axis.locate(rows)
                warn_of_unknown((self.row_axis, rows, indices))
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
        below = above = model.multiplier(checks.share("level", level)) * model.deviations(i, j)
        if self.table is not None:
            below, above = self.table.reaches(i, j, level, below)
        low, high = self.predictor.clip(centre - below, j), self.predictor.clip(centre + above, j)
        return low.reshape(shape)[()], high.reshape(shape)[()]

    def sample(
        self, n: int = 1, *, data: object = None, random_state: checks.RandomState = 0
    ) -> list[Any]:
        """n multiple imputations: like `fill`, with each hole drawn from the values that it may have held.

        They carry the noise and the uncertainty of the parameters. `pool` combines their analyses.
        """
        if self.table is None:
            self._bayes_model("sample")
        known = self._own_data(data)
        limits.dense_size((checks.integer("n", n), *self.shape), np.float64, "draw fewer at a time")
        rows = known.row_axis.indices_in(self.row_axis)
        cols = known.col_axis.indices_in(self.col_axis)
        if np.any(rows < 0) or np.any(cols < 0):
            raise ValueError("sample needs data whose rows and columns the fit has seen")
        rng = checks.generator(random_state)
        indices: Any = ... if known is self.data else np.ix_(rows, cols)
        draws = (self._bayes_model("sample").draw(rng)[indices] for _ in count())
        if self.table is None:
            return [known.fill_from(self.formula.clip(draw, cols)) for draw in islice(draws, n)]
        with kernels.use():
            sampled = self.table.sampled(known, self.formula.select_rows(rows), draws, rng)
            return list(islice(sampled, n))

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
        """Write the fit for `rankfill.load`. It holds which cells were observed. It holds values only in
        the forests of a refined table."""
        model_file.write(path, self, self._seen_rows())

    def _seen_rows(self) -> Rows:
        if self.data is not None:
            return self.data.by_row
        return Rows(kernels.Csr(self.shape, *self.seen, np.zeros(0)))

    def _cells(self, rows: ArrayLike, cols: ArrayLike) -> tuple[Array, Array, tuple[int, ...]]:
        i, j = self.row_axis.locate(rows), self.col_axis.locate(cols)
        warn_of_unknown((self.row_axis, rows, i), (self.col_axis, cols, j))
        try:
            i, j = np.broadcast_arrays(i, j)
        except ValueError:
            raise ValueError(
                f"rows and cols must pair up, but their shapes are {i.shape} and {j.shape}"
            ) from None
        return i.ravel(), j.ravel(), i.shape

    def _observations(self, data: object) -> Observations:
        return self.table.observations(data) if self.table else as_observations(data, self.col_axis)

    def _own_data(self, data: object) -> Observations:
        if data is not None:
            return self._observations(data)
        if self.data is None:
            raise ValueError("a saved fit does not hold the observed values; pass the data")
        return self.data

    def _held_out(self, data: object) -> tuple[Observations, Array, Array]:
        known = self._observations(data)
        if len(known) == 0:
            raise ValueError("the held-out data has no observed entry")
        return known, *self._indices_of(known, whole=False)

    def _indices_of(self, known: Observations, whole: bool = True) -> tuple[Array, Array]:
        """Where the data's rows and columns lie in the fit."""
        rows = known.row_axis.indices_in(self.row_axis, whole=whole)
        cols = known.col_axis.indices_in(self.col_axis, whole=whole)
        warn_of_unknown(
            (self.row_axis, known.row_labels, rows), (self.col_axis, known.col_labels, cols)
        )
        return rows, cols

    def _bayes_model(self, call: str) -> BayesModel:
        if not isinstance(self.model, BayesModel):
            raise ValueError(f"{call} needs a fit from complete; {self.method} has no noise model")
        return self.model

    def _table(self, call: str) -> TableModel:
        if self.table is None:
            raise ValueError(f"{call} needs a fit from complete, made since rankfill 0.3.0")
        return self.table

    def _similar(self, axis: Axis, vectors: Array, wanted: ArrayLike, n: int) -> tuple[Any, Any]:
        indices = axis.locate(wanted)
        if np.any(indices < 0):
            unknown = np.ravel(np.array(wanted, object))[indices.argmin()]
            raise ValueError(f"the fit has no {axis.noun} {unknown!r}")
        if self.rank == 0:
            raise ValueError("the fit has rank 0, so no rows or columns are more alike than others")
        best, cosines = ranking.nearest(vectors * self.s, indices.ravel(), checks.integer("n", n))
        return ranking.as_lists(best, cosines, axis, indices.ndim == 0)

    def _fold_in(
        self, new: Observations, row_features: Any
    ) -> tuple[LinearPredictor, LinearPredictor]:
        """The cells of new rows in the fit's columns: with any corrections, and by the formula alone."""
        entries = new.on_columns(self.col_axis).entries(np.float64)
        side = SideInformation.of("row_features", row_features, new.row_axis)
        with kernels.use():
            coefficients, bias = self.model.fold_in(self, entries, side)
        left = (coefficients / np.sqrt(self.s, dtype=np.float64)).astype(self.u.dtype, order="C")
        formula = self.formula._replace(left=left, row_bias=bias)
        corrections = self.table.for_rows(new, formula).corrections if self.table else None
        return formula._replace(corrections=corrections), formula

    def _fill(
        self, predictor: LinearPredictor, known: Observations, formula: LinearPredictor
    ) -> Any:
        """`predictor` has the cells of `known`, and `formula` its rows in the fit's columns."""
        if known.schema is None:
            predictor.check_dense_size()
        if self.table is None:
            return known.fill_from(predictor.to_dense())
        return self.table.filled(known, predictor.to_dense(), formula)


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a fit that `Fit.save` wrote. Nothing in the file is executed."""
    return Fit(**model_file.read(path))
