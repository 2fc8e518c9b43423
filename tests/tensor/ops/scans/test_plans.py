import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import metalwgsl as mw
from metalwgsl.tensor.ops.scans.plans import GPU_TUNING, SOFTWARE_TUNING, scan_columns, scan_rows
from metalwgsl.tensor.schedule import Region, Schedule

SOURCE, RESULT = Region("source", mw.float32), Region("result", mw.float32)


def rows_plan(shape, limits=None, tuning=GPU_TUNING):
    schedule = Schedule(limits or mw.Limits())
    scan_rows(schedule, SOURCE, RESULT, shape, tuning)
    return schedule


def test_short_rows_take_one_launch_with_no_look_back():
    (step,) = rows_plan((10**6, 3)).steps
    assert "tree" not in step.windows


@pytest.mark.parametrize("shape", [(1, 1 << 24), (3, 10**7), (10**7, 3), (4099, 4099)])
def test_rows_of_any_shape_fill_the_device(shape):
    assert rows_plan(shape).steps[-1].workgroups > 1000


@pytest.mark.parametrize("shape", [(1, 10**7, 3), (1, 3, 10**7), (1, 4099, 4099), (1000, 1000, 17)])
def test_columns_of_any_shape_fill_the_device(shape):
    schedule = Schedule(mw.Limits())
    scan_columns(schedule, SOURCE, RESULT, shape)
    assert schedule.steps[-1].workgroups > 1000


def test_more_elements_than_a_shader_can_count_are_refused():
    with pytest.raises(mw.UnsupportedError, match="smaller parts"):
        rows_plan((1, 1 << 32))


@pytest.mark.parametrize("shape", [(1, 70_000), (7, 10_000)])
def test_a_workgroup_finishes_alone_with_the_same_bits_when_all_earlier_ones_stall(gpu, shape):
    """Its ticket is the last, and the workgroups with the others never publish anything."""
    x = mw.asarray(np.random.default_rng(0).standard_normal(shape, np.float32))
    tuning = SOFTWARE_TUNING._replace(max_polls=2)
    schedule = rows_plan(shape, gpu.capabilities.limits, tuning)
    together, alone = mw.zeros(x.size), mw.zeros(x.size)
    schedule.runner(gpu)(source=x._memory, result=together._memory)

    step = schedule.steps[-1]
    last_tile = step.workgroups - 1
    tree = np.zeros(schedule.scratch_bytes["tree"] // 4, np.uint32)
    tree[0] = last_tile
    lone = dataclasses.replace(schedule, steps=[step._replace(workgroups=1)], scratch_bytes={})
    lone.runner(gpu)(source=x._memory, result=alone._memory, tree=mw.asarray(tree)._memory)

    start = last_tile * 1024 * tuning.items
    assert_array_equal(alone.numpy()[start:], together.numpy()[start:])
    assert np.allclose(together.numpy(), x.numpy().cumsum(1, np.float64).ravel(), atol=1e-3)
    assert not alone.numpy()[:start].any()
