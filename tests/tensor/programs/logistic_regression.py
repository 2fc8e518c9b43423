"""Fit a classifier by gradient descent."""

import numpy as np

rng = np.random.default_rng(2)
features = rng.normal(3, 2, size=(500, 3))
features = (features - features.mean(axis=0)) / features.std(axis=0)
design = np.hstack([np.ones((500, 1)), features])
labels = (design @ np.array([0.5, 2, -3, 0]) > 0).astype(int)
weights = np.zeros(4)
for _ in range(60):
    chances = 1 / (1 + np.exp(-design.dot(weights)))
    weights -= design.T @ (chances - labels) / labels.size
chances = np.clip(chances, 1e-6, 1 - 1e-6)
assert -np.mean(labels * np.log(chances) + (1 - labels) * np.log(1 - chances)) < 0.25
assert np.mean((chances > 0.5) == labels) > 0.96
