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
# With METALWGSL_TEST_MAC set, "native" is a Mac too, and no test or process finds any other adapter.
POSING_AS_A_MAC = bool(os.environ.get("METALWGSL_TEST_MAC"))
ON_A_MAC = POSING_AS_A_MAC or sys.platform != "linux"
DEFAULT_TARGETS = "native,interpreter" if ON_A_MAC else "native,opengl,interpreter"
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


def is_on_a_cpu(backend):
    """Also where lavapipe poses as a Mac."""
    described = backend.capabilities
    return described.device_type == "software" or "llvmpipe" in (described.driver or "")


def skip_on_a_real_gpu(target):
    if not is_on_a_cpu(open_target(target)):
        pytest.skip("this would tie up a real GPU")
