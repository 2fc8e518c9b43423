import asyncio
import contextvars
import gc

import numpy as np
import pytest

import metalwgsl as mw
from tests.sources import DOUBLE, INCREMENT, case


def test_capture_runs_nothing_and_replay_repeats_each_launch_with_its_values(gpu):
    kernel = mw.Kernel(case("per_step_uniform"))
    total = kernel.buffer("total", [0])
    with mw.capture() as graph:
        kernel(amount=1, total=total)
        gpu.dispatch(gpu.compile(None, case("per_step_uniform")), [10, total], 1)
    assert (len(graph), gpu.read_buffer(total)[0]) == (2, 0)
    graph.replay(200)
    graph.replay()
    graph.replay(0)
    assert gpu.read_buffer(total)[0] == 11 * 201


def test_a_graph_keeps_its_buffers_out_of_the_pool(gpu):
    kernel, y = mw.Kernel(DOUBLE), gpu.create_buffer_uninit(2)
    with mw.capture() as graph:
        kernel(x=np.float32([1, 2]), y=y)
    gc.collect()
    others = [gpu.create_buffer([9.0, 9.0]) for _ in range(4)]
    gpu.trim()
    graph.replay()
    assert gpu.read_buffer(y).tolist() == [2, 4]
    assert gpu.read_buffer(others[0]).tolist() == [9, 9]


def test_a_replay_can_be_captured(native):
    kernel, y = mw.Kernel(INCREMENT), native.create_buffer(np.uint32([0]))
    with mw.capture() as inner:
        kernel(y=y)
    with mw.capture() as outer:
        inner.replay(3)
    outer.replay(5)
    assert native.read_buffer(y)[0] == 15


def test_what_a_replay_could_not_repeat_is_refused(native):
    kernel, y = mw.Kernel(INCREMENT), native.create_buffer(np.uint32([0]))
    with mw.capture() as graph:
        kernel(y=y)
        with pytest.raises(mw.BindingError, match="`y`"):
            kernel(y=np.uint32([0]))
        for action in (lambda: native.read_buffer(y), lambda: native.write_buffer(y, [1]), graph.replay):
            with pytest.raises(mw.DispatchError, match="capture"):
                action()
    with pytest.raises(mw.DispatchError, match="whole number"):
        graph.replay(-1)
    y.release()
    with pytest.raises(mw.BindingError, match="released"):
        graph.replay()


def test_a_timer_measures_its_own_launches_and_those_of_timers_inside_it(gpu):
    kernel, y = mw.Kernel(INCREMENT), gpu.create_buffer(np.zeros(1 << 16, np.uint32))
    with mw.timer() as outer:
        kernel(y=y)
        with mw.timer() as inner:
            kernel(y=y)
            assert gpu.read_buffer(y)[0] == 2
        with mw.timer() as empty:
            pass
        with pytest.raises(mw.DispatchError, match="after"):
            _ = outer.seconds
    assert outer.seconds > inner.seconds > empty.seconds == 0
    assert outer.is_device_time == ("timestamps" in gpu.capabilities.features)


def test_a_timer_outlasts_its_query_set(native):
    kernel, y = mw.Kernel(INCREMENT), native.create_buffer(np.uint32([0]))
    with mw.timer() as timer:
        for _ in range(600):
            kernel(y=y)
            native.synchronize()
    assert timer.seconds > 0
    assert native.read_buffer(y)[0] == 600


def test_a_replay_restores_the_uploads_that_it_overwrites(gpu):
    start = np.float32([1, 2])
    with mw.capture() as graph:
        total, step = mw.asarray(start), mw.asarray([10.0])
        total += step
    start[:] = 0
    with mw.profile() as p:
        graph.replay(3)
    assert (total.tolist(), p.uploaded) == ([11, 12], 3 * start.nbytes)


def test_a_captured_result_has_no_values_before_a_replay(gpu):
    kernel, x, y = mw.Kernel(DOUBLE), mw.ones(4), mw.empty(4)
    with mw.capture() as graph:
        doubled = x * 2
        kernel(x=doubled, y=y)
    for action in (doubled.numpy, y[::2].numpy, lambda: (y + 1).numpy(), lambda: kernel(x=doubled, y=y)):
        with pytest.raises(mw.DispatchError, match="replay"):
            action()
    assert x.tolist() == [1] * 4
    graph.replay()
    assert (y + 1).tolist() == [5] * 4


def test_a_task_or_a_thread_that_outlives_the_block_stops_recording(native):
    async def increment(x):
        await asyncio.sleep(0)
        x += 1

    async def main(x):
        with mw.capture() as graph, mw.timer() as timer:
            task, context = asyncio.create_task(increment(x)), contextvars.copy_context()
        await task
        await asyncio.to_thread(context.run, x.__iadd__, 10)
        return len(graph), context.run(x.item), timer.seconds

    assert asyncio.run(main(mw.zeros(1))) == (0, 11, 0)
