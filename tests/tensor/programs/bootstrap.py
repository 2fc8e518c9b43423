"""Resample to find how sure a mean is."""

import numpy as np

rng = np.random.default_rng(6)
sample = rng.normal(10, 2, 100)
means = rng.choice(sample, size=(500, sample.size)).mean(axis=1)
low, high = np.quantile(means, [0.025, 0.975])
assert low < sample.mean() < high
assert np.isclose(np.std(means), np.sqrt(sample.var() / 100), rtol=0.15)
grades = np.select([sample < 8, sample < 12], [0, 1], default=2)
assert np.array_equal(grades, np.digitize(sample, [8, 12]))
