"""Lloyd's algorithm on three blobs."""

import numpy as np

rng = np.random.default_rng(0)
truth = np.array([[0.0, 0.0], [6.0, 1.0], [2.0, 7.0]])
points = np.concatenate([centre + rng.normal(size=(200, 2)) for centre in truth])
centres = points[[0, 200, 400]]
for _ in range(20):
    distances = np.linalg.norm(points[:, np.newaxis] - centres, axis=2)
    labels = distances.argmin(axis=1)
    moved = np.array([points[labels == k].mean(axis=0) for k in range(3)])
    if np.allclose(moved, centres):
        break
    centres = moved
assert np.abs(centres - truth).max() < 0.3
assert np.bincount(labels).min() > 190
