"""Find the principal components of 50 variables from 60 samples, helped by many samples of 30 of them."""

import numpy as np

import rankfill as rf

rng = np.random.default_rng(0)
factors = rng.normal(size=(4, 50))
factors[:3, 30:] = factors[3, :30] = 0  # the last one is new
source = rng.normal(size=(5000, 3)) @ factors[:3, :30] + rng.normal(size=(5000, 30))
target = rng.normal(size=(60, 4)) @ factors + rng.normal(size=(60, 50))

truth = factors.T @ factors + np.eye(50)
with_source = rf.transfer_pca(target, source)
print(with_source, f"with {with_source.extra_rank} new direction")
for name, estimate in (
    ("sample covariance", np.cov(target.T)),
    ("without the source", rf.transfer_pca(target).covariance()),
    ("with the source", with_source.covariance()),
):
    print(f"{name}: error {np.linalg.norm(estimate - truth):.1f}")
