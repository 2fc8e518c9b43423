"""One way of timing for every benchmark: the host's clock around many calls and a wait for the device."""

import statistics
import sys
import time

import metalwgsl as mw

ROUNDS = 7
# A round lasts about this long, so that the last wait is a small share of it.
ROUND_SECONDS = 0.03
MAX_CALLS = 1000


def open_gpu():
    """The default backend, which must be a real GPU: other timings say nothing about a kernel's speed."""
    gpu = mw.init()
    capabilities = gpu.capabilities
    if gpu.name == "interpreter" or capabilities.device_type == "software":
        sys.exit(f"This benchmark needs a GPU, but the best adapter here is {capabilities.adapter}.")
    print(f"{capabilities.adapter}, {capabilities.api}, driver {capabilities.driver}", flush=True)
    return gpu


def seconds_per_call(call, synchronize, calls=None):
    """The median over rounds of the mean time of a call, after a warm-up."""

    def one_round(count):
        synchronize()
        start = time.perf_counter()
        for _ in range(count):
            call()
        synchronize()
        return (time.perf_counter() - start) / count

    one_round(2)
    count = calls or max(1, min(MAX_CALLS, round(ROUND_SECONDS / one_round(2))))
    return statistics.median(one_round(count) for _ in range(ROUNDS))


def report(work, ours, peer, peer_name="PyTorch", nbytes=None, bandwidth=None):
    """Print one row. The ratio is the peer's time over ours, so more is better."""
    row = f"{work:<46} {ours * 1e6:>10.1f} us   {peer_name:<13} {peer * 1e6:>10.1f} us"
    row += f"   ratio {peer / ours:5.2f}"
    if nbytes:
        row += f"   {nbytes / ours / 1e9:7.1f} GB/s"
    if nbytes and bandwidth:
        row += f"   {nbytes / ours / bandwidth:4.0%} of bandwidth"
    print(row, flush=True)
