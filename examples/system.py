"""Identify a system from a noisy record with gaps, and reduce the model."""

import numpy as np
from scipy import signal

import rankfill as rf

rng = np.random.default_rng(0)
poles = [0.8 + 0.4j, 0.8 - 0.4j, -0.5]
u = rng.normal(size=1000)
y = signal.lfilter([0, 1, 0.6], np.poly(poles), u) + 0.05 * rng.normal(size=1000)
y[rng.random(1000) < 0.3] = np.nan

model = rf.identify_system(u, y)
print(model, "with poles", np.sort(model.poles).round(2))
print("step response:", signal.dstep(model.to_scipy(), n=5)[1][0].ravel().round(2))

small = rf.reduce_model(model, order=2)
print(f"at order 2, no gain changes by more than {small.error_bound:.2f}")
