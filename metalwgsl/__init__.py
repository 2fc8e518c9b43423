"""A WGSL-first, portable GPU compute runtime. The names in `__all__` are its public interface."""

from metalwgsl.backends.buffer import Buffer
from metalwgsl.backends.capabilities import Capabilities, Limits
from metalwgsl.backends.pipeline import Pipeline
from metalwgsl.backends.protocol import DispatchSpec, GpuBackend
from metalwgsl.backends.selection import init, use
from metalwgsl.errors import (
    AllocationError,
    BindingError,
    CompileError,
    DeviceLostError,
    DispatchError,
    DTypeError,
    GpuError,
    GpuWarning,
    InitError,
    ShapeError,
    UnsupportedError,
)
from metalwgsl.kernel.graph import Graph, capture
from metalwgsl.kernel.grids import Workgroups
from metalwgsl.kernel.kernel import Kernel, load
from metalwgsl.kernel.timing import Timer, timer
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.reflect import reflect

__version__ = "0.1.0"

__all__ = [
    "AllocationError",
    "BindingError",
    "Buffer",
    "Capabilities",
    "CompileError",
    "DTypeError",
    "DeviceLostError",
    "DispatchError",
    "DispatchSpec",
    "GpuBackend",
    "GpuError",
    "GpuWarning",
    "Graph",
    "InitError",
    "Kernel",
    "KernelInfo",
    "Limits",
    "Pipeline",
    "ShapeError",
    "Timer",
    "UnsupportedError",
    "Workgroups",
    "capture",
    "init",
    "load",
    "reflect",
    "timer",
    "use",
]
