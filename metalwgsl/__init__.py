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
from metalwgsl.kernel.tuning.autotune import autotune
from metalwgsl.tensor import (
    Tensor,
    all,
    any,
    argmax,
    argmin,
    argsort,
    asarray,
    cumulative_sum,
    from_dlpack,
    matmul,
    max,
    mean,
    measure_bandwidth,
    min,
    plan_access,
    plan_dispatch,
    prod,
    softmax,
    sort,
    sum,
    take,
    take_along_axis,
)
from metalwgsl.tensor.dtypes import BOOL as bool
from metalwgsl.tensor.dtypes import FLOAT16 as float16
from metalwgsl.tensor.dtypes import FLOAT32 as float32
from metalwgsl.tensor.dtypes import FLOAT64 as float64
from metalwgsl.tensor.dtypes import INT32 as int32
from metalwgsl.tensor.dtypes import INT64 as int64
from metalwgsl.tensor.dtypes import UINT8 as uint8
from metalwgsl.tensor.dtypes import UINT32 as uint32
from metalwgsl.tensor.planning.access import AccessPlan
from metalwgsl.tensor.planning.dispatch import DispatchPlan
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.reflect import reflect

__version__ = "0.1.0"

__all__ = [
    "AccessPlan",
    "AllocationError",
    "BindingError",
    "Buffer",
    "Capabilities",
    "CompileError",
    "DTypeError",
    "DeviceLostError",
    "DispatchError",
    "DispatchPlan",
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
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "asarray",
    "autotune",
    "bool",
    "capture",
    "cumulative_sum",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "init",
    "int32",
    "int64",
    "load",
    "matmul",
    "max",
    "mean",
    "measure_bandwidth",
    "min",
    "plan_access",
    "plan_dispatch",
    "prod",
    "reflect",
    "softmax",
    "sort",
    "sum",
    "take",
    "take_along_axis",
    "timer",
    "uint8",
    "uint32",
    "use",
]
