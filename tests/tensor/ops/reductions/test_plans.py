"""Plans are values, so these need no device, and can be for tensors of any size."""

import math

import pytest

import metalwgsl as mw
from metalwgsl.tensor.layout import broadcast, dense, permuted
from metalwgsl.tensor.ops.reductions.operations import describe_operation
from metalwgsl.tensor.planning.reduction import ItemBytes, plan_reduction
from metalwgsl.tensor.planning.softmax import plan_softmax

FLOATS = ItemBytes(4, 4, 4)
SMALL = mw.Limits()
LARGE = mw.Limits((1024, 1024, 64), 1024, max_storage_binding_size=2**31 - 4)
SHAPES = [(16384, 16384), (10**7, 3), (3, 10**7), (4099, 4099), (2, 2**28), (2**16, 2**16)]
MESA_LOOP_CAP = 65_535


@pytest.mark.parametrize("limits", [SMALL, LARGE])
@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_parallel_with_short_loops_and_bindings_that_fit(shape, axes, limits):
    stages = plan_reduction(dense(shape, mw.float32), axes, FLOATS, limits)
    assert sum(launch.sweep.size for launch in stages[0].launches) == math.prod(shape)
    assert all(launch.workgroups >= 256 for launch in stages[0].launches)
    assert stages[-1].outputs == math.prod(side for axis, side in enumerate(shape) if axis not in axes)
    for launch in (launch for stage in stages for launch in stage.launches):
        assert launch.chunk_length // launch.team.along < MESA_LOOP_CAP // 100
        assert launch.team.workgroup_size <= limits.max_workgroup_invocations
        assert all(4 * (high - low) <= limits.max_storage_binding_size for low, high in launch.spans)


def test_the_kernel_follows_the_order_in_memory():
    square = dense((512, 512), mw.float32)
    for layout, kernels in (square, ["columns", "rows"]), (permuted(square, (1, 0)), ["rows", "columns"]):
        stages = [plan_reduction(layout, [axis], FLOATS, SMALL)[0] for axis in (0, 1)]
        assert [(stage.kernel, stage.vector_width) for stage in stages] == [(name, 4) for name in kernels]


def test_a_broadcast_too_long_for_32_bit_ids_is_split():
    layout = broadcast(dense((), mw.float32), (2**34,), "test")
    launches = plan_reduction(layout, [0], FLOATS, LARGE)[0].launches
    assert sum(launch.sweep.size for launch in launches) == 2**34
    assert max(launch.sweep.along.length for launch in launches) < 2**31


def test_an_index_that_int32_cannot_hold_is_never_wrapped():
    results = [describe_operation("argmax", mw.uint8, count, None).result for count in (2**31, 2**31 + 1)]
    assert results == [mw.int32, mw.int64]
    with pytest.raises(mw.UnsupportedError, match="in parts"):
        describe_operation("argmax", mw.uint8, 2**33, None)


@pytest.mark.parametrize(
    ("shape", "axis", "limits", "reads_once"),
    [
        ((9, 16384), 1, SMALL, True),
        ((9, 16388), 1, SMALL, False),
        ((9, 32768), 1, LARGE, True),
        ((9, 4099), 1, SMALL, True),
        ((3, 10**6), 0, SMALL, True),
        ((16384, 16384), 0, LARGE, False),
    ],
)
def test_softmax_reads_a_row_once_where_it_fits(shape, axis, limits, reads_once):
    plan = plan_softmax(dense(shape, mw.float32), axis, 4, limits)
    assert plan.reads_once == reads_once
    assert all(launch.team.workgroup_size <= limits.max_workgroup_invocations for launch in plan.launches)
