"""Locate sensors from noisy distances to their neighbours. Writes sensors.png."""

import numpy as np
from scipy.spatial import KDTree

import rankfill as rf

rng = np.random.default_rng(0)
truth = rng.uniform(0, 100, (150, 2))  # metres
first, second = KDTree(truth).query_pairs(22, output_type="ndarray").T
measured = np.linalg.norm(truth[first] - truth[second], axis=1) * rng.normal(1, 0.05, len(first))

found = rf.localize((first, second, measured), anchors={node: truth[node] for node in range(5)})
print(found)
print(f"median error: {np.median(np.linalg.norm(found.positions - truth, axis=1)):.2f} m")
rf.plot.sensor_map(found, truth=truth).figure.savefig("sensors.png")
