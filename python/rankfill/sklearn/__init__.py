"""Estimators for scikit-learn. They need the extra ``rankfill[sklearn]``."""

from rankfill.sklearn.imputer import LowRankImputer
from rankfill.sklearn.lda import LDA
from rankfill.sklearn.pca import PCA
from rankfill.sklearn.robust_pca import RobustPCA
from rankfill.sklearn.truncated_svd import TruncatedSVD

LinearDiscriminantAnalysis = LDA

__all__ = [
    "LDA",
    "PCA",
    "LinearDiscriminantAnalysis",
    "LowRankImputer",
    "RobustPCA",
    "TruncatedSVD",
]
