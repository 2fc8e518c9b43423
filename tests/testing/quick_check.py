"""Short runs of the harness, on small kernels."""

import pytest

import metalwgsl as mw
from metalwgsl.testing import KernelMismatch, check_kernel
from tests.sources import shader


def elementwise(body, type_="f32"):
    return shader(
        f"if i < arrayLength(&y) {{ {body} }}", f"read x: array<{type_}>", f"y: array<{type_}>", size=64
    )


def doubled(x):
    return {"y": x * 2}


def check(kernel, reference=None, **options):
    kernel = mw.Kernel(kernel) if isinstance(kernel, str) else kernel
    check_kernel(kernel, reference, **{"max_examples": 25, "seed": 0, **options})


def mismatch(*arguments, **options):
    with pytest.raises(KernelMismatch) as caught:
        check(*arguments, **options)
    return caught.value
