"""The data types by their public names, and NumPy's names for functions of the standard."""

from metalwgsl.tensor import dtypes
from metalwgsl.tensor.ops.elementwise import functions as elementwise

__all__ = [
    "absolute", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "bool", "float16",
    "float32", "float64", "int32", "int64", "invert", "left_shift", "power", "right_shift", "rint", "uint8",
    "uint32",
]  # fmt: skip

bool = dtypes.BOOL
uint8, uint32 = dtypes.UINT8, dtypes.UINT32
int32, int64 = dtypes.INT32, dtypes.INT64
float16, float32, float64 = dtypes.FLOAT16, dtypes.FLOAT32, dtypes.FLOAT64

absolute = elementwise.abs
power = elementwise.pow
rint = elementwise.round
invert = elementwise.bitwise_invert
left_shift, right_shift = elementwise.bitwise_left_shift, elementwise.bitwise_right_shift
arcsin, arccos, arctan, arctan2 = elementwise.asin, elementwise.acos, elementwise.atan, elementwise.atan2
arcsinh, arccosh, arctanh = elementwise.asinh, elementwise.acosh, elementwise.atanh
