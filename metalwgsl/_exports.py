"""The public interface: every name imported here is an attribute of `metalwgsl`."""

from metalwgsl.backends.protocol import GpuBackend as GpuBackend
from metalwgsl.backends.selection import init as init
from metalwgsl.backends.selection import use as use
from metalwgsl.errors import AllocationError as AllocationError
from metalwgsl.errors import BindingError as BindingError
from metalwgsl.errors import CompileError as CompileError
from metalwgsl.errors import DeviceLostError as DeviceLostError
from metalwgsl.errors import DispatchError as DispatchError
from metalwgsl.errors import DTypeError as DTypeError
from metalwgsl.errors import GpuError as GpuError
from metalwgsl.errors import GpuWarning as GpuWarning
from metalwgsl.errors import InitError as InitError
from metalwgsl.errors import KernelAssertionError as KernelAssertionError
from metalwgsl.errors import ShapeError as ShapeError
from metalwgsl.errors import UnsupportedError as UnsupportedError
from metalwgsl.kernel.graph import Graph as Graph
from metalwgsl.kernel.graph import capture as capture
from metalwgsl.kernel.grids import Workgroups as Workgroups
from metalwgsl.kernel.indirect import Indirect as Indirect
from metalwgsl.kernel.kernel import Kernel as Kernel
from metalwgsl.kernel.kernel import load as _load
from metalwgsl.kernel.module import Module as Module
from metalwgsl.kernel.profiling import Profile as Profile
from metalwgsl.kernel.profiling import profile as profile
from metalwgsl.kernel.textures.texture import Texture as Texture
from metalwgsl.kernel.timing import Timer as Timer
from metalwgsl.kernel.timing import timer as timer
from metalwgsl.runtime.buffer import Buffer as Buffer
from metalwgsl.runtime.capabilities import Capabilities as Capabilities
from metalwgsl.runtime.capabilities import Limits as Limits
from metalwgsl.runtime.dispatch_spec import DispatchSpec as DispatchSpec
from metalwgsl.runtime.dispatch_spec import Pipeline as Pipeline
from metalwgsl.runtime.textures.sampler import Sampler as Sampler
from metalwgsl.tensor.namespace import *
from metalwgsl.tensor.numpy_bridge.borrowing import with_array_files as _with_array_files
from metalwgsl.tensor.planning.access import AccessPlan as AccessPlan
from metalwgsl.tensor.planning.dispatch import DispatchPlan as DispatchPlan
from metalwgsl.tensor.tensor import Tensor as Tensor
from metalwgsl.tuning.autotune import autotune as autotune
from metalwgsl.wgsl.info import KernelInfo as KernelInfo
from metalwgsl.wgsl.reflect.reflection import reflect as reflect

load = _with_array_files(_load)
