"""Each example script against NumPy in float64."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.examples.references import diffused, normalised, orbited
from tests.sources import ROOT

pytestmark = pytest.mark.any_driver

EXAMPLES = ROOT / "examples"


def run(name, **options):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), **options)


def test_saxpy(gpu):
    script = run("saxpy")
    assert_array_equal(script["y"], 2 * np.arange(8) + 1)
    assert_array_equal(script["total"].numpy(), sum(range(101)) * np.arange(8))


@pytest.mark.parametrize("steps", [4, 5])
def test_nbody_replays_every_step(driver, steps):
    script = run("nbody")
    bodies = script["cluster"](130)
    after, _ = script["simulate"](bodies, steps)
    position, velocity = orbited(
        bodies["position"], bodies["velocity"], bodies["mass"], steps, **script["PARAMS"]
    )
    assert_allclose(after["position"], position, atol=2e-6)
    assert_allclose(after["velocity"], velocity, atol=2e-6)


def test_nbody_as_a_program(native, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["nbody.py", "200", "6"])
    run("nbody", run_name="__main__")
    assert capsys.readouterr().out.startswith("200 bodies, 6 steps")


def test_network(gpu):
    script = run("network")
    first, bias, gain, second = (each.numpy().astype(float) for each in script["weights"].values())
    hidden = script["images"].numpy() @ first + bias
    scores = np.exp(normalised(hidden / (1 + np.exp(-hidden)), gain) @ second)
    assert_allclose(script["probabilities"], scores / scores.sum(1, keepdims=True), rtol=1e-4)


def test_language_model_continues_the_days_of_the_week():
    model = run("language_model")["Model"]("distilbert/distilgpt2")
    assert model.generate("Monday, Tuesday, Wednesday,", 3) == "Monday, Tuesday, Wednesday, Thursday, Friday"


def test_heat_on_a_dask_cluster():
    result = subprocess.run([sys.executable, EXAMPLES / "heat_dask.py"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    # Heat moves one cell a step, so the rest of the plate stays cold.
    end = diffused(np.pad(np.full((24, 24), 100), 9), steps=8)
    assert result.stdout.splitlines() == [
        "Total heat: 57600 before, 57600 after.",
        f"Cells over 1 degree: 576 before, {(end > 1).sum()} after.",
    ]


@pytest.mark.filterwarnings("ignore:.*silently ends an invocation's loops")
def test_particles_agree_with_all_pairs(native):
    script = run("particles")
    found = np.asarray(script["particles"])
    assert_allclose(found["velocity"], script["velocity"], atol=1e-3)
    assert np.abs(found["velocity"]).max() > 0.1
