"""Relax a plate with one hot side."""

import numpy as np

plate = np.zeros((13, 13))
plate[0, :] = 100
for _ in range(150):
    plate[1:-1, 1:-1] = 0.25 * (plate[2:, 1:-1] + plate[:-2, 1:-1] + plate[1:-1, 2:] + plate[1:-1, :-2])
assert abs(plate[6, 6] - 25) < 0.5  # A quarter, by symmetry.
down, across = np.gradient(plate)
assert np.allclose(across, -np.fliplr(across), atol=1e-3)
assert np.isclose(np.trapezoid(down[:, 6]), -100, atol=1e-2)
