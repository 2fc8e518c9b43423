"""Linear algebra. Products and norms run on the device, and factorisations in NumPy's LAPACK on the host."""

from metalwgsl.tensor.ops.linalg.factorisations import *
from metalwgsl.tensor.ops.linalg.functions import *

__all__ = sorted(name for name in dir() if not name.startswith("_"))
