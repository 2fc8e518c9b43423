"""Solve a Poisson equation on a line."""

import numpy as np

n = 24
matrix = 2 * np.eye(n) - np.diag(np.ones(n - 1), 1) - np.diag(np.ones(n - 1), -1)
b = np.sin(np.linspace(0, 1.5 * np.pi, n))
x = np.zeros_like(b)
residual = b - matrix.dot(x)
direction = residual.copy()
while np.sqrt(old := np.dot(residual, residual)) > 1e-4:
    pushed = matrix @ direction
    alpha = old / (direction @ pushed)
    x += alpha * direction
    residual -= alpha * pushed
    direction = residual + np.dot(residual, residual) / old * direction
assert np.allclose(x, np.linalg.solve(matrix, b), atol=1e-2)
