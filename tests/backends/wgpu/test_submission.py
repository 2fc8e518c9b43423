"""A loop's next submission is encoded while the host waits, and must be used only if it is the right one."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.wgpu import submission
from metalwgsl.runtime.backend import device_of
from tests.sources import shader

STEP = shader("y = 3u * x + by;", "read x: u32", "y: u32", "uniform by: u32")


class Loop:
    """Passes a number round a ring of buffers, on the device and on the host."""

    def __init__(self, gpu, period):
        self.gpu, self.step, self.expected = gpu, mw.Kernel(STEP), 0
        self.ring = [self.step.buffer("x", 0) for _ in range(period)]

    def turn(self, by=1):
        self.step(1, x=self.ring[0], y=self.ring[1], by=by)
        self.ring.append(self.ring.pop(0))
        self.expected = (3 * self.expected + by) % 2**32
        assert self.gpu.read_buffer(self.ring[0]) == self.expected


@pytest.mark.parametrize("period", [2, 3, submission.LONGEST_PERIOD])
def test_a_loop_that_reads_at_each_step_encodes_nothing_before_it_submits(native, monkeypatch, period):
    loop = Loop(native, period)
    for _ in range(period + 1):
        loop.turn()
    encode, waiting = submission.encode, device_of(native).driver.backlog.waiting
    late = []
    monkeypatch.setattr(submission, "encode", lambda *call: late.append(bool(waiting)) or encode(*call))
    for _ in range(20):
        loop.turn()
    assert late == [False] * 20


def test_a_loop_may_change_at_any_step(native):
    loop, other = Loop(native, 2), native.create_buffer(np.uint32([7]))

    def replace_a_buffer():
        loop.ring.pop().release()
        native.trim()
        loop.ring.append(loop.step.buffer("x", 0))

    def timed():
        with mw.timer() as timer:
            loop.turn()
        assert timer.seconds > 0

    def overwrite():
        native.write_buffer(loop.ring[0], 5)
        loop.expected = 5

    def read_another():
        assert native.read_buffer(other) == 7

    for change in (lambda: loop.turn(by=9), replace_a_buffer, timed, overwrite, read_another, loop.turn):
        for _ in range(6):
            loop.turn()
        change()


def test_values_stay_apart_when_a_long_loop_fills_the_arena(native, monkeypatch):
    monkeypatch.setattr(submission, "ARENA_BYTES", 2000)
    loop = Loop(native, 2)
    for step in range(100):
        loop.turn(by=step % 2)
