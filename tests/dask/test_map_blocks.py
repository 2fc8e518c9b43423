import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import metalwgsl as mw
from examples.heat_dask import RATE, diffuse
from metalwgsl.dask import map_blocks
from metalwgsl.dask.workers import adapter_for
from tests.sources import DOUBLE, INCREMENT, shader

NEIGHBOURS = shader(
    "if i >= 2 && i + 2 < arrayLength(&x) { y[i] = x[i - 2] + x[i + 2]; }",
    "read x: array<i32>",
    "y: array<i32>",
)


@pytest.fixture(autouse=True)
def _on_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def numpy_diffusion(plate, steps):
    plate = plate.astype(np.float64)
    for _ in range(steps):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate[1:-1, 1:-1] += RATE * (around - 4 * plate[1:-1, 1:-1])
    return plate


def test_an_elementwise_kernel_keeps_shape_and_chunks(gpu):
    x = da.arange(70.0, chunks=16).reshape(7, 10).rechunk((3, 4))
    y = map_blocks(mw.Kernel(DOUBLE), x=x)
    assert (y.chunks, y.dtype) == (x.chunks, np.float32)
    assert_array_equal(y.compute(), 2 * x.compute())


def test_what_is_bound_to_a_module_counts_as_given(native):
    x = da.arange(10.0, chunks=4)
    assert_array_equal(map_blocks(mw.Module(DOUBLE).bind(x=x).main).compute(), 2 * np.arange(10))
    with pytest.raises(mw.BindingError, match="takes a Kernel first, not Module"):
        map_blocks(mw.Module(DOUBLE), x=x)


def test_a_kernel_that_works_in_place_leaves_its_input_alone(native):
    y = da.from_array(np.arange(10, dtype=np.uint32), chunks=4).persist()
    assert_array_equal(map_blocks(mw.Kernel(INCREMENT), y=y).compute(), np.arange(1, 11))
    assert_array_equal(y.compute(), np.arange(10))


def test_the_heat_example_matches_numpy_across_block_edges(native):
    plate = np.random.default_rng(0).random((21, 38), np.float32)
    result = diffuse(da.from_array(plate, chunks=(10, 17)), steps=4).compute()
    assert_allclose(result, numpy_diffusion(plate, 4), atol=1e-6)


@pytest.mark.parametrize(
    ("boundary", "mode"), [("periodic", "wrap"), ("reflect", "symmetric"), (0, "constant")]
)
def test_boundaries_and_blocks_thinner_than_the_halo(native, boundary, mode):
    x = np.arange(11) ** 2
    padded = np.pad(x, 2, mode)
    y = map_blocks(mw.Kernel(NEIGHBOURS), x=da.from_array(x, ((5, 1, 4, 1),)), depth=2, boundary=boundary)
    assert_array_equal(y.compute(), padded[:-4] + padded[4:])


@pytest.mark.parametrize(("depth", "boundary"), [(0, "none"), (2, "none"), (2, "nearest")])
def test_vectors_several_outputs_and_the_place_of_a_block(native, depth, boundary):
    kernel = mw.Kernel(
        shader(
            "flipped[i] = points[i].zyx * weights[i]; index[i] = depth + i32(i);",
            *("read points: array<vec3f>", "read weights: array<f32>", "uniform depth: i32"),
            *("flipped: array<vec3f>", "index: array<i32>"),
        )
    )
    points, weights = np.arange(30.0).reshape(10, 3), np.arange(10.0)
    results = map_blocks(
        kernel,
        {"depth": lambda block: block.start[0]},
        points=da.from_array(points, (4, 2)),
        weights=da.from_array(weights, 3),
        depth=depth,
        boundary=boundary,
    )
    assert_array_equal(results["flipped"].compute(), points[:, ::-1] * weights[:, None])
    assert_array_equal(results["index"].compute(), np.arange(10))


def test_two_kernels_on_one_array_do_not_share_tasks(native):
    x = da.ones(4, chunks=2)
    twice, thrice = (map_blocks(mw.Kernel(DOUBLE.replace("2 *", f"{n} *")), x=x) for n in (2, 3))
    assert (twice + thrice).compute().tolist() == [5] * 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "`x`.*missing"),
        ({"x": np.ones(4)}, "needs a Dask array"),
        ({"x": da.ones(4), "z": 1}, "no binding `z`"),
        ({"x": da.ones(4), "y": np.ones(4)}, "`y` is written"),
        ({"x": da.ones(4), "y": da.ones(5)}, r"`y` has \(5,\)"),
        ({"x": da.ones(4), "depth": 5}, "depth 5"),
        ({"x": da.ones(4), "depth": -1}, "negative"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(native, arguments, words):
    with pytest.raises(mw.GpuError, match=words):
        map_blocks(mw.Kernel(DOUBLE), **arguments)


def test_workers_take_turns_over_the_cards_and_not_over_their_other_apis():
    listed = [("Vulkan", "discrete"), ("Vulkan", "discrete"), ("OpenGL", None), ("Vulkan", "software")]
    adapters = [mw.Capabilities("", api, mw.Limits(), frozenset(), kind) for api, kind in listed]
    assert [adapter_for(rank, adapters) for rank in range(4)] == [0, 1, 0, 1]
