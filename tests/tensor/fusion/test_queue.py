"""What pending operations promise: each runs once, sees its inputs as they were, and fails alone."""

import itertools
import sys
import threading

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from metalwgsl.runtime.launcher import Launcher
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.tensor.fusion import queue, routines
from tests.tensor.planning import forget_plans, launches_of

pytestmark = pytest.mark.any_driver


def at_line(number, act):
    """Flush, and call `act` before the queue's nth line. False if it has fewer."""
    lines, before = itertools.count(), sys.gettrace()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.endswith(
            ("fusion/queue.py", "shortcuts.py", "runtime/memory.py", "command_queue.py")
        ):
            return None
        if event == "line" and next(lines) == number:
            act()
        return trace

    sys.settrace(trace)
    try:
        flush_pending()
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(before)
    return next(lines) > number


def ctrl_c():
    raise KeyboardInterrupt


@pytest.mark.parametrize("together", [0, queue.WORK_QUEUED_TOGETHER])
@pytest.mark.parametrize("act", [ctrl_c, flush_pending])
def test_an_interrupt_at_any_line_of_a_flush_loses_and_repeats_nothing(native, monkeypatch, act, together):
    monkeypatch.setattr(queue, "WORK_QUEUED_TOGETHER", together)
    count, ones = mw.zeros(4), mw.ones((4, 4))
    for line in itertools.count():
        before = count.tolist()[0]
        count += 1
        product = ones @ (ones @ (ones @ count))
        count += 1
        happened = at_line(line, act)
        assert (count.tolist(), product.tolist()) == ([before + 2] * 4, [64 * (before + 1)] * 4), line
        if not happened:
            break
    assert line > 100


def test_a_loop_that_repeats_its_launches_sees_new_numbers_and_new_tensors(native):
    rng = np.random.default_rng(0)
    matrices = rng.integers(-2, 3, (2, 5, 5), np.int32)
    on_device = [mw.asarray(each) for each in matrices]
    expected = np.arange(5, dtype=np.int32)
    x, kept = mw.asarray(expected), []
    for turn in range(40):
        which, shift = turn // 7 % 2, turn // 10
        x, expected = (
            a @ (a @ (a @ v + shift)) % 101 for a, v in [(on_device[which], x), (matrices[which], expected)]
        )
        assert x.tolist() == expected.tolist()
        if turn % 9 == 0:
            kept.append((x, expected.tolist()))
    assert all(tensor.tolist() == values for tensor, values in kept)


def test_threads_share_the_queue(native):
    totals = [mw.zeros(3, mw.int32) for _ in range(4)]

    def count(total):
        for step in range(200):
            total += 1
            if step % 50 == 0:
                seen.append(total.tolist() == [step + 1] * 3)

    seen, interval = [], sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        threads = [threading.Thread(target=count, args=[total]) for total in totals]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen == [True] * 16
    assert [total.tolist() for total in totals] == [[200] * 3] * 4


def failing(monkeypatch, owner, name, when, errors):
    """Make a function raise the next of `errors`, while there are any, for the calls that `when` picks."""
    real, errors = getattr(owner, name), iter(errors)

    def function(*arguments):
        if when(*arguments) and (error := next(errors, None)):
            raise error
        return real(*arguments)

    forget_plans()
    monkeypatch.setattr(owner, name, function)


FAULTS = {
    "grouping": (
        routines,
        "_groups_of",
        lambda structure, *_: "exp" in [k.form.name for k in structure.kinds],
    ),
    "planning": (routines, "plan_for", lambda device, planner, groups, *_: groups[0].name == "exp"),
    "binding": (Launcher, "launch_on", lambda launcher, *_: launcher.name == "exp"),
}


@pytest.mark.parametrize("stage", FAULTS)
def test_a_fault_costs_only_its_result_and_what_is_made_from_it(interpreter, monkeypatch, stage):
    x, y = mw.asarray([0.0, 0.0]), mw.asarray([1.0, 2.0, 3.0])
    failing(monkeypatch, *FAULTS[stage], itertools.repeat(ZeroDivisionError("a bug")))
    earlier, broken, later = y + 1, mw.exp(x), y * 2
    dependent = broken @ mw.broadcast_to(x, (2, 2))
    assert (earlier.tolist(), later.tolist()) == ([2, 3, 4], [2, 4, 6])
    for result in broken, dependent:
        with pytest.raises(mw.DispatchError, match=r"result of exp .*a bug"):
            result.numpy()
    monkeypatch.undo()
    assert mw.exp(x).tolist() == [1, 1]


def test_an_update_that_cannot_run_raises_once_and_leaves_the_tensor(interpreter, monkeypatch):
    x = mw.asarray([0.0, 0.0])
    failing(monkeypatch, *FAULTS["planning"], itertools.repeat(ZeroDivisionError()))
    mw.exp(x, out=x)
    with pytest.raises(mw.DispatchError, match="result of exp"):
        x.numpy()
    assert x.tolist() == [0, 0]


@pytest.mark.parametrize("stage", FAULTS)
def test_a_signal_handlers_exception_gets_through_and_costs_nothing(interpreter, monkeypatch, stage):
    x = mw.asarray([0.0, 0.0])
    failing(monkeypatch, *FAULTS[stage], [LookupError("the alarm")])
    result = mw.exp(x)
    with pytest.raises(LookupError, match="the alarm"):
        result.numpy()
    assert result.tolist() == [1, 1]


def test_a_result_too_large_to_store_names_its_operation_and_costs_no_other(native):
    column = mw.ones((1 << 19, 1))
    small, huge, total = column[:2] + 1, column - column.T, mw.sum(column)
    assert (small.tolist(), total.item()) == ([[2], [2]], 1 << 19)
    with pytest.raises(mw.AllocationError, match=r"result of .*subtract"):
        huge[0, 0].item()


def test_a_result_that_nothing_uses_is_computed_each_time(interpreter):
    a = mw.asarray([1.0, 2.0])

    def timing_loop():
        for _ in range(5):
            a + a

    assert launches_of(timing_loop)[0] == ["add"] * 5


def test_unused_results_do_not_wait_for_the_queue_to_fill(interpreter):
    a, waiting = mw.asarray([1.0, 2.0]), queue.queue_of(interpreter._device).records
    interpreter.synchronize()
    for _ in range(queue.FIRST_LIMIT):
        a + a
    assert len(waiting) == 1
    interpreter.synchronize()
    for _ in range(queue.FIRST_LIMIT):
        a = a + a
    assert len(waiting) == queue.FIRST_LIMIT
    assert a.tolist()[0] == 2**queue.FIRST_LIMIT


def test_the_switch_launches_each_operation_alone(monkeypatch):
    monkeypatch.setenv("METALWGSL_FUSION", "0")
    with mw.use(InterpreterBackend()):
        x = mw.asarray([1.0, 2.0])
        names, total = launches_of(lambda: mw.sum(x * x + 1))
    assert (names, total.item()) == (["multiply", "add", "sum"], 7)


SIZE = 1 << 18
LOOPS = {
    "arithmetic": lambda x, xp: x * 0.5 + 1,
    "normalising": lambda x, xp: x / xp.max(x) + 1,
    "smoothing": lambda x, xp: (x + x[::-1]) * 0.5,
    "rolling": lambda x, xp: xp.roll(x, 1),
    "joining": lambda x, xp: xp.concat([x[1:], x[:1]]),
    "uploading": lambda x, xp: x + xp.asarray(np.ones(SIZE, np.float32)),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_long_loop_with_no_read_takes_bounded_memory_and_compiles(native, loop):
    expected = np.arange(SIZE, dtype=np.float32)
    x, pool, turns = mw.asarray(expected), native._device.pool, 200
    native.trim()
    before, pipelines = pool.allocated_bytes, len(native._device.pipelines)
    for _ in range(turns):
        x, expected = LOOPS[loop](x, mw), LOOPS[loop](expected, np)
        assert len(queue.queue_of(native._device).records) <= queue.MAX_PENDING
    np.testing.assert_allclose(x.numpy(), expected, rtol=1e-5)
    assert pool.allocated_bytes - before <= 8 * x.nbytes
    assert len(native._device.pipelines) - pipelines <= 10
