"""The data as one model sees it: standardised, and with the noise levels on the columns."""

from dataclasses import dataclass

from rankfill.completion.bayes.detect import AxisMoments, detect_variables
from rankfill.completion.bayes.request import Request
from rankfill.model.bayes.likelihoods import Likelihood
from rankfill.model.bayes.standardiser import Standardiser
from rankfill.observations import Entries


@dataclass(frozen=True, eq=False)
class Setting:
    request: Request
    likelihood: Likelihood
    variables: str
    noise_by: str
    column_moments: AxisMoments  # of the data's own columns, in its units
    entries: Entries  # on the working scale, and transposed if the noise levels are the rows'
    shift: float = 0.0
    scale: float = 1.0
    standardiser: Standardiser | None = None  # of the columns of `entries`

    @classmethod
    def of(cls, request: Request, likelihood: Likelihood) -> Setting:
        capped = request.entries.with_capped_weights
        mean, deviation = likelihood.overall_moments(capped)
        deviation = deviation or abs(mean) or 1.0
        rows, cols = AxisMoments.of(capped, likelihood), AxisMoments.of(capped.T, likelihood)
        variables, noise_by = request.variables, request.noise_by
        if variables in ("rows", "columns"):
            noise_by = variables
        elif variables is None or noise_by is None:
            noise_by, own_units = detect_variables(
                rows, cols, deviation, request.tie_share, noise_by
            )
            variables = variables or (noise_by if own_units else "shared")

        chosen = request, likelihood, variables, noise_by, cols
        entries = request.entries.T if noise_by == "rows" else request.entries
        if variables == "shared":
            return cls(*chosen, entries.in_units(mean, deviation), mean, deviation)
        moments = rows if noise_by == "rows" else cols
        standardiser = Standardiser.of(*moments, moments.typical(deviation))
        return cls(*chosen, standardiser.apply(entries.T).T, standardiser=standardiser)

    @property
    def transposed(self) -> bool:
        return self.noise_by == "rows"

    def oriented[T](self, for_rows: T, for_cols: T) -> tuple[T, T]:
        """A pair for the data's axes as one for those of `entries`; or the other way round."""
        return (for_cols, for_rows) if self.transposed else (for_rows, for_cols)
