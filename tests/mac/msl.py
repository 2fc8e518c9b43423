"""The MSL that wgpu hands to Metal, compiled as wgpu has Metal compile it, and run on the CPU.

wgpu 29 holds naga 29, leaves fast math on, and passes workgroup memory as parameters, which Apple's compiler
takes for unaliased. The Metal backend and its stand-in supply the buffers and the launches.
"""

import dataclasses
import functools
import os
import platform
import shutil
from unittest import mock

from metalwgsl.backends.metal import MetalBackend, backend
from metalwgsl.msl import translation
from metalwgsl.msl.naga import Naga
from metalwgsl.runtime.driver import Shader
from metalwgsl.wgsl.lower import Target
from tests.backends.metal import stand_in
from tests.backends.metal.opening import mac_with
from tests.msl.cpu.compiler import Compiler
from tests.msl.tools import require

TARGET = Target.of_wgpu("Metal", "Apple M1")
# Metal may take a subnormal float for zero, and x86's estimate of a reciprocal always does.
FLUSH_SUBNORMALS = "__builtin_ia32_ldmxcsr(0x9fc0);"


def program(variable, default):
    path = shutil.which(os.environ.get(variable, default))
    require(path, f"{default} (or {variable})")
    return path


def optimizing_compiler():
    """Older clangs make too little use of fast math to show its faults."""
    clang, flags = program("METALWGSL_TEST_CLANG", "clang++-19"), ("-O2", "-ffast-math")
    if platform.machine() != "x86_64":
        return Compiler(clang, flags, unaliased=True)
    return Compiler(clang, (*flags, "-mfma", "-mf16c"), unaliased=True, on_entry=FLUSH_SUBNORMALS)


@dataclasses.dataclass(frozen=True)
class LoweredForWgpu(Shader):
    def lowered(self, target):
        return super().lowered(TARGET)


class Driver(backend.MetalDriver):
    def compile(self, shader):
        naga = Naga(program("METALWGSL_TEST_NAGA_29", "naga-29"), "29")
        with mock.patch.object(translation, "find_naga", return_value=naga):
            return super().compile(LoweredForWgpu(**vars(shader)))


class Backend(MetalBackend):
    name = "wgpu"  # Built-in kernels are chosen by it.


def open_wgpu_msl():
    device = stand_in.Device()
    device._compiler = optimizing_compiler()
    with mac_with(device), mock.patch.object(backend, "MetalDriver", Driver):
        return Backend.init()


shared_wgpu_msl = functools.cache(open_wgpu_msl)
