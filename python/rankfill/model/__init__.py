"""The fitted result, and its validation on held-out entries."""

from rankfill.model.fit import Fit, load

__all__ = ["Fit", "load"]
