"""Launch overhead, transfers and a user's own kernel, beside PyTorch and CuPy. Needs an NVIDIA GPU."""

import itertools

import cupy
import numpy as np
import torch
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

ADD = """
@group(0) @binding(0) var<storage, read> a: array<vec4f>;
@group(0) @binding(1) var<storage, read> b: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> c: array<vec4f>;

@compute @workgroup_size(256)
fn add(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&c) { c[id.x] = a[id.x] + b[id.x]; }
}
"""
SAXPY = """
struct Params { a: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(256)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] += params.a * x[id.x]; }
}
"""
CUDA_ADD = """
extern "C" __global__ void add(const float4* a, const float4* b, float4* c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = make_float4(a[i].x + b[i].x, a[i].y + b[i].y, a[i].z + b[i].z, a[i].w + b[i].w);
}
"""
LAUNCHES = 1000

gpu = open_gpu()
random = np.random.default_rng(0)


def compare(work, ours, peer, calls=None, **columns):
    peer_seconds = seconds_per_call(peer, torch.cuda.synchronize, calls)
    report(work, seconds_per_call(ours, gpu.synchronize, calls), peer_seconds, **columns)


def operands(count):
    """Two inputs and a poisoned output: on the host, on our device and on PyTorch's."""
    host = [random.random(count, np.float32), random.random(count, np.float32)]
    host.append(np.full(count, np.nan, np.float32))
    return host, [gpu.create_buffer(x) for x in host], [torch.from_numpy(x).cuda() for x in host]


def small_launches():
    add = mw.Kernel(ADD)
    host, (a, b, c), (ta, tb, tc) = operands(256)
    compare("launch by name", lambda: add(a=a, b=b, c=c), lambda: torch.add(ta, tb, out=tc), LAUNCHES)
    np.testing.assert_array_equal(gpu.read_buffer(c), host[0] + host[1])

    def launch_and_read():
        add(a=a, b=b, c=c)
        return gpu.read_buffer(c)

    compare("launch and read 1 KiB", launch_and_read, lambda: torch.add(ta, tb, out=tc).cpu(), LAUNCHES)
    np.testing.assert_array_equal(launch_and_read(), host[0] + host[1])


def changing_parameter():
    saxpy = mw.Kernel(SAXPY)
    x, y = gpu.create_buffer(np.ones(256, np.float32)), gpu.create_buffer(np.zeros(256, np.float32))
    tx, ty = torch.ones(256, device="cuda"), torch.zeros(256, device="cuda")
    ours, theirs = (itertools.cycle(map(float, range(100))) for _ in range(2))
    compare(
        "launch with a new parameter",
        lambda: saxpy(x=x, y=y, params={"a": next(ours)}),
        lambda: ty.add_(tx, alpha=next(theirs)),
        LAUNCHES,
    )
    np.testing.assert_array_equal(gpu.read_buffer(y), ty.cpu().numpy())


def replay():
    """Two launches that swap buffers, so that each needs its own bindings and depends on the last."""
    add, raw_add = mw.Kernel(ADD), cupy.RawKernel(CUDA_ADD, "add")
    host, (a, b, c), _ = operands(256)
    ca, cb, cc = map(cupy.asarray, host)
    count = np.int32(64)
    with mw.capture() as graph:
        add(a=a, b=b, c=c)
        add(a=c, b=b, c=a)

    def cupy_launches():
        for _ in range(LAUNCHES // 2):
            raw_add((1,), (256,), (ca, cb, cc, count))
            raw_add((1,), (256,), (cc, cb, ca, count))

    ours = seconds_per_call(lambda: graph.replay(LAUNCHES // 2), gpu.synchronize, 1)
    peer = seconds_per_call(cupy_launches, cupy.cuda.Device().synchronize, 1)
    report("launch in replay", ours / LAUNCHES, peer / LAUNCHES, "CuPy")
    np.testing.assert_array_equal(gpu.read_buffer(a), ca.get())


def large_add():
    add = mw.Kernel(ADD)
    host, (a, b, c), (ta, tb, tc) = operands(1 << 28)
    ours, peer = lambda: add(a=a, b=b, c=c), lambda: torch.add(ta, tb, out=tc)
    compare("a user's vec4f add, 2^28", ours, peer, nbytes=3 * c.nbytes)
    np.testing.assert_array_equal(gpu.read_buffer(c), host[0] + host[1])


def transfers():
    host = random.random(1 << 26, np.float32)
    ours, theirs = gpu.create_buffer(host), torch.from_numpy(host).cuda()
    upload, download = lambda: gpu.create_buffer(host), lambda: gpu.read_buffer(ours)
    compare("upload 256 MiB", upload, lambda: torch.from_numpy(host).cuda(), 1, nbytes=host.nbytes)
    compare("download 256 MiB", download, lambda: theirs.cpu().numpy(), 1, nbytes=host.nbytes)
    np.testing.assert_array_equal(gpu.read_buffer(upload()), host)


if __name__ == "__main__":
    for benchmark in (small_launches, changing_parameter, replay, large_add, transfers):
        benchmark()
