"""Runs the six passes of particles.wgsl as one captured step, and checks them against all pairs in NumPy."""

from pathlib import Path

import numpy as np

import metalwgsl as mw
from metalwgsl.testing import sanitize

COUNT, STEPS, DT = 500, 10, 0.002
BUCKETS, RADIUS, STIFFNESS = 1024, 0.05, 50.0

module = mw.Module(Path(__file__).with_suffix(".wgsl"), overrides={"RADIUS": RADIUS, "STIFFNESS": STIFFNESS})
position = np.random.default_rng(0).random((COUNT, 2))
velocity = np.zeros_like(position)
particles, work = (
    module.buffer("particles", {"position": position, "velocity": velocity}),
    module.buffer("work"),
)
step = module.bind(
    particles=particles,
    work=work,
    sorted=module.buffer("sorted", COUNT),
    buckets=module.buffer("buckets"),
    dt=DT,
)

with mw.capture() as graph:
    step.clear(BUCKETS)
    step.count(COUNT)
    step.reserve(BUCKETS)
    step.scatter(COUNT)
    step.push(mw.Indirect(work))
    step.advance(COUNT)

assert sanitize(graph) == []
graph.replay(STEPS)

for _ in range(STEPS):
    away = position[:, None] - position
    closeness = np.maximum(1 - np.linalg.norm(away, axis=-1, keepdims=True) / RADIUS, 0)
    velocity += (away * closeness).sum(axis=1) * STIFFNESS / RADIUS * DT
    position += velocity * DT

np.testing.assert_allclose(np.asarray(particles)["position"], position, atol=1e-5)
print(
    f"{COUNT} particles in {np.asarray(work)['occupied_count']} buckets agree with NumPy after {STEPS} steps."
)
