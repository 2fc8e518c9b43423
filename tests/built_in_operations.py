"""Operations that between them run every built-in kernel. Each gives a tensor on the default backend."""

from unittest import mock

import numpy as np

import metalwgsl as mw
from metalwgsl.kernel.builtin import builtin_kernel

# Of the largest result. WGSL lets a driver approximate, and add in any order.
FLOAT_TOLERANCE = 1e-5


def assert_agrees(result, expected):
    if expected.dtype.kind in "fc":
        tolerance = FLOAT_TOLERANCE * np.abs(expected).max()
        np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, strict=True)
    else:
        np.testing.assert_array_equal(result, expected, strict=True)


def integers(*shape, dtype=np.int32):
    return mw.asarray(np.random.default_rng(0).integers(-1000, 1000, shape).astype(dtype))


def floats(*shape):
    return mw.asarray(np.random.default_rng(0).normal(size=shape).astype(np.float32))


def run_directly(file, entry_point, output, inputs=(), **defines):
    """For a kernel whose output no public function returns. The grid has a workgroup to spare."""
    kernel = builtin_kernel(mw.init(), file, entry_point, **defines)
    shape = (300, *kernel.info.bindings[output].dtype.shape)
    arguments = {name: integers(*shape, dtype=np.uint32) for name in inputs}
    arguments[output] = mw.empty(shape, dtype=mw.uint32)
    kernel(600, **arguments)
    return arguments[output]


def through_a_texture(tensor):
    with mock.patch("metalwgsl.kernel.textures.rows._pays", return_value=True):
        return mw.asarray(mw.Texture(tensor.numpy()).numpy())


def launch_indirectly():
    count = mw.zeros(1, dtype=mw.uint32)
    kernel = mw.Kernel(
        "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;"
        "@compute @workgroup_size(2) fn main() { atomicAdd(&count, 1u); }"
    )
    kernel(mw.Indirect(mw.asarray(np.uint32([3, 2, 1]))), count=count)
    return count


OPERATIONS = {
    "a texture of an odd width": lambda: through_a_texture(integers(5, 7, dtype=np.uint8)),
    "add": lambda: floats(7, 301) + floats(301),
    "add, transposed": lambda: integers(70, 45).T + integers(45, 70),
    "exp and log": lambda: mw.fuse(lambda x: mw.log(mw.exp(x) + 2))(floats(301)),
    "sin and remainder": lambda: mw.fuse(lambda x: mw.sin(x) + x % 3)(floats(301)),
    "floor_divide": lambda: integers(301) // -7,
    "rand": lambda: mw.rand((301,), seed=1),
    "rand, float64": lambda: mw.rand((301,), seed=1, dtype=mw.float64),
    "sum": lambda: mw.sum(integers(70_001)),
    "mean of rows": lambda: mw.mean(floats(5, 1031), axis=1),
    "argmax of columns": lambda: mw.argmax(integers(2100, 36), axis=0),
    "any": lambda: mw.any(integers(9, 37) > 980, axis=1),
    "softmax": lambda: mw.softmax(floats(3, 1028)),
    "softmax of a long row": lambda: mw.softmax(floats(33_001)),
    "matmul": lambda: floats(70, 36) @ floats(36, 68),
    "matmul by a vector": lambda: floats(9, 1100) @ floats(1100),
    "cumulative_sum": lambda: mw.cumulative_sum(integers(3, 2500), axis=1),
    "cumulative_sum of columns": lambda: mw.cumulative_sum(integers(2, 300, 3), axis=1),
    "sort of tiny rows": lambda: mw.sort(integers(70, 9)),
    "sort of short rows": lambda: mw.sort(floats(13, 100)),
    "argsort of a long row": lambda: mw.argsort(integers(2500)),
    "sort of 64-bit keys": lambda: mw.sort(integers(9, dtype=np.int64)),
    "take": lambda: mw.take(floats(1000, 3), integers(301), axis=0),
    "erf": lambda: mw.erf(floats(301)),
    "complex exp and product": lambda: mw.exp(floats(301) * 1j) * (floats(301) + 2j),
    "fft": lambda: mw.fft.fft(floats(3, 240)),
    "a mask": lambda: integers(9001)[integers(9001) > 0],
    "scatter": lambda: mw.bincount(integers(3001) & 63, minlength=64),
    "searchsorted": lambda: mw.searchsorted(mw.arange(-999, 999, 7, dtype=mw.int32), integers(301)),
    "searchsorted in a tree": lambda: mw.searchsorted(mw.arange(-99, 99, dtype=mw.int32), integers(1 << 16)),
    "poisson": lambda: mw.random.default_rng(1).poisson(3.0, 101),
    "an indirect grid": launch_indirectly,
    "scramble": lambda: run_directly("bandwidth.wgsl", "scramble", "sink", WORKGROUP_SIZE=64),
    "copy": lambda: run_directly("bandwidth.wgsl", "copy", "sink", ["source"], WORKGROUP_SIZE=64),
    "poison": lambda: run_directly("reset_words.wgsl", "poison", "words"),
    "restore": lambda: run_directly("reset_words.wgsl", "restore", "words", ["original"]),
}
