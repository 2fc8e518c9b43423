"""Fourier transforms on the device: the array API's `fft` extension, and NumPy's 2-D forms."""

from metalwgsl.tensor.ops.fft.functions import *

__all__ = sorted(name for name in dir() if not name.startswith("_"))
