"""Train a small network on shuffled batches."""

import numpy as np

rng = np.random.default_rng(3)
inputs = rng.uniform(-1, 1, (256, 2))
classes = (inputs[:, 0] * inputs[:, 1] > 0).astype(np.int32)
first, second = rng.standard_normal((2, 16)), 0.1 * rng.standard_normal((16, 2))
for _ in range(8):
    for batch in np.array_split(rng.permutation(256), 4):
        hidden = np.maximum(0, inputs[batch] @ first)
        errors = np.exp((scores := hidden @ second) - scores.max(axis=1, keepdims=True))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(len(batch)), classes[batch]] -= 1
        back = errors @ second.T
        back[hidden <= 0] = 0
        second -= hidden.T @ errors / 64
        first -= inputs[batch].T @ back / 64
assert (np.argmax(np.maximum(0, inputs @ first) @ second, axis=1) == classes).mean() > 0.9
