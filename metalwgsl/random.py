"""Random numbers on the device, under NumPy's names."""

from metalwgsl.tensor.ops.random.classic import *
from metalwgsl.tensor.ops.random.generator import *

__all__ = sorted(name for name in dir() if not name.startswith("_"))
