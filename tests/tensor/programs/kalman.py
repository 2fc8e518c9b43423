"""Track a steady motion through noise."""

import numpy as np

rng = np.random.default_rng(5)
move, look = np.array([[1.0, 1], [0, 1]]), np.array([[1.0, 0]])
state, doubt, track = np.zeros((2, 1)), np.identity(2) * 100, []
for seen in 2 * np.arange(25) + rng.normal(0, 0.5, 25):
    state, doubt = move @ state, move @ doubt @ move.T
    gain = doubt @ look.T @ np.linalg.inv(look @ doubt @ look.T + 0.25)
    state, doubt = state + gain @ (seen - look @ state), (np.eye(2) - gain @ look) @ doubt
    track.append(state.flatten())
assert np.vstack(track)[-1].round().tolist() == [48, 2]
assert np.trace(doubt) < 0.05
