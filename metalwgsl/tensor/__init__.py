"""`Tensor` and its operations. Its methods call the functions that are gathered here."""

from metalwgsl.tensor.indexing import get_item as get_item
from metalwgsl.tensor.intake import asarray as asarray
from metalwgsl.tensor.intake import from_dlpack as from_dlpack
from metalwgsl.tensor.tensor import Tensor as Tensor
