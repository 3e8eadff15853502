"""The priors of an axis: on its factors and biases, and on its noise levels."""

from rankfill.model.bayes.priors.factors import NO_BIAS, Prior
from rankfill.model.bayes.priors.features import Features
from rankfill.model.bayes.priors.noise import NoiseLevels
from rankfill.model.bayes.priors.regression import Regression

__all__ = ["NO_BIAS", "Features", "NoiseLevels", "Prior", "Regression"]
