"""Random numbers on the device, under NumPy's names."""

from metalwgsl.tensor.ops.random import classic as _classic
from metalwgsl.tensor.ops.random.classic import *
from metalwgsl.tensor.ops.random.generator import *

__all__ = sorted(name for name in dir() if not name.startswith("_"))
__getattr__ = _classic.missing_name
