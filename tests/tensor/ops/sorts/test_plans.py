import pytest

import metalwgsl as mw
from metalwgsl.tensor.layout import dense
from metalwgsl.tensor.ops.sorts.plans import plan_sort
from tests.tensor.limited import gpu_schedule


def plan(rows, length):
    schedule = gpu_schedule()
    plan_sort(schedule, False, False, dense((rows, length), mw.float32))
    return schedule


@pytest.mark.parametrize(("length", "kernel"), [(3, "sort_tiny_rows"), (4096, "sort_short_rows")])
def test_rows_that_fit_a_tile_take_one_launch_and_no_scratch(length, kernel):
    schedule = plan(1000, length)
    assert [step.entry_point for step in schedule.steps] == [kernel]
    assert not schedule.scratch_bytes


@pytest.mark.parametrize("shape", [(1, 1 << 24), (3, 10**7), (10**7, 3), (4099, 4099), (10**5, 100)])
def test_rows_of_any_shape_fill_the_device(shape):
    assert plan(*shape).steps[-1].workgroups > 1000


def test_a_row_of_few_tiles_launches_no_scan():
    assert {step.entry_point for step in plan(1, 10**5).steps} == {"count", "scatter"}
    assert "scan_rows" in {step.entry_point for step in plan(1, 10**7).steps}


def test_a_row_whose_indices_would_not_fit_is_refused():
    with pytest.raises(mw.UnsupportedError, match="smaller parts"):
        plan(1, 1 << 31)
