"""Estimators for scikit-learn. They need the extra ``rankfill[sklearn]``."""

from rankfill.sklearn.imputer import LowRankImputer

__all__ = ["LowRankImputer"]
