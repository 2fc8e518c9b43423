"""Fourier transforms on the device: the array API's `fft` extension, and NumPy's 2-D forms."""

from functools import partial as _partial

import numpy as _np

from metalwgsl.tensor.numpy_bridge import borrowing as _borrowing
from metalwgsl.tensor.ops.fft.functions import *

__all__ = sorted(name for name in dir() if not name.startswith("_"))
__getattr__ = _partial(_borrowing.missing_name, __name__, _np.fft, __all__)
_borrowing.accept_numpy_arguments(__name__, globals(), _np.fft)
