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
    KernelAssertionError,
    ShapeError,
    UnsupportedError,
)
from metalwgsl.kernel.graph import Graph, capture
from metalwgsl.kernel.grids import Workgroups
from metalwgsl.kernel.kernel import Kernel, load
from metalwgsl.kernel.timing import Timer, timer
from metalwgsl.tensor import Tensor, asarray, from_dlpack
from metalwgsl.tensor.dtypes import BOOL as bool
from metalwgsl.tensor.dtypes import FLOAT16 as float16
from metalwgsl.tensor.dtypes import FLOAT32 as float32
from metalwgsl.tensor.dtypes import FLOAT64 as float64
from metalwgsl.tensor.dtypes import INT32 as int32
from metalwgsl.tensor.dtypes import INT64 as int64
from metalwgsl.tensor.dtypes import UINT8 as uint8
from metalwgsl.tensor.dtypes import UINT32 as uint32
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
    "KernelAssertionError",
    "KernelInfo",
    "Limits",
    "Pipeline",
    "ShapeError",
    "Tensor",
    "Timer",
    "UnsupportedError",
    "Workgroups",
    "asarray",
    "bool",
    "capture",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "init",
    "int32",
    "int64",
    "load",
    "reflect",
    "timer",
    "uint8",
    "uint32",
    "use",
]
