"""Elementwise work, transposes and randn in float32, allocation included, beside PyTorch.

Needs an NVIDIA GPU. An argument picks one part: large, small, sweep, awkward or compiled.
"""

import math
import sys

import torch
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

LARGE = (16384, 16384)
SWEPT_SIDES = (32, 128, 512, 1024, 2048, 4096, 8192)
AWKWARD = ((10**7, 3), (3, 10**7), (4099, 4099))
SWEEP_CALLS = 300
SMALL_CALLS = 1000
# A fused multiply-add rounds once where two operations round twice.
FUSED_TOLERANCE = 1e-6


def five_operations(a, b):
    return abs((a + b) * a - b) * 0.5


# Each is ours, PyTorch's, the arrays that it reads or writes in full, and the error allowed.
WORK = {
    "a + b": (lambda a, b, row: a + b, lambda a, b, row: a + b, 3, 0),
    "a + row": (lambda a, b, row: a + row, lambda a, b, row: a + row, 2, 0),
    "five fused": (
        lambda a, b, row, fused=mw.fuse(five_operations): fused(a, b),
        lambda a, b, row: five_operations(a, b),
        3,
        FUSED_TOLERANCE,
    ),
    "transposed copy": (lambda a, b, row: a.T.copy(), lambda a, b, row: a.T.contiguous(), 2, 0),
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


def time_both(name, shape, ours, peer, arrays, calls, peer_name="PyTorch"):
    report(
        f"{name}, {' x '.join(map(str, shape))}",
        seconds_per_call(ours, gpu.synchronize, calls),
        seconds_per_call(peer, torch.cuda.synchronize, calls),
        peer_name,
        nbytes=4 * arrays * math.prod(shape),
        bandwidth=bandwidth,
    )


def compare(name, shape, calls=None, peer=None, peer_name="PyTorch"):
    ours, eager, arrays, tolerance = WORK[name]
    peer = peer or eager
    x, y = operands(our_data, shape), operands(peer_data, shape)
    result, expected = to_peer(ours(*x)), peer(*y)
    assert result.shape == expected.shape
    assert ((result - expected).abs() <= tolerance).all(), (name, shape)
    time_both(name, shape, lambda: ours(*x), lambda: peer(*y), arrays, calls, peer_name)


def compare_randn(shape, calls=None):
    values = to_peer(mw.randn(shape, seed=3))
    allowed = 5 / math.sqrt(values.numel())  # standard errors of the mean
    assert abs(values.mean()) < allowed and abs(values.std() - 1) < allowed, shape
    time_both("randn", shape, lambda: mw.randn(shape), lambda: torch.randn(shape, device="cuda"), 1, calls)


def compare_all(shape, calls=None):
    for name in WORK:
        compare(name, shape, calls)
    compare_randn(shape, calls)


def large():
    compare_all(LARGE)


def small():
    compare("a + b", (256,), SMALL_CALLS)


def sweep():
    for side in SWEPT_SIDES:
        compare_all((side, side), SWEEP_CALLS if side <= 2048 else None)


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
