"""Find the principal axis of a cloud, and each point's neighbours."""

import numpy as np

rng = np.random.default_rng(4)
angle = np.radians(30)
turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
cloud = rng.normal(size=(300, 2)) * [3, 0.3] @ turn
values, vectors = np.linalg.eigh(np.cov(cloud, rowvar=False))
assert abs(vectors[:, np.argsort(values)[::-1]][:, 0] @ turn[0]) > 0.999

squares = ((cloud[:, None] - cloud[None, :]) ** 2).sum(-1)
nearest = np.argsort(squares, axis=1)[:, :4]
assert np.all(nearest[:, 0] == np.arange(300))
assert np.take_along_axis(squares, nearest, axis=1).mean() < 0.2
