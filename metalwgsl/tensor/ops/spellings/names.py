"""The constants and data types, and NumPy's names for what has another in the standard."""

from math import e, inf, nan, pi

from numpy import (
    complexfloating,
    dtype,
    errstate,
    euler_gamma,
    floating,
    generic,
    get_printoptions,
    inexact,
    integer,
    isscalar,
    issubdtype,
    iterable,
    ndindex,
    number,
    printoptions,
    promote_types,
    s_,
    set_printoptions,
    seterr,
    signedinteger,
    unsignedinteger,
)  # fmt: skip

from metalwgsl.tensor import dtypes
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.ops.elementwise import functions as elementwise
from metalwgsl.tensor.ops.manipulation.functions import concat
from metalwgsl.tensor.ops.mathematics import elementary
from metalwgsl.tensor.ops.reductions import functions as reductions
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "absolute", "amax", "amin", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh",
    "around", "asanyarray", "bitwise_not", "bool", "bool_", "complex64", "complex128", "complexfloating",
    "concatenate", "conjugate", "degrees", "double", "dtype", "e", "errstate", "euler_gamma", "fabs", "fix",
    "float16", "float32", "float64", "floating", "generic", "get_printoptions", "inexact", "inf", "int8",
    "int16", "int32", "int64", "int_", "integer", "intp", "invert", "isscalar", "issubdtype", "iterable",
    "left_shift", "mod", "nan", "ndarray", "ndindex", "newaxis", "number", "pi", "power", "printoptions",
    "promote_types", "radians", "right_shift", "rint", "s_", "set_printoptions", "seterr", "signedinteger",
    "true_divide", "uint8", "uint16", "uint32", "uint64", "unsignedinteger",
]  # fmt: skip

newaxis = None
ndarray = Tensor

bool = bool_ = dtypes.BOOL
uint8, uint16, uint32, uint64 = dtypes.UINT8, dtypes.UINT16, dtypes.UINT32, dtypes.UINT64
int32 = int_ = intp = dtypes.INT32
int8, int16, int64 = dtypes.INT8, dtypes.INT16, dtypes.INT64
float16, float32, float64 = dtypes.FLOAT16, dtypes.FLOAT32, dtypes.FLOAT64
complex64, complex128 = dtypes.COMPLEX64, dtypes.COMPLEX128

absolute = fabs = elementwise.abs
power, mod, true_divide = elementwise.pow, elementwise.remainder, elementwise.divide
rint, fix, around = elementwise.round, elementwise.trunc, elementary.round
invert = bitwise_not = elementwise.bitwise_invert
left_shift, right_shift = elementwise.bitwise_left_shift, elementwise.bitwise_right_shift
arcsin, arccos, arctan, arctan2 = elementwise.asin, elementwise.acos, elementwise.atan, elementwise.atan2
arcsinh, arccosh, arctanh = elementwise.asinh, elementwise.acosh, elementwise.atanh
radians, degrees = elementary.deg2rad, elementary.rad2deg
amax, amin = reductions.max, reductions.min
conjugate = elementwise.conj
concatenate, asanyarray = concat, asarray
double = float64
