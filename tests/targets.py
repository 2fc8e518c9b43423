"""The backends that device tests run on. A missing one is a failure, never a skip."""

import os
import sys

import pytest

import metalwgsl as mw
from tests.mac.adapter import shared_mac
from tests.mac.msl import shared_wgpu_msl

# "native" is wgpu's best adapter: lavapipe in CI. OpenGL has no optional features.
# "mac" is lavapipe with a Mac's features and limits, and "paravirtual" is that with no subgroups.
# "wgpu-msl" runs the MSL that wgpu gives a Mac, compiled as a Mac compiles it, on the CPU.
DEFAULT_TARGETS = "native,opengl,interpreter" if sys.platform == "linux" else "native,interpreter"
TARGETS = os.environ.get("METALWGSL_TEST_TARGETS", DEFAULT_TARGETS).split(",")
DRIVER_TARGETS = [target for target in TARGETS if target != "interpreter"]


def open_target(target):
    if target == "native":
        gpu = mw.init("wgpu")
        assert gpu.capabilities.api != "OpenGL", (
            "No Vulkan driver: run the tests with nox, which installs one."
        )
        return gpu
    if target in ("mac", "paravirtual"):
        return shared_mac(subgroups=target == "mac")
    if target == "wgpu-msl":
        return shared_wgpu_msl()
    if target == "opengl":
        return mw.init("wgpu", adapter="OpenGL")
    return mw.init(target)


def skip_on_a_real_gpu(target):
    if open_target(target).capabilities.device_type != "software":
        pytest.skip("this would tie up a real GPU")
