"""cumulative_sum, sort, argsort and take beside PyTorch and CuPy, with allocation included.

PyTorch's sort always returns the indices too, so CuPy's keys-only sort is timed as well.
Every result is compared in full with PyTorch's.
"""

import cupy
import torch
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

# (shape, axis)
SCANS = [
    ((1 << 28,), 0),
    ((1 << 24,), 0),
    ((1 << 20,), 0),
    ((16384, 16384), 1),
    ((16384, 16384), 0),
    ((4099, 4099), 1),
    ((10**7, 3), 1),
    ((3, 10**7), 1),
    ((10**6, 3), 0),
]
SORTS = [
    ((1 << 26,), 0),
    ((1 << 20,), 0),
    ((1 << 17,), 0),
    ((1 << 14,), 0),
    ((1 << 21, 32), 1),
    ((1 << 16, 1024), 1),
    ((4099, 4099), 1),
    ((4099, 4099), 0),
    ((64, 1 << 18), 1),
]
FLOAT_SCAN_TOLERANCE = 1e-6


def on_cuda(tensor):
    return torch.from_numpy(tensor.numpy()).cuda()


def describe(operation, x, axis):
    shape = f"2^{x.size.bit_length() - 1}" if x.ndim == 1 else f"{x.shape[0]}x{x.shape[1]} axis {axis}"
    return f"{operation} {x.dtype} {shape}"


def compare(work, gpu, ours, peers, nbytes=None):
    seconds = seconds_per_call(ours, gpu.synchronize)
    for name, peer in peers.items():
        report(work, seconds, seconds_per_call(peer, torch.cuda.synchronize), name, nbytes)


def scan(gpu, x, axis):
    peer = on_cuda(x)
    result = on_cuda(mw.cumulative_sum(x, axis=axis))
    if x.dtype == mw.int32:
        assert torch.equal(result, peer.cumsum(axis, dtype=torch.int32))
    else:
        exact = peer.cumsum(axis, dtype=torch.float64)
        assert torch.allclose(result.double(), exact, rtol=FLOAT_SCAN_TOLERANCE, atol=0)
        assert torch.equal(result, on_cuda(mw.cumulative_sum(x, axis=axis))), "It must repeat bit for bit."
    peers = {"PyTorch": lambda: peer.cumsum(axis, dtype=peer.dtype)}
    work = describe("cumulative_sum", x, axis)
    compare(work, gpu, lambda: mw.cumulative_sum(x, axis=axis), peers, 2 * x.nbytes)


def sort(gpu, x, axis):
    peer = on_cuda(x)
    values, indices = peer.sort(dim=axis, stable=True)
    assert torch.equal(on_cuda(mw.sort(x, axis=axis)), values)
    assert torch.equal(on_cuda(mw.argsort(x, axis=axis)).long(), indices)
    sorts = {"PyTorch": lambda: peer.sort(dim=axis, stable=True)}
    argsorts = {"PyTorch": lambda: peer.argsort(dim=axis, stable=True)}
    if x.ndim == 1:
        keys = cupy.from_dlpack(peer)
        sorts["CuPy"], argsorts["CuPy"] = lambda: cupy.sort(keys), lambda: cupy.argsort(keys)
    compare(describe("sort", x, axis), gpu, lambda: mw.sort(x, axis=axis), sorts)
    compare(describe("argsort", x, axis), gpu, lambda: mw.argsort(x, axis=axis), argsorts)


def take(gpu, x):
    """A random permutation of the first axis. PyTorch's check of the indices does not wait, and ours does."""
    order = mw.argsort(mw.rand(len(x), seed=2))
    peer, peer_order = on_cuda(x), on_cuda(order)
    for mode in ("raise", "clip"):
        assert torch.equal(on_cuda(mw.take(x, order, axis=0, mode=mode)), peer.index_select(0, peer_order))
        compare(
            describe(f"take ({mode})", x, 0),
            gpu,
            lambda mode=mode: mw.take(x, order, axis=0, mode=mode),
            {"PyTorch": lambda: peer.index_select(0, peer_order)},
        )


def main():
    gpu = open_gpu()
    scan(gpu, (mw.rand(1 << 28, seed=1) * 1000).astype(mw.int32), 0)
    for shape, axis in SCANS:
        scan(gpu, mw.rand(shape, seed=1), axis)
    for shape, axis in SORTS:
        sort(gpu, mw.randn(shape, seed=1), axis)
    for shape in ((1 << 26,), (1 << 16, 1024)):
        take(gpu, mw.randn(shape, seed=1))


if __name__ == "__main__":
    main()
