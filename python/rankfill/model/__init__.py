"""The fitted result, and its validation on held-out entries."""

from rankfill.model.fit import Fit

__all__ = ["Fit"]
