"""Linear algebra. Products and norms run on the device, and factorisations in NumPy's LAPACK on the host."""

from functools import partial as _partial

import numpy as _np

from metalwgsl.tensor.numpy_bridge import borrowing as _borrowing
from metalwgsl.tensor.ops.linalg.factorisations import *
from metalwgsl.tensor.ops.linalg.functions import *

__all__ = sorted(name for name in dir() if not name.startswith("_"))
__getattr__ = _partial(_borrowing.missing_name, __name__, _np.linalg, __all__)
_borrowing.accept_numpy_arguments(__name__, globals(), _np.linalg)
