"""Rubin's rules: one estimate and its uncertainty, from the analyses of several imputations."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankfill import checks
from rankfill.checks import Array


class Pooled(NamedTuple):
    """Each member has the shape of one analysis's estimates."""

    estimate: Array
    variance: Array  # within the imputations, plus (1 + 1 / m) times that between them
    df: Array  # the degrees of freedom of its t distribution
    missing_information: Array  # the share of the variance that is due to the holes

    @property
    def std_error(self) -> Array:
        return np.asarray(np.sqrt(self.variance))[()]

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """``low, high``: the confidence interval."""
        from scipy.special import stdtrit

        reach = stdtrit(self.df, (1 + checks.share("level", level)) / 2) * self.std_error
        return self.estimate - reach, self.estimate + reach


def pool(estimates: ArrayLike, variances: ArrayLike, *, df: float | None = None) -> Pooled:
    """Combine the results of one analysis on each of the imputations from `Fit.sample`.

    Parameters
    ----------
    estimates, variances : (m, ...) numbers
        For each of m imputations, the estimates and their squared standard errors.
    df : float, optional
        The analysis's residual degrees of freedom, had there been no holes. Give it for small samples
        (Barnard and Rubin 1999).

    Examples
    --------
    >>> found = pool([1.0, 2.0, 3.0], [1.0, 1.0, 1.0])
    >>> print(found.estimate, found.variance.round(3), found.df.round(3))
    2.0 2.333 6.125
    """
    values = checks.reals("estimates", estimates).astype(float)
    within = checks.reals("variances", variances).astype(float)
    if values.shape != within.shape or values.ndim == 0 or len(values) < 2:
        raise ValueError(
            "estimates and variances need one shape, with a row for each of at least 2 imputations, "
            f"but have {values.shape} and {within.shape}"
        )
    if not (np.isfinite(values).all() and np.isfinite(within).all() and np.all(within >= 0)):
        raise ValueError("estimates must be finite, and variances finite and at least 0")
    m = len(values)
    between = (1 + 1 / m) * values.var(axis=0, ddof=1)
    total = within.mean(axis=0) + between
    share = between / np.where(total > 0, total, 1)
    with np.errstate(divide="ignore"):
        inverse_df = share**2 / (m - 1)
        if df is not None:
            if not checks.number("df", df) > 0:
                raise ValueError(f"df must be positive, not {df!r}")
            inverse_df += (df + 3) / ((df + 1) * df * (1 - share))
        return Pooled(values.mean(axis=0), total, 1 / inverse_df, share)
