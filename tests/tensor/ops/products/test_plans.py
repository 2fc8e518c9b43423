import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metalwgsl as mw
from metalwgsl.tensor.ops.products.kernels import DISCRETE_CORES, DISCRETE_TILES, MAX_PASSES, plan_matmul
from metalwgsl.tensor.ops.products.problem import Loads, describe

H100_LIMITS = mw.Limits((1024, 1024, 64), 1024, 48 << 10, max_storage_binding_size=(1 << 31) - 4)


def adapter(limits=H100_LIMITS, device_type="discrete"):
    return mw.Capabilities("test", "Vulkan", limits, frozenset(), device_type)


def dense(rows, depth, columns, batch=1, starts=(0, 0), sum_bytes=4):
    strides = (rows * depth, depth, 1), (depth * columns, columns, 1)
    return describe((batch, rows, depth, columns), strides, starts, sum_bytes)


def test_a_large_product_takes_the_largest_tile_and_vector_loads():
    plan = plan_matmul(dense(8192, 8192, 8192), adapter())
    assert (plan.defines["TILE0"], plan.defines["TILE1"], plan.parts) == (*DISCRETE_TILES[0][:2], 1)
    assert plan.loads[1] == Loads(4, along_depth=False)


@pytest.mark.parametrize("sides", [(1024, 1024, 1024), (64, 1 << 20, 64), (1, 1 << 26, 1), (1, 16384, 16384)])
def test_few_results_still_keep_most_cores_busy(sides):
    assert plan_matmul(dense(*sides), adapter()).workgroups > 0.9 * DISCRETE_CORES


@pytest.mark.parametrize("sides", [(16384, 16384, 1), (1, 16384, 16384), (4, 4, 4, 100_000), (10**7, 3, 3)])
def test_a_short_side_takes_no_tiles(sides):
    assert plan_matmul(dense(*sides), adapter()).kernel == "direct"


def test_loads_narrow_to_what_is_aligned():
    def widths(problem):
        return [operand.loads(problem.depth).width for operand in (problem.left, problem.right)]

    assert widths(dense(8, 8, 8)) == [4, 4]
    assert widths(dense(8, 6, 6)) == [2, 1]
    assert widths(dense(8, 8, 8, starts=(1, 2))) == [1, 1]


def test_a_batch_that_shares_its_right_operand_is_one_tall_matrix():
    problem = describe((100, 3, 64, 64), ((192, 64, 1), (0, 64, 1)), (0, 0), 4)
    assert (problem.matrices, problem.left.extent) == (1, 300)


sides = st.integers(0, 24).flatmap(lambda power: st.integers(1, 1 << power))


@settings(max_examples=300)
@given(sides, sides, sides, st.sampled_from([4, 8]), st.sampled_from(["discrete", "integrated", "software"]))
def test_every_plan_fits_the_default_limits_and_covers_the_depth(rows, depth, columns, sum_bytes, kind):
    plan = plan_matmul(dense(rows, depth, columns, sum_bytes=sum_bytes), adapter(mw.Limits(), kind))
    size = plan.defines
    if plan.kernel == "tiled":
        threads = size["TILE0"] * size["TILE1"] // (size["OWN0"] * size["OWN1"])
        elements, depths_per_pass = 2 * (size["TILE0"] + size["TILE1"] + 8) * size["STEP"], size["STEP"]
    else:
        threads = size["THREADS"]
        elements = threads * size["ROWS"] * size["COLUMNS"]
        depths_per_pass = plan.lanes * max(loads.run for loads in plan.loads)
    assert threads <= 256
    assert elements * sum_bytes <= 16384
    if 2 * rows * columns * sum_bytes * -(-depth // (MAX_PASSES * depths_per_pass)) <= 128 << 20:
        assert plan.part_depth <= MAX_PASSES * depths_per_pass
    assert (plan.parts - 1) * plan.part_depth < depth <= plan.parts * plan.part_depth
