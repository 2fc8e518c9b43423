"""`Tensor` and its operations.

A function is listed once, in the `__all__` of its module. Its export, method, operator and NumPy ufunc are
found by its name.
"""

from metalwgsl.tensor import namespace
from metalwgsl.tensor.display import describe
from metalwgsl.tensor.methods import attach_methods
from metalwgsl.tensor.ops.creation.functions import fill
from metalwgsl.tensor.ops.elementwise.launching import convert
from metalwgsl.tensor.ops.indexing.subscripts import get_item, set_item
from metalwgsl.tensor.registry import PUBLIC, operations

PUBLIC.update({name: value for name, value in vars(namespace).items() if not name.startswith("_")})
vars(operations).update(
    PUBLIC, convert=convert, describe=describe, fill=fill, get_item=get_item, set_item=set_item
)
attach_methods()
