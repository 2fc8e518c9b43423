"""Elementwise work, transposes and randn in float32, allocation included, beside PyTorch.

Needs an NVIDIA GPU. An argument picks one part: large, small, sweep, awkward or compiled.
"""

import functools
import math
import sys

import torch
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

LARGE = (16384, 16384)
SWEPT_SIDES = (32, 128, 512, 1024, 2048, 4096, 8192)
AWKWARD = ((10**7, 3), (3, 10**7), (4099, 4099))
# A round has this many calls, or as many as cover this many elements if that is fewer.
ROUND_CALLS = 300
ROUND_ELEMENTS = 1 << 32
SMALL_CALLS = 1000


# What fusing gains depends on the arrays that eager execution reads and writes: 14 here, and 13 below.
def five_operations(a, b):
    return abs((a + b) * a - b) * b


def five_with_a_number(a, b):
    return abs((a + b) * a - b) * 0.5


def fused_and_eager(function):
    fused = mw.fuse(function)
    return lambda a, b, row: fused(a, b), lambda a, b, row: function(a, b), 3


# Each has our call, PyTorch's, and the arrays that it must read or write in full.
WORK = {
    "a + b": (lambda a, b, row: a + b, lambda a, b, row: a + b, 3),
    "a + row": (lambda a, b, row: a + row, lambda a, b, row: a + row, 2),
    "transposed copy": (lambda a, b, row: a.T.copy(), lambda a, b, row: a.T.contiguous(), 2),
    "five fused": fused_and_eager(five_operations),
    "five fused, one a number": fused_and_eager(five_with_a_number),
}


def to_peer(tensor):
    return torch.from_numpy(tensor.numpy()).cuda()


gpu = open_gpu()
bandwidth = mw.measure_bandwidth()
print(f"measured bandwidth {bandwidth / 1e9:.0f} GB/s", flush=True)
our_data = [mw.rand(math.prod(LARGE), seed=seed) for seed in (1, 2)]
peer_data = [to_peer(each) for each in our_data]


def operands(data, shape):
    a, b = (each[: math.prod(shape)].view(shape) for each in data)
    return a, b, data[1][: shape[-1]]


def time_both(name, shape, ours, peer, arrays, calls=None, peer_name="PyTorch"):
    calls = calls or min(ROUND_CALLS, ROUND_ELEMENTS // math.prod(shape))
    report(
        f"{name}, {' x '.join(map(str, shape))}",
        seconds_per_call(ours, gpu.synchronize, calls),
        seconds_per_call(peer, torch.cuda.synchronize, calls),
        peer_name,
        nbytes=4 * arrays * math.prod(shape),
        bandwidth=bandwidth,
    )


def compare(name, shape, calls=None, peer=None, peer_name="PyTorch"):
    ours, eager, arrays = WORK[name]
    peer = peer or eager
    x, y = operands(our_data, shape), operands(peer_data, shape)
    assert torch.equal(to_peer(ours(*x)), eager(*y)), (name, shape)
    time_both(name, shape, lambda: ours(*x), lambda: peer(*y), arrays, calls, peer_name)


def compare_randn(shape):
    values = to_peer(mw.randn(shape, seed=3))
    allowed = 5 / math.sqrt(values.numel())  # standard errors of the mean
    assert max(abs(values.mean()), abs(values.std() - 1)) < allowed, shape
    time_both("randn", shape, lambda: mw.randn(shape), lambda: torch.randn(shape, device="cuda"), 1)


@mw.fuse
def gelu(x):
    return 0.5 * x * (1 + mw.tanh(0.7978846 * (x + 0.044715 * x**3)))


def compare_gelu():
    """A fused function beside the kernel that PyTorch has for it."""
    x = mw.randn(LARGE, seed=4)
    peer = functools.partial(torch.nn.functional.gelu, to_peer(x), approximate="tanh")
    assert torch.allclose(to_peer(gelu(x)), peer(), rtol=1e-6, atol=1e-6)
    time_both("fused GELU", LARGE, lambda: gelu(x), peer, 2)


def compare_all(shape):
    for name in "a + b", "a + row", "five fused", "transposed copy":
        compare(name, shape)
    compare_randn(shape)


def large():
    compare_all(LARGE)
    compare("five fused, one a number", LARGE)
    compare_gelu()


def small():
    compare("a + b", (256,), SMALL_CALLS)


def sweep():
    for side in SWEPT_SIDES:
        compare_all((side, side))


def awkward():
    for shape in AWKWARD:
        compare_all(shape)


def compiled():
    function = torch.compile(five_operations, dynamic=False, options={"compile_threads": 1})
    compare("five fused", LARGE, peer=lambda a, b, row: function(a, b), peer_name="torch.compile")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (large, small, sweep, awkward, compiled)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(f"The parts are {', '.join(parts)}.")
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
