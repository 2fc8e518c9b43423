"""Rank the nodes of a graph that is a list of edges."""

import numpy as np

sources, targets = np.array([(0, 1), (0, 2), (1, 2), (2, 0), (3, 2), (4, 2), (4, 3)]).T
nodes, degrees = np.unique(sources, return_counts=True)
ranks = np.full(len(nodes), 1 / len(nodes))
for _ in range(30):
    gathered = np.zeros_like(ranks)
    np.add.at(gathered, targets, (ranks / degrees)[sources])
    ranks = 0.15 / len(nodes) + 0.85 * gathered
assert np.isclose(ranks.sum(), 1)
assert np.argsort(-ranks).tolist() == [2, 0, 1, 3, 4]
