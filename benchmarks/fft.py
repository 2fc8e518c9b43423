"""Fourier transforms in single precision beside cuFFT through CuPy, with allocation included.

Every result is compared in full with cuFFT's.
"""

import cupy
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

# (function, shape)
TRANSFORMS = [
    ("fft", (4096, 4096)),
    ("fft2", (4096, 4096)),
    ("fft", (1 << 24,)),
    ("fft", (1 << 16, 256)),
    ("fft", (1 << 14, 1000)),
    ("fft", (1 << 14, 1009)),
    ("fftn", (256, 256, 256)),
    ("rfft", (4096, 4096)),
    ("irfft", (4096, 2049)),
    ("rfft", (1 << 24,)),
    ("rfft2", (1080, 1920)),
]
TOLERANCE = 2e-6


def measure(gpu, name, shape):
    x = mw.randn(shape, seed=1)
    if not name.startswith("rfft"):
        x = x + 1j * mw.randn(shape, seed=2)
    if name == "irfft":  # cuFFT leaves open what an imaginary part at either end does.
        x[:, :: shape[1] - 1] = 0
    peer, ours, theirs = cupy.asarray(x.numpy()), getattr(mw.fft, name), getattr(cupy.fft, name)
    expected = theirs(peer)
    assert norm(cupy.asarray(ours(x).numpy()) - expected) <= TOLERANCE * norm(expected), (name, shape)
    seconds = seconds_per_call(lambda: ours(x), gpu.synchronize)
    peer_seconds = seconds_per_call(lambda: theirs(peer), cupy.cuda.runtime.deviceSynchronize)
    report(f"{name} {'x'.join(map(str, shape))}", seconds, peer_seconds, "cuFFT", x.nbytes + expected.nbytes)


def norm(array):
    return float((abs(array) ** 2).sum()) ** 0.5


def main():
    gpu = open_gpu()
    for name, shape in TRANSFORMS:
        measure(gpu, name, shape)


if __name__ == "__main__":
    main()
