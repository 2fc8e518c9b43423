"""Mistakes that only a real Metal would show. Each scenario passes as it is, and fails with one planted."""

import gc

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.metal import backend, device
from metalwgsl.runtime.backend import device_of
from tests.backends.metal import stand_in
from tests.backends.metal.opening import open_on
from tests.sources import shader


def writes_through_a_view(gpu):
    whole = mw.zeros(256, dtype=mw.uint32, backend=gpu)
    mw.Kernel(shader("y[0] = 7;", "y: array<u32>"), backend=gpu)(1, y=whole[128:])
    assert np.flatnonzero(whole.numpy()).tolist() == [128]


def reads_a_view_as_a_uniform(gpu):
    whole, y = mw.asarray(np.arange(64, dtype=np.float32), backend=gpu), np.zeros(1, np.float32)
    mw.Kernel(shader("y[0] = v.y;", "y: array<f32>", "uniform v: vec4f"), backend=gpu)(y=y, v=whole[4:8])
    assert y[0] == 5


def allocates_after_freeing(gpu):
    driver = device_of(gpu).driver
    allocation = driver.allocate(4096)
    driver.free([allocation])
    gc.collect()
    driver.allocate(4096)


def ignore_offsets(monkeypatch):
    set_buffer = stand_in.ComputeEncoder.setBuffer_offset_atIndex_
    monkeypatch.setattr(
        stand_in.ComputeEncoder,
        "setBuffer_offset_atIndex_",
        lambda encoder, buffer, offset, index: set_buffer(encoder, buffer, 0, index),
    )


def align_uniforms_to_a_word(monkeypatch):
    monkeypatch.setattr(device, "UNIFORM_OFFSET_ALIGNMENT", 4)


def keep_the_view(monkeypatch):
    def free(driver, handles):
        for handle in handles:
            handle.buffer = None

    monkeypatch.setattr(backend.MetalDriver, "free", free)


@pytest.mark.parametrize(
    ("scenario", "plant", "words"),
    [
        (writes_through_a_view, ignore_offsets, r"\[0\] == \[128\]"),
        (reads_a_view_as_a_uniform, align_uniforms_to_a_word, "misaligned"),
        (allocates_after_freeing, keep_the_view, "outlives its buffer"),
    ],
)
def test_a_planted_fault_is_noticed(monkeypatch, scenario, plant, words):
    scenario(open_on(stand_in.Device()))
    plant(monkeypatch)
    with pytest.raises(AssertionError, match=words):
        scenario(open_on(stand_in.Device()))
