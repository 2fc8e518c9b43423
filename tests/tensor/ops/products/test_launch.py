"""The kernels under plans that the software adapters would not choose, and at the limits of an adapter."""

import dataclasses
from contextlib import contextmanager

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from metalwgsl.tensor.ops.products import plans
from metalwgsl.tensor.ops.products.kernels import DISCRETE_TILES, PORTABLE_TILES, plan_tiled
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.ops.products.operands import assert_same, check_product, whole_numbers
from tests.tensor.planning import forget_plans
from tests.tensor.sanitized import sanitized

TILES = sorted({*DISCRETE_TILES, *PORTABLE_TILES})


@contextmanager
def always(tile, parts=1):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plans, "plan_matmul", lambda problem, _: plan_tiled(problem, tile, parts))
        forget_plans()
        yield
    forget_plans()


def small_interpreter(**limits):
    gpu = InterpreterBackend(sanitize=True)
    gpu.capabilities = dataclasses.replace(gpu.capabilities, limits=mw.Limits(**limits))
    return gpu


@pytest.mark.parametrize("tile", TILES, ids=lambda tile: f"{tile.rows}x{tile.columns}x{tile.step}")
def test_every_tile_is_right_and_clean(tile):
    rows, depth, columns = tile.rows + 4, tile.step + 4, tile.columns + 4
    with sanitized(), always(tile):
        check_product((rows, depth), (depth, columns))
        check_product((rows - 1, depth - 1), (depth - 1, 9), "TT")


def test_the_largest_tile_is_right_on_a_driver(native):
    with always(DISCRETE_TILES[0]):
        check_product((132, 28), (28, 260))


@pytest.mark.parametrize("orders", ["CC", "CT", "TC", "TT"])
@pytest.mark.parametrize("depth", [76, 78], ids=["loads of 4", "loads of 2"])
def test_every_kind_of_load_is_right_and_clean_in_parts(orders, depth):
    with sanitized(), always(PORTABLE_TILES[0], parts=3):
        check_product((2, 36, depth), (2, depth, 20), orders)


def test_tiles_are_found_in_a_last_band_that_is_short():
    with sanitized():
        check_product((11 * 32, 4), (4, 3 * 32))


@pytest.mark.parametrize(
    ("left", "right", "orders"),
    [
        ((9, 1100), (1100, 1), "CC"),
        ((12, 2102), (2102, 1), "TC"),
        ((1, 9001), (9001, 7), "CC"),
        ((6, 202), (202, 22), "CT"),
        ((3, 1, 5, 3), (7, 3, 2), "CC"),
    ],
)
def test_the_direct_kernel_is_right_and_clean(left, right, orders):
    with sanitized():
        check_product(left, right, orders)


def test_both_kernels_are_right_on_metal():
    with mw.use(shared_stand_in()):
        check_product((36, 20), (20, 33))
        check_product((9, 200), (200,))
        check_product((20, 12), (12, 20), dtype=np.float16)


def test_the_default_limits_are_enough():
    with mw.use(small_interpreter()) as gpu:
        check_product((4, 4096), (4096, 4), dtype=np.float64)
        check_product((40, 20), (20, 40), dtype=np.float64)
    assert gpu.take_findings() == []


@pytest.fixture(scope="module")
def tiny_bindings():
    return small_interpreter(max_storage_binding_size=4096)


@pytest.mark.parametrize(
    ("left", "right", "orders", "dtype"),
    [
        ((300, 4), (4, 1), "CC", np.float32),
        ((4, 600), (600, 4), "TC", np.float16),
        ((1, 2), (2, 1200), "CC", np.float32),
        ((40, 2), (2, 40), "CC", np.float32),
        ((3, 20, 20), (3, 20, 20), "CC", np.float32),
    ],
    ids=["rows", "depth", "columns", "result", "batch"],
)
def test_what_is_larger_than_a_binding_is_multiplied_in_halves(tiny_bindings, left, right, orders, dtype):
    with mw.use(tiny_bindings):
        check_product(left, right, orders, dtype)
    assert tiny_bindings.take_findings() == []


def test_a_matrix_larger_than_a_real_binding_is_right(native):
    columns = 4096
    rows = min(native.capabilities.limits.max_storage_binding_size, 1 << 27) // (4 * columns) + 3
    row, scales = whole_numbers((columns,)), whole_numbers((rows, 1))
    assert_same(mw.matmul(scales * row, row), scales[:, 0] * (row @ row))


def test_a_depth_beyond_the_loop_cap_of_mesa_22_is_right(driver):
    depth = 560_000
    left, right = whole_numbers((depth,)), whole_numbers((depth,), seed=1)
    x1, x2 = (
        mw.asarray(left)._restrided((20, depth), (0, 1)),
        mw.asarray(right)._restrided((depth, 20), (1, 0)),
    )
    assert_same(x1 @ x2, np.full((20, 20), left @ right))
