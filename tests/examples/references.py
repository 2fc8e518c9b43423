"""What the examples compute, in NumPy's float64."""

import numpy as np


def diffused(plate, steps, rate=0.2):
    plate = plate.astype(float)
    for _ in range(steps):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate[1:-1, 1:-1] += rate * (around - 4 * plate[1:-1, 1:-1])
    return plate


def normalised(rows, gain):
    return (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5) * gain


def orbited(position, velocity, mass, steps, dt, softening):
    position, velocity = position.astype(float), velocity.astype(float)
    for _ in range(steps):
        offsets = position[None] - position[:, None]
        cubes = (np.linalg.norm(offsets, axis=-1) ** 2 + softening**2) ** 1.5
        velocity += dt * np.einsum("ijk,ij->ik", offsets, mass / cubes)
        position += dt * velocity
    return position, velocity
