"""A star cluster under its own gravity: structs, buffers that stay on the device, and replay.

python examples/nbody.py [BODIES] [STEPS]
"""

import sys
from pathlib import Path

import numpy as np

import metalwgsl as mw

PARAMS = {"dt": 0.002, "softening": 0.1}
CHECKED_BODIES = 64

advance = mw.load(Path(__file__).with_suffix(".wgsl"))


def cluster(count):
    """Plain NumPy records. The kernel's struct has another order and padding, and that is fine."""
    random = np.random.default_rng(1)
    bodies = np.zeros(count, [("mass", "f4"), ("position", "f4", 3), ("velocity", "f4", 3)])
    bodies["mass"] = random.uniform(0.5, 1.5, count) / count
    bodies["position"] = random.normal(size=(count, 3))
    bodies["velocity"] = np.cross([0, 0, 0.3], bodies["position"])
    return bodies


def simulate(bodies, steps):
    """The bodies after `steps` steps, and the seconds that those took."""
    front, back = advance.buffer("bodies", bodies), advance.buffer("moved", bodies)
    with mw.capture() as two_steps:
        advance(bodies=front, moved=back, params=PARAMS)
        advance(bodies=back, moved=front, params=PARAMS)
    with mw.timer() as timer:
        two_steps.replay(steps // 2)
        if steps % 2:
            advance(bodies=front, moved=back, params=PARAMS)
    return np.asarray(back if steps % 2 else front), timer.seconds


def check_one_step(bodies):
    """Compare some bodies' change of velocity with NumPy's, in float64."""
    sample = slice(None, None, max(len(bodies) // CHECKED_BODIES, 1))
    offsets = bodies["position"].astype(float) - bodies["position"][sample, None]
    pulls = bodies["mass"] / ((offsets**2).sum(axis=-1) + PARAMS["softening"] ** 2) ** 1.5
    expected = (offsets * pulls[..., None]).sum(axis=1) * PARAMS["dt"]
    change = simulate(bodies, 1)[0]["velocity"][sample] - bodies["velocity"][sample]
    np.testing.assert_allclose(change, expected, rtol=1e-3, atol=1e-6)


def main(count=None, steps=100):
    capabilities = mw.init().capabilities
    count = count or (512 if capabilities.device_type == "software" else 65536)
    bodies = cluster(count)
    check_one_step(bodies)
    after, seconds = simulate(bodies, steps)
    # Every pull has an equal and opposite one, so the cluster keeps its momentum.
    drift = np.abs(bodies["mass"] @ (after["velocity"] - bodies["velocity"]).astype(float)).max()
    np.testing.assert_array_less(drift, 1e-4)
    print(f"{count:,} bodies, {steps} steps in {seconds:.3f} s on {capabilities.adapter}")
    print(f"{count * count * steps / seconds / 1e9:,.2f} billion interactions a second")
    print(f"A step matches NumPy, and the momentum drifted by {drift:.1e}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
