"""Reductions and softmax in float32, allocation included, beside PyTorch. Needs an NVIDIA GPU."""

import math

import torch
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

LARGE = (16384, 16384)
SWEPT_SIDES = (32, 128, 512, 1024, 2048, 4096, 8192)
AWKWARD = ((10**7, 3), (3, 10**7), (4099, 4099))
SWEPT_WORK = (("sum", None), ("sum", 0), ("sum", 1), ("max", None), ("softmax", 1), ("softmax", 0))
SWEEP_CALLS = 300
PEERS = {
    "sum": lambda x, axis: x.sum(axis),
    "max": lambda x, axis: x.max() if axis is None else x.amax(axis),
    "var": lambda x, axis: x.var(axis, correction=0),
    "std": lambda x, axis: x.std(axis, correction=0),
    "argmax": lambda x, axis: x.argmax(axis),
    "softmax": lambda x, axis: x.softmax(axis),
}
# Relative to PyTorch's result in float64.
TOLERANCES = {"sum": 1e-6, "max": 0, "argmax": 0, "softmax": 1e-5, "var": 1e-5, "std": 1e-5}

gpu = open_gpu()
bandwidth = mw.measure_bandwidth()
print(f"measured bandwidth {bandwidth / 1e9:.0f} GB/s", flush=True)
our_data = mw.rand(math.prod(LARGE), seed=1)
peer_data = torch.from_numpy(our_data.numpy()).cuda()


def compare(name, shape, axis, calls=None):
    size = math.prod(shape)
    x, peer_x = our_data[:size].view(shape), peer_data[:size].view(shape)
    ours, peer = getattr(mw, name), PEERS[name]

    result = torch.from_numpy(ours(x, axis).numpy()).cuda().double()
    expected = peer(peer_x.double(), axis)
    assert result.shape == expected.shape
    assert ((result - expected).abs() <= TOLERANCES[name] * expected.abs()).all(), (name, shape, axis)

    report(
        f"{name}, {shape[0]} x {shape[1]}, {'all' if axis is None else f'axis {axis}'}",
        seconds_per_call(lambda: ours(x, axis), gpu.synchronize, calls),
        seconds_per_call(lambda: peer(peer_x, axis), torch.cuda.synchronize, calls),
        nbytes=x.nbytes + 4 * result.numel(),
        bandwidth=bandwidth,
    )


def large():
    for name in "sum", "max", "var", "std":
        for axis in None, 0, 1:
            compare(name, LARGE, axis)
    compare("argmax", LARGE, None)
    compare("softmax", (65536, 4096), 1)
    compare("softmax", LARGE, 1)
    compare("softmax", LARGE, 0)


def sweep():
    for name, axis in SWEPT_WORK:
        for side in SWEPT_SIDES:
            compare(name, (side, side), axis, SWEEP_CALLS if side <= 2048 else None)


def awkward():
    for shape in AWKWARD:
        for name, axis in SWEPT_WORK:
            compare(name, shape, axis)


if __name__ == "__main__":
    for benchmark in (large, sweep, awkward):
        benchmark()
