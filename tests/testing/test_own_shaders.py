"""The harness on the kernels that ship: the examples, and built-in shaders."""

import runpy

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.testing import numbers
from tests.sources import ROOT
from tests.testing.quick_check import check


def example(name, **options):
    return mw.load(ROOT / "examples" / f"{name}.wgsl", **options)


def test_the_racy_example_looks_right_and_is_caught(capsys):
    runpy.run_path(str(ROOT / "examples" / "racy_scan.py"), run_name="__main__")
    output = capsys.readouterr().out
    assert "[ 1.  3.  6. 10.]" in output
    assert "racy_scan.wgsl:27: race" in output
    assert "n = 2" in output
    assert output.endswith("it passes.\n")


def test_saxpy():
    check(example("saxpy"), lambda x, y, params: {"y": params["a"] * x + y})


def test_heat():
    def diffuse(before, plate):
        after, inner = before.copy(), before[1:-1, 1:-1]
        around = before[:-2, 1:-1] + before[2:, 1:-1] + before[1:-1, :-2] + before[1:-1, 2:]
        after[1:-1, 1:-1] += plate["rate"] * (around - 4 * inner)
        return after

    inputs = {"before": "h, w", "after": "h, w", "plate.width": "w", "plate.height": "h"}
    check(example("heat"), diffuse, inputs=inputs, grid="w, h")


def test_histogram():
    check(
        example("histogram"),
        lambda values: np.histogram(values, 16, (-2, 2))[0],
        inputs={"bounds": (-2, 2)},
        exact=True,
    )


def test_layer_norm():
    def normalised(rows, gain):
        centred = rows - rows.mean(axis=1, keepdims=True, dtype=np.float64)
        return centred / np.sqrt((centred**2).mean(axis=1, keepdims=True) + 1e-5) * gain

    inputs = {"rows": "count, width", "gain": "width"}
    check(example("layer_norm"), normalised, inputs=inputs, grid=lambda count: mw.Workgroups(count))


@pytest.mark.parametrize("unroll", [1, 4])
def test_row_sums(unroll):
    check(
        example("row_sums", defines={"UNROLL": unroll}),
        lambda matrix: matrix.sum(axis=1),
        inputs={"matrix": "rows, columns", "sums": "rows"},
        sizes={"columns": range(1, 300)},
        grid="32 * rows",
        exact=True,
    )


def test_nbody():
    def advance(bodies, params):
        position = bodies["position"].astype(np.float64)
        offsets = position[None] - position[:, None]
        pull = bodies["mass"] * ((offsets**2).sum(axis=2) + params["softening"] ** 2) ** -1.5
        velocity = bodies["velocity"] + (offsets * pull[..., None]).sum(axis=1) * params["dt"]
        moved = {"position": position + velocity * params["dt"], "velocity": velocity, "mass": bodies["mass"]}
        return {"moved": moved}

    inputs = {"params.softening": numbers(low=0.1, high=1), "params.dt": numbers(low=0, high=0.1)}
    check(example("nbody"), advance, inputs=inputs, sizes={"n": range(1, 258)}, max_examples=12)


def test_clear_words():
    check(
        builtin_kernel(mw.init(), "clear_words.wgsl"),
        lambda words, params: np.where(np.arange(len(words)) < params, 0, words),
        inputs={"params": numbers(low=0, high="n")},
    )


def test_the_bandwidth_copy():
    check(builtin_kernel(mw.init(), "bandwidth.wgsl", "copy", WORKGROUP_SIZE=128), lambda source: source)


@pytest.mark.parametrize("indices", [0, 1])
def test_sorting_tiny_rows_of_any_floats(indices):
    def in_order(keys):
        order = np.argsort(keys.view(np.float32), axis=1, kind="stable")
        return order if indices else np.take_along_axis(keys, order, axis=1)

    check(
        builtin_kernel(mw.init(), "sort/tiny_rows.wgsl", FLOAT=1, WRITES_INDICES=indices),
        in_order,
        inputs={
            "keys": "rows, length",
            "result": "rows, length",
            "params": "rows * length, length, 256 // length * length, 0, 0, 0",
        },
        sizes={"length": range(1, 33)},
        grid="ceil(rows / (256 // length)) * 256",
    )


def test_random_numbers_are_the_same_on_every_backend_with_either_multiplication():
    def kernel(wide):
        return builtin_kernel(
            mw.init(), "random/draw.wgsl", "draw", KIND="uniform32", COUNTERS=2, HAS_U64=wide
        )

    def narrow(params, result):
        kernel(0)(len(result), params=params, result=result)
        return {"result": result}

    options = {"inputs": {"params.count": "n"}, "grid": "ceil(n / 512) * 256", "max_examples": 12}
    check(kernel(1), narrow, backends=["wgpu", "interpreter"], **options)
