"""Hide 30% of a real table, complete it, and compare with filling in column means.

The table is the Wisconsin breast cancer data (Wolberg, Street and Mangasarian), as scikit-learn
ships it: 569 tumours, with 30 measurements in very different units.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer

import rankfill as rf

truth = load_breast_cancer().data
hidden = np.random.default_rng(0).random(truth.shape) < 0.3
table = np.where(hidden, np.nan, truth)

fit = rf.complete(table)
print(fit)
for name, filled in (("rankfill", fit.fill()), ("column means", np.nanmean(table, axis=0))):
    errors = ((filled - truth) / truth.std(axis=0))[hidden]
    print(f"held-out RMSE of {name}: {np.sqrt(np.mean(errors**2)):.3f} standard deviations")
