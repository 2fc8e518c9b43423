"""Estimate pi, and price a call option."""

import numpy as np

np.random.seed(1)
x, y = np.random.uniform(-1, 1, (2, 40_000))
assert abs(4 * np.mean(x**2 + y**2 <= 1) - np.pi) < 0.04

steps = 0.03 / 8 + 0.2 * np.sqrt(1 / 8) * np.random.standard_normal((20_000, 8))
paths = 100 * np.exp(np.cumsum(steps, axis=1))
payoffs = np.exp(-0.05) * np.maximum(paths[:, -1] - 100, 0)
error = payoffs.std(ddof=1) / np.sqrt(len(payoffs))
assert abs(payoffs.mean() - 10.4506) < 4 * error  # Black and Scholes's price
low, high = np.percentile(paths[:, -1], [5, 95])
assert f"{low:.0f} {high / 10:.0f}" in ("73 14", "74 14", "75 14")
