"""Plans are values, so these need no device, and can be for tensors of any size."""

import dataclasses
import math

import pytest

import metalwgsl as mw
from metalwgsl.tensor.fusion.groups import Work
from metalwgsl.tensor.fusion.nodes import node, tensor_leaf
from metalwgsl.tensor.layout import dense_strides
from metalwgsl.tensor.ops.reductions.plans import plan_reductions
from metalwgsl.tensor.ops.reductions.recording import result_dtype
from metalwgsl.tensor.ops.reductions.reducers import reduce
from metalwgsl.tensor.scheduling.schedule import Region, Schedule
from metalwgsl.tensor.scheduling.splitting import Strided

SMALL = mw.Limits(max_buffer_size=1 << 40)
LARGE = dataclasses.replace(
    SMALL,
    max_workgroup_size=(1024, 1024, 64),
    max_workgroup_invocations=1024,
    max_storage_binding_size=2**31 - 4,
)
SHAPES = [(16384, 16384), (10**7, 3), (3, 10**7), (4099, 4099), (2, 2**28), (2**16, 2**16)]
MESA_LOOP_CAP = 65_535
X = tensor_leaf(1, mw.float32)


def steps(shape, axes, limits, strides=None, softmax=False, api="Vulkan"):
    reduced = tuple(axis in axes for axis in range(len(shape)))
    kept = [1 if each and not softmax else side for side, each in zip(shape, reduced, strict=True)]
    target = tuple(stride * (side > 1) for stride, side in zip(dense_strides(kept), kept, strict=True))
    operands = [
        Strided(Region("y", mw.float32), target),
        Strided(Region("x", mw.float32), strides or dense_strides(shape)),
    ]
    value = node("share", mw.float32, (X, *reduce("exponentials", X))) if softmax else reduce("sum", X)[0]
    per_row = frozenset() if softmax else frozenset([0])
    schedule = Schedule(mw.Capabilities("test", api, limits, frozenset(), "discrete"))
    plan_reductions(schedule, Work("test", shape, ((0, value),), operands, (), frozenset(), reduced, per_row))
    return schedule.steps


def reading_the_source(planned):
    return [step for step in planned if any(window.allocation == "x" for window in step.windows.values())]


@pytest.mark.parametrize("limits", [SMALL, LARGE])
@pytest.mark.parametrize("axes", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_parallel_with_short_loops_and_bindings_that_fit(shape, axes, limits):
    planned = steps(shape, axes, limits)
    first = reading_the_source(planned)
    assert sum(step.params["rows"] * step.params["length"] for step in first) == math.prod(shape)
    assert all(step.workgroups >= 128 for step in first)
    for step in planned:
        assert step.params["chunk_length"] >> step.params["lane_bits"] < MESA_LOOP_CAP // 100
        assert step.defines["WORKGROUP_SIZE"] <= limits.max_workgroup_invocations
        assert all(window.nbytes <= limits.max_storage_binding_size for window in step.windows.values())


def test_vectors_follow_the_order_in_memory():
    for strides, columns in ((512, 1), [4, 1]), ((1, 512), [1, 4]):
        planned = [steps((512, 512), [axis], SMALL, strides)[0].defines for axis in (0, 1)]
        assert [(each["COLUMNS"], each["MODE1"]) for each in planned] == [(n, "vector") for n in columns]


def test_a_broadcast_too_long_for_32_bit_ids_is_split():
    lengths = [step.params["length"] for step in reading_the_source(steps((2**34,), [0], LARGE, (0,)))]
    assert sum(lengths) == 2**34
    assert max(lengths) < 2**31


def test_an_index_that_int32_cannot_hold_is_never_wrapped():
    assert [result_dtype("argmax", mw.uint8, count) for count in (2**31, 2**31 + 1)] == [mw.int32, mw.int64]
    with pytest.raises(mw.UnsupportedError, match="in parts"):
        result_dtype("argmax", mw.uint8, 2**33)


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
    first = steps(shape, [axis], limits, softmax=True)[0]
    assert (first.defines["LOADS"] > 0) == reads_once
    assert first.defines["WORKGROUP_SIZE"] <= limits.max_workgroup_invocations


def test_no_workgroup_on_metal_is_too_large_for_its_registers():
    assert [
        s.defines["WORKGROUP_SIZE"] for s in steps((8, 32000), [1], LARGE, softmax=True, api="Metal")
    ] == [256]
