"""How a measurement scatters about the model's value. docs/model.md says how to add a likelihood."""

from rankfill.model.bayes.likelihoods.base import Likelihood, Targets
from rankfill.model.bayes.likelihoods.gaussian import Gaussian
from rankfill.model.bayes.likelihoods.student import Student

# By the name that `complete(noise=)` takes. The first is the default, which the others must beat.
LIKELIHOODS: dict[str, type[Likelihood]] = {each.name: each for each in (Gaussian, Student)}

__all__ = ["LIKELIHOODS", "Gaussian", "Likelihood", "Targets"]
