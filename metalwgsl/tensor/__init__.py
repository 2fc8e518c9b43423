"""`Tensor` and its operations. Its methods call the functions that are gathered here."""

from metalwgsl.tensor.bandwidth import measure_bandwidth as measure_bandwidth
from metalwgsl.tensor.gathers.functions import take as take
from metalwgsl.tensor.gathers.functions import take_along_axis as take_along_axis
from metalwgsl.tensor.indexing import get_item as get_item
from metalwgsl.tensor.intake import asarray as asarray
from metalwgsl.tensor.intake import from_dlpack as from_dlpack
from metalwgsl.tensor.planner import plan_access as plan_access
from metalwgsl.tensor.planner import plan_dispatch as plan_dispatch
from metalwgsl.tensor.products.functions import matmul as matmul
from metalwgsl.tensor.reductions.functions import all as all
from metalwgsl.tensor.reductions.functions import any as any
from metalwgsl.tensor.reductions.functions import argmax as argmax
from metalwgsl.tensor.reductions.functions import argmin as argmin
from metalwgsl.tensor.reductions.functions import max as max
from metalwgsl.tensor.reductions.functions import mean as mean
from metalwgsl.tensor.reductions.functions import min as min
from metalwgsl.tensor.reductions.functions import prod as prod
from metalwgsl.tensor.reductions.functions import sum as sum
from metalwgsl.tensor.reductions.softmax import softmax as softmax
from metalwgsl.tensor.scans.functions import cumulative_sum as cumulative_sum
from metalwgsl.tensor.sorts.functions import argsort as argsort
from metalwgsl.tensor.sorts.functions import sort as sort
from metalwgsl.tensor.tensor import Tensor as Tensor
