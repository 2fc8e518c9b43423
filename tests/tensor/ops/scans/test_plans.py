import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import metalwgsl as mw
from metalwgsl.tensor.layout import dense
from metalwgsl.tensor.ops.scans import plans
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.scheduling.schedule import Region
from tests.tensor.limited import gpu_schedule


def plan(shape):
    schedule = gpu_schedule()
    plans.plan_scan(schedule, 1, False, False, dense(shape, mw.float32))
    return schedule


def test_short_rows_take_one_launch_with_no_look_back():
    (step,) = plan((10**6, 3)).steps
    assert "tree" not in step.windows


@pytest.mark.parametrize("shape", [(1, 1 << 24), (3, 10**7), (10**7, 3), (4099, 4099)])
def test_rows_of_any_shape_fill_the_device(shape):
    assert plan(shape).steps[-1].workgroups > 1000


@pytest.mark.parametrize("shape", [(1, 10**7, 3), (1, 3, 10**7), (1, 4099, 4099), (1000, 1000, 17)])
def test_columns_of_any_shape_fill_the_device(shape):
    assert plan(shape).steps[-1].workgroups > 1000


def test_more_elements_than_a_shader_can_count_are_refused():
    with pytest.raises(mw.UnsupportedError, match="smaller parts"):
        plan((1, 1 << 32))


@pytest.mark.parametrize("shape", [(1, 70_000), (7, 10_000)])
def test_a_workgroup_finishes_alone_with_the_same_bits_when_all_earlier_ones_stall(gpu, shape, monkeypatch):
    """Its ticket is the last, and the workgroups with the others never publish anything."""
    x = mw.asarray(np.random.default_rng(0).standard_normal(shape, np.float32))
    tuning = plans.SOFTWARE_TUNING._replace(max_polls=2)
    monkeypatch.setattr(plans, "tuning_for", lambda _: tuning)
    together, alone = mw.zeros(x.size), mw.zeros(x.size)
    last_tile = math.ceil(x.size / (1024 * tuning.items)) - 1

    def plan_all(schedule, source, result):
        plans.scan_rows(schedule, Region("source", mw.float32), Region("result", mw.float32), shape)

    def plan_last(schedule, source, result, tree):
        plan_all(schedule, source, result)
        schedule.steps[:] = [schedule.steps[-1]._replace(workgroups=1)]
        schedule.scratch_bytes.clear()

    run(plan_all, source=x, result=together)
    run(plan_last, source=x, result=alone, tree=mw.asarray([last_tile] + [0] * 1000, mw.uint32))

    start = last_tile * 1024 * tuning.items
    assert_array_equal(alone.numpy()[start:], together.numpy()[start:])
    assert np.allclose(together.numpy(), x.numpy().cumsum(1, np.float64).ravel(), atol=1e-3)
    assert not alone.numpy()[:start].any()
