"""Matrix products beside PyTorch with TF32 off, allocation included. Needs an NVIDIA GPU."""

import math

import torch
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

# Work: the shapes of the operands as they lie in memory, and which of them are then transposed.
PRODUCTS = {
    "matmul 4096^3": ((4096, 4096), (4096, 4096), ""),
    "matmul 8192^3": ((8192, 8192), (8192, 8192), ""),
    "matmul 1024^3": ((1024, 1024), (1024, 1024), ""),
    "matmul 4099^3": ((4099, 4099), (4099, 4099), ""),
    "matmul, 64 batches of 512^3": ((64, 512, 512), (64, 512, 512), ""),
    "matrix @ vector, 16384x16384": ((16384, 16384), (16384,), ""),
    "vector @ matrix, 16384x16384": ((16384,), (16384, 16384), ""),
    "a.T @ b, 4096^3": ((4096, 4096), (4096, 4096), "a"),
    "a @ b.T, 4096^3": ((4096, 4096), (4096, 4096), "b"),
    "matmul 256^3": ((256, 256), (256, 256), ""),
    "matmul 32x8192 @ 8192x8192": ((32, 8192), (8192, 8192), ""),
    "matmul 64x2^20 @ 2^20x64": ((64, 1 << 20), (1 << 20, 64), ""),
    "matmul, 2^20 batches of 4^3": ((1 << 20, 4, 4), (1 << 20, 4, 4), ""),
    "dot product, 2^26": ((1 << 26,), (1 << 26,), ""),
}
# In norm, against float64. TF32 would be near 3e-4.
TOLERANCES = {torch.float32: 2e-5, torch.float16: 5e-4}

gpu = open_gpu()
torch.backends.cuda.matmul.allow_tf32 = False
torch.manual_seed(0)


def compare(work, left_shape, right_shape, transposed, dtype=torch.float32):
    ta, tb = (torch.randn(shape, device="cuda", dtype=dtype) for shape in (left_shape, right_shape))
    a, b = mw.asarray(ta.cpu().numpy()), mw.asarray(tb.cpu().numpy())
    if "a" in transposed:
        a, ta = a.T, ta.T
    if "b" in transposed:
        b, tb = b.T, tb.T
    exact = ta.double() @ tb.double()
    error = torch.from_numpy((a @ b).numpy()).cuda() - exact
    # The terms are standard normal, so a result is about as large as the root of their number.
    assert error.norm() < TOLERANCES[dtype] * math.sqrt(exact.numel() * a.shape[-1]), work

    peer = seconds_per_call(lambda: ta @ tb, torch.cuda.synchronize)
    ours = seconds_per_call(lambda: a @ b, gpu.synchronize)
    report(f"{work}, {2 * exact.numel() * a.shape[-1] / ours / 1e12:.1f} TFLOP/s", ours, peer)


def compare_half_weights():
    """A row of float32 times float16 weights, which is bound by the bytes of the weights."""
    row, half = mw.randn((1, 8192), seed=1), mw.randn((8192, 8192), seed=2).astype(mw.float16)
    full = half.astype(mw.float32)
    assert mw.max(abs(row @ half - row @ full)) < TOLERANCES[torch.float32] * math.sqrt(8192)
    seconds = (seconds_per_call(lambda w=w: row @ w, gpu.synchronize) for w in (half, full))
    report("float32 row @ float16 8192x8192", *seconds, "float32")


if __name__ == "__main__":
    for work, product in PRODUCTS.items():
        compare(work, *product)
    # PyTorch has tensor cores for this one, and wgpu does not.
    compare("matmul 4096^3, float16", *PRODUCTS["matmul 4096^3"], torch.float16)
    compare_half_weights()
