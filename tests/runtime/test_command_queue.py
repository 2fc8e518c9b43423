"""Whatever Python does between two lines, every launch whose call returned runs exactly once."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.wgpu import driver, transfers, unified
from metalwgsl.runtime import command_queue, small_writes
from metalwgsl.runtime.backend import device_of
from metalwgsl.runtime.listening import LISTENERS
from tests.runtime.injection import at_every_line
from tests.sources import shader

pytestmark = pytest.mark.any_driver

ADD = shader("y[0] += amount;", "y: array<u32>", "uniform amount: u32")
COPY = shader("y[0] = x[0];", "read x: array<u32>", "y: array<u32>")
LARGE_WORDS = 5000


class Program:
    """Counts on the device and on the host, and has an action for each path through the runtime."""

    def __init__(self, gpu):
        self.gpu = gpu
        self.add, self.copy = mw.Kernel(ADD), mw.Kernel(COPY)
        self.total, self.copied = (gpu.create_buffer(np.uint32([0])) for _ in range(2))
        self.data = np.arange(LARGE_WORDS, dtype=np.uint32)
        self.large = gpu.create_buffer(self.data)
        self.tensor = mw.asarray(self.total)
        self.returned = 0
        with mw.capture() as self.graph:
            self.add(1, y=self.total, amount=1)

    def count(self, times=1):
        for _ in range(times):
            self.add(1, y=self.total, amount=1)
            self.returned += 1

    def launch(self):
        self.count(4)  # That fills a batch.
        self.graph.replay()
        self.returned += 1

    def capture(self):
        with mw.capture():
            self.add(1, y=self.total, amount=1)

    def compute(self):
        for _ in range(2):
            self.tensor += 1
            self.returned += 1
        self.count()

    def read(self):
        self.count()
        assert self.gpu.read_buffer(self.total)[0] > 0
        self.count()
        self.gpu.synchronize()
        with mw.timer():
            self.count()

    def write(self):
        self.count()
        self.copy(1, x=self.gpu.create_buffer(np.uint32([7])), y=self.copied)
        self.gpu.create_buffer(self.data[:2000])
        self.gpu.write_buffer(self.large, self.data)
        assert (self.gpu.read_buffer(self.large) == self.data).all()

    def trim(self):
        self.count()
        self.copy(1, x=self.gpu.create_buffer(np.full(300, 7, np.uint32)), y=self.copied)
        self.gpu.trim()

    def settle(self):
        """How many launches ran beyond those whose calls returned. It takes the pool's idle blocks."""
        for words in (1, 300):
            self.copy(1, x=self.gpu.create_buffer(np.full(words, 9, np.uint32)), y=self.copied)
        assert self.gpu.read_buffer(self.copied)[0] == 9
        surplus = int(self.gpu.read_buffer(self.total)[0]) - self.returned
        self.returned += surplus
        return surplus


def small_program(gpu, monkeypatch):
    """Small batches and chunks take the paths of large ones."""
    monkeypatch.setattr(command_queue, "BATCH_LAUNCHES", 3)
    monkeypatch.setattr(device_of(gpu).queue, "_most_waiting", 3)
    if gpu.name == "wgpu":
        for module in (transfers, unified, driver):
            monkeypatch.setattr(module, "SMALL_BYTES", 12288)
        monkeypatch.setattr(transfers, "CHUNK_BYTES", 16384)
        monkeypatch.setattr(transfers, "MIN_BYTES_PER_THREAD", 8192)
        staging = device_of(gpu).driver._transfers
        monkeypatch.setattr(staging, "_for_reading", {12288: [], 16384: []})
        monkeypatch.setattr(staging, "_for_writing", [])
        for _ in range(small_writes.WRITES_BEFORE_COMPILING + 1):
            gpu.create_buffer([0])
    gpu.trim()
    return Program(gpu)


@pytest.mark.parametrize("path", ["launch", "capture", "compute", "read", "write", "trim"])
def test_ctrl_c_at_any_line_loses_nothing_and_leaves_the_backend_to_other_threads(gpu, monkeypatch, path):
    program = small_program(gpu, monkeypatch)

    def settle_elsewhere():
        program.gpu.synchronize(timeout=20)
        return program.settle()

    with ThreadPoolExecutor(1) as other_thread:
        for place in at_every_line(getattr(program, path), KeyboardInterrupt):
            assert other_thread.submit(settle_elsewhere).result() in (0, 1), place
            assert LISTENERS.get() == (), place
    assert program.settle() == 0
    assert (program.gpu.read_buffer(program.large) == program.data).all()


@pytest.mark.parametrize("path", ["launch", "read"])
def test_a_handler_may_launch_and_read_at_any_line(gpu, monkeypatch, path):
    check_with_a_handler(small_program(gpu, monkeypatch), path)


@pytest.mark.parametrize("path", ["compute", "write", "trim"])
def test_a_handler_may_come_in_at_any_line_that_moves_or_frees_memory(native, monkeypatch, path):
    check_with_a_handler(small_program(native, monkeypatch), path)


def check_with_a_handler(program, path):
    seen = []

    def handler():
        program.count()
        seen.append(int(program.gpu.read_buffer(program.total)[0]) - program.returned)
        if path == "trim":
            program.gpu.trim()

    for place in at_every_line(getattr(program, path), handler, visits=1):
        assert seen.pop() in (0, 1), place
        assert int(program.gpu.read_buffer(program.total)[0]) == program.returned, place


def test_a_finalizer_may_read_whenever_the_collector_runs(gpu):
    program, seen = Program(gpu), []

    class Reader:
        def __del__(self):
            seen.append(int(gpu.read_buffer(program.total)[0]))

    thresholds = gc.get_threshold()
    try:
        for threshold in range(1, 60, 2):
            gc.collect(0)
            cycle = Reader()
            cycle.itself = cycle
            del cycle
            gc.set_threshold(threshold, 1000)
            program.read()
    finally:
        gc.set_threshold(*thresholds)
    gc.collect(1)
    assert (len(seen), program.settle(), gc.isenabled()) == (30, 0, True)


def test_a_finalizer_finds_the_memory_that_dies_with_it_intact(gpu):
    seen = []

    class Reader:
        def __del__(self):
            others = [gpu.create_buffer(np.uint32([0])) for _ in range(3)]
            seen.append((gpu.read_buffer(self.buffer)[0], len(others)))

    buffer = gpu.create_buffer(np.uint32([5]))
    cycle = Reader()
    cycle.itself, cycle.buffer = cycle, buffer
    del cycle, buffer
    gc.collect()
    assert seen == [(5, 3)]
