import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import metalwgsl as mw
from metalwgsl.backends.wgpu import receipts, transfers
from metalwgsl.runtime import pacing, pool, small_writes
from metalwgsl.runtime.backend import device_of
from metalwgsl.runtime.bounded_cache import BoundedCache
from tests.sources import DOUBLE, INCREMENT, shader


def test_a_dropped_buffer_is_reused(driver):
    driver.create_buffer_uninit(100_000)
    allocated = device_of(driver).pool.allocated_bytes
    for count in range(99_990, 100_000):
        driver.create_buffer_uninit(count)
    assert device_of(driver).pool.allocated_bytes == allocated
    driver.trim()
    assert device_of(driver).pool.allocated_bytes <= allocated - 400_000


def test_idle_memory_stays_within_its_budget(native, monkeypatch):
    monkeypatch.setattr(pool, "MIN_IDLE_BUDGET_BYTES", 0)
    own = pool.Pool(device_of(native).queue)
    for megabytes in range(1, 40):
        own.lease(megabytes << 20, np.empty(0))
        assert own.allocated_bytes <= 3 * (40 << 20)
    own.trim()
    assert own.allocated_bytes == 0


def test_launches_survive_the_eviction_of_their_bind_groups(driver, monkeypatch):
    monkeypatch.setattr(device_of(driver), "bindings", BoundedCache(2))
    pipeline = driver.compile(None, INCREMENT)
    buffers = [driver.create_buffer(np.uint32([n])) for n in range(pacing.BATCH_LAUNCHES + 9)]
    for buffer in buffers:
        driver.dispatch(pipeline, [buffer], 1)
    assert len(device_of(driver).bindings) == 2
    assert [driver.read_buffer(buffer)[0] for buffer in buffers] == list(range(1, len(buffers) + 1))


def test_a_transfer_of_several_chunks_keeps_every_byte(driver):
    data = np.random.default_rng(0).integers(0, 256, 2 * transfers.CHUNK_BYTES + 4099, np.uint8)
    assert_array_equal(driver.read_buffer(driver.create_buffer(data)), data)


def test_a_large_write_waits_for_the_launch_before_it(driver):
    x, y = driver.create_buffer(np.ones(1 << 20, np.float32)), driver.create_buffer_uninit(1 << 20)
    mw.Kernel(DOUBLE)(x=x, y=y)
    driver.write_buffer(x, np.zeros(1 << 20))
    assert (driver.read_buffer(y) == 2).all()


def test_a_buffer_that_dies_in_a_cycle_leaves_a_usable_block(driver):
    cycle = [driver.create_buffer(np.zeros(777, np.float32))]
    cycle.append(cycle)
    del cycle
    gc.collect()
    driver.synchronize()
    data = np.arange(777, dtype=np.float32)
    for _ in range(2):
        assert_array_equal(driver.read_buffer(driver.create_buffer(data)), data)


def test_small_writes_keep_their_place_among_launches_and_cost_no_submission(driver):
    double, x, ys = mw.Kernel(DOUBLE), driver.create_buffer_uninit(1024), []
    for _ in range(small_writes.WRITES_BEFORE_COMPILING):
        driver.write_buffer(x, np.zeros(1024))
    driver.synchronize()
    for step in range(5):
        driver.write_buffer(x, np.arange(1024) + step)
        ys.append(driver.create_buffer_uninit(1024))
        double(x=x, y=ys[-1])
    odd = driver.create_buffer(b"seven b")
    if driver.name == "wgpu":
        assert len(device_of(driver).driver.backlog.waiting) == 11
    for step, y in enumerate(ys):
        assert_array_equal(driver.read_buffer(y), 2 * (np.arange(1024) + step))
    assert driver.read_buffer(odd).tobytes() == b"seven b"


def test_reads_of_every_size_and_offset_about_the_mailboxs_limit(driver):
    data = np.random.default_rng(0).integers(0, 256, 3 * receipts.MAX_PARCEL_BYTES, np.uint8)
    x = mw.asarray(data)
    for start in (0, 1, 252, 257):
        for size in (1, 5, *(receipts.MAX_PARCEL_BYTES - less for less in (256, 253, 252, 1, 0, -1))):
            assert_array_equal(x[start : start + size].numpy(), data[start : start + size])


def test_values_stay_apart_when_the_arena_wraps_round(driver):
    kernel = mw.Kernel(shader("y += step[255].w;", "y: u32", "uniform step: array<vec4u, 256>"))
    y = kernel.buffer("y", 0)
    for step in range(1500):
        kernel(1, y=y, step=np.full(1024, step, np.uint32).tobytes())
    assert driver.read_buffer(y) == sum(range(1500))


def test_an_impossibly_large_shape_is_refused_at_once(native):
    side, endless = 1 << 40, np.broadcast_to(np.float32(1), 1 << 40)
    with pytest.raises(mw.AllocationError):
        native.create_buffer_uninit((side, side))
    with pytest.raises(mw.AllocationError):
        mw.broadcast_to(mw.ones(1), (side, side)).sum()
    for data in (endless, side):
        with pytest.raises(mw.BindingError, match="too large"):
            mw.Kernel(DOUBLE).buffer("x", data)
