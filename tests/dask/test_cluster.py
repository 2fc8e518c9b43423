"""A real cluster of two processes on loopback."""

import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_array_equal

import metalwgsl as mw
from metalwgsl.dask import map_blocks
from tests.sources import shader

SHIFT = shader(
    "if i < arrayLength(&y) { y[i] = x[i] + by; }", "read x: array<i32>", "y: array<i32>", "uniform by: i32"
)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(**options) as client:
        yield client


def test_each_worker_has_one_backend_one_pipeline_and_its_own_rank(client):
    def state():
        import gc

        from metalwgsl.dask.workers import host_rank
        from metalwgsl.runtime.device import Device

        devices = [each for each in gc.get_objects() if type(each) is Device]
        return host_rank(), [[each.name for each in d.pipelines.values()].count("main") for d in devices]

    kernel = mw.Kernel(SHIFT)
    for by, worker in enumerate(2 * list(client.nthreads())):
        y = map_blocks(kernel, x=da.arange(1000, chunks=100), by=by)
        assert_array_equal(client.compute(y, workers=worker).result(), np.arange(1000) + by)
    assert sorted(client.run(state).values()) == [(0, [1]), (1, [1])]


def test_a_worker_that_dies_midway_loses_no_block(client, tmp_path):
    marker = tmp_path / "died"

    def by(block):
        if block.start == (500,) and not marker.exists():
            marker.touch()
            os._exit(1)
        return 7

    y = map_blocks(mw.Kernel(SHIFT), x=da.arange(1000, chunks=100), by=by)
    assert_array_equal(y.compute(), np.arange(1000) + 7)
    assert marker.exists()


def test_a_tensor_travels_by_value(client):
    doubled = client.submit(lambda tensor: tensor * 2, mw.asarray([1.0, 2.0])).result()
    assert doubled.numpy().tolist() == [2, 4]
