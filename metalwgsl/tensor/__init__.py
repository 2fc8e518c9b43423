"""`Tensor` and its operations.

A function is listed once, in the `__all__` of its module. Its export, method, operator and NumPy ufunc are
found by its name.
"""

import numpy as np

from metalwgsl.tensor import namespace
from metalwgsl.tensor.display import describe, show
from metalwgsl.tensor.methods import attach_methods
from metalwgsl.tensor.numpy_bridge.borrowing import accept_numpy_arguments
from metalwgsl.tensor.numpy_bridge.dispatch import call_function, call_ufunc
from metalwgsl.tensor.ops.creation.functions import fill
from metalwgsl.tensor.ops.elementwise.recording import convert
from metalwgsl.tensor.ops.indexing.subscripts import get_item, set_item
from metalwgsl.tensor.ops.spellings.ufunc_methods import attach_ufunc_methods
from metalwgsl.tensor.registry import PUBLIC, operations

PUBLIC.update({name: value for name, value in vars(namespace).items() if not name.startswith("_")})
vars(operations).update(PUBLIC)
vars(operations).update(
    {
        each.__name__: each
        for each in (call_function, call_ufunc, convert, describe, fill, get_item, set_item, show)
    }
)
attach_ufunc_methods()
accept_numpy_arguments("metalwgsl", vars(namespace), np)
attach_methods(vars(namespace))
