"""Two planets keep their energy under leapfrog steps."""

import numpy as np

masses = np.array([1, 1e-3, 2e-3])
places = np.array([[0, 0, 0], [1, 0, 0], [0, 2, 0]], dtype=float)
speeds = np.cross(np.array([0, 0, 1.0]), places) * np.array([0, 1, 2**-1.5])[:, None]


def gaps_and_inverses():
    gaps = places[None] - places[:, None]
    distances = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps))
    np.fill_diagonal(distances, np.inf)
    return gaps, 1 / distances


def energy():
    pairs = np.triu(np.outer(masses, masses) * gaps_and_inverses()[1], 1)
    return 0.5 * np.sum(masses * np.square(speeds).sum(1)) - pairs.sum()


before = energy()
for _ in range(20):
    places += 0.025 * speeds
    gaps, inverses = gaps_and_inverses()
    speeds += 0.05 * np.einsum("ijk,ij,j->ik", gaps, inverses**3, masses)
    places += 0.025 * speeds
assert np.isclose(energy(), before, rtol=1e-3)
assert abs(np.arctan2(places[1, 1], places[1, 0]) - 1) < 0.01
