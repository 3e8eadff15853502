"""Fill a table's holes inside a scikit-learn pipeline."""

import numpy as np
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from rankfill.sklearn import LDA, LowRankImputer

table, cultivar = load_wine(return_X_y=True, as_frame=True)
table = table.mask(np.random.default_rng(0).random(table.shape) < 0.4)
for imputer in (SimpleImputer(), LowRankImputer()):
    accuracy = cross_val_score(make_pipeline(imputer, LDA()), table, cultivar).mean()
    print(f"{type(imputer).__name__}: accuracy {accuracy:.1%}")
