"""Each example kernel, run from the command line, against NumPy in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from tests.cli.invoking import outputs
from tests.examples.references import diffused, normalised, orbited
from tests.sources import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def run(gpu, tmp_path, monkeypatch):
    """Arrays among the inputs go through .npy files."""
    monkeypatch.chdir(tmp_path)

    def run(example, *flags, **inputs):
        for name, array in inputs.items():
            np.save(name, array)
        return outputs(EXAMPLES / f"{example}.wgsl", *flags, *(f"--in={name}={name}.npy" for name in inputs))

    return run


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    "example", ["add_one", "heat", "histogram", "layer_norm", "nbody", "row_sums", "saxpy"]
)
def test_it_runs_with_no_flags(native, example):
    assert outputs(EXAMPLES / f"{example}.wgsl")


def test_add_one(run):
    assert run("add_one", input=noise(300)) == {"output": (noise(300) + 1).tolist()}


def test_saxpy(run):
    x, y = noise(2, 300)
    assert_allclose(run("saxpy", "--in=params.a=-1.5", x=x, y=y)["y"], -1.5 * x + y, atol=1e-6)


@pytest.mark.parametrize("bins", [16, 512])
def test_histogram(run, bins):
    values = np.append(np.round(noise(3000) * 1024) / 1024, [-2, 2, 5])  # exact, so no bin is in doubt
    found = run("histogram", "--in=bounds=-2,2", f"-DBINS={bins}", values=values)
    assert found["counts"] == np.histogram(values, bins, (-2, 2))[0].tolist()


def test_layer_norm(run):
    rows, gain = noise(3, 100), noise(100)
    found = run("layer_norm", "--workgroups=3", rows=rows, gain=gain)
    assert_allclose(found["rows"], normalised(rows.astype(float), gain).ravel(), atol=1e-5)


def test_row_sums(run):
    matrix = noise(6, 150)
    found = run("row_sums", "-DUNROLL=2", "--in=sums=zeros:6", matrix=matrix)
    assert_allclose(found["sums"], matrix.sum(1, float), atol=1e-5)


def test_heat(run):
    found = run("heat", "--threads=before.width,before.height", "--steps=3", before=noise(7, 20))
    assert_allclose(found["after"], diffused(noise(7, 20), 3).ravel(), atol=1e-6)


def test_life(run):
    board = (noise(9, 20) > 0).astype(np.uint32)
    found = run("life", "--threads=20,9", "--steps=3", cells=board)
    for _ in range(3):
        around = sum(np.roll(board, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)) - board
        board = np.uint32((around == 3) | ((around == 2) & (board == 1)))
    assert found["next"] == board.ravel().tolist()


def test_nbody(run):
    table = noise(130, 7)
    table[:, 3] = abs(table[:, 3]) / 100
    moved = run("nbody", "--steps=2", bodies=table)["moved"]
    expected = orbited(table[:, :3], table[:, 4:], table[:, 3], steps=2, dt=0.01, softening=0.1)
    for field, values in zip(("position", "velocity"), expected, strict=True):
        assert_allclose([body[field] for body in moved], values, atol=2e-6)


def test_blur(run):
    pixels = np.random.default_rng(0).integers(0, 256, (11, 19, 4), np.uint8)
    Image.fromarray(pixels).save("photo.png")
    run("blur", "--in=image=photo.png", "--out=blurred=soft.png", "--set=SIGMA=1")
    weights = np.exp(-(np.arange(-3, 4) ** 2) / 2)
    weights /= weights.sum()
    padded = np.pad(pixels, ((3, 3), (3, 3), (0, 0)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (7, 7), (0, 1))
    assert_allclose(Image.open("soft.png"), windows @ weights @ weights, atol=0.51)


def test_mandelbrot(run):
    run(
        "mandelbrot",
        "--threads=60,40",
        "--in=view.centre=-0.7,0.3",
        "--set=MAX_ITERATIONS=12",
        "--out=pixels=m.png",
    )
    y, x = (np.mgrid[:40, :60] + 0.5 - [[[20]], [[30]]]) * 3.6 / 60
    c = (x - 0.7) + (0.3 - y) * 1j
    z, expected, inside = np.zeros_like(c), np.zeros((40, 60, 3)), np.ones(c.shape, bool)
    for iteration in range(12):
        z[inside] = z[inside] ** 2 + c[inside]
        escaped = inside & (abs(z) > 16)
        smooth = iteration + 4 - np.log2(np.log2(abs(z[escaped]) ** 2))
        expected[escaped] = 0.5 + 0.5 * np.cos(np.sqrt(smooth.clip(0))[:, None] + [2, 2.6, 3.2])
        inside &= ~escaped
    assert 0.1 < inside.mean() < 0.5
    assert_allclose(Image.open("m.png").convert("RGB"), expected * 255, atol=1)


def test_swirl(run):
    # A bilinear filter gives a ramp back exactly, so each pixel shows where it was taken from.
    y, x = np.mgrid[:32, :32] + 0.5
    result = run("swirl", src=np.dstack([x, y]).astype(np.float16) / 32)["dst"]
    point = (x - 16) + (y - 16) * 1j
    distance = (abs(point) / 16).clip(0, 1)
    taken = point * np.exp(2j * np.pi * 0.6 * (1 - distance**2 * (3 - 2 * distance)) ** 2) + 16 + 16j
    assert_allclose(
        np.reshape(result, (32, 32, 4))[..., :2], np.dstack([taken.real, taken.imag]) / 32, atol=0.004
    )


def test_reaction(run):
    start = (abs(noise(6, 7, 4)) % 0.5).astype(np.float32)
    food, eater = 1 - start[..., 0].astype(float), start[..., 1].astype(float)

    def spread(field):
        weights = np.array([[0.05, 0.2, 0.05], [0.2, -1, 0.2], [0.05, 0.2, 0.05]])
        return sum(
            weight * np.roll(field, (y - 1, x - 1), (0, 1)) for (y, x), weight in np.ndenumerate(weights)
        )

    for _ in range(3):
        eaten = food * eater**2
        food = food + spread(food) + 0.0545 * (1 - food) - eaten
        eater = eater + spread(eater) / 2 + eaten - 0.1165 * eater
    result = np.reshape(run("reaction", "--steps=3", "--out=after", before=start)["after"], (6, 7, 4))
    assert_allclose(result[..., :2], np.dstack([1 - food, eater]), atol=1e-6)
