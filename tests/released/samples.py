"""One of everything that can be pickled. Run against a release, this file writes them to a pickle."""

import importlib
import pickle
import sys

import numpy as np

import metalwgsl as mw
from metalwgsl import msl, testing

SOURCE = """#include "twice.wgsl"
override width = 1u;
struct Params { by: vec2f, turn: mat2x2f }
@group(0) @binding(0) var<storage, read_write> x: array<T>;
@group(0) @binding(1) var<storage, read> params: Params;
@group(0) @binding(2) var<storage, read_write> unused: atomic<u32>;
@compute @workgroup_size(width) fn main() { x[0] = twice(x[0]) * params.by.x; }
"""
PARAMS = {"by": [3, 0], "turn": np.eye(2)}


def samples(folder):
    (folder / "twice.wgsl").write_text("fn twice(v: T) -> T { return v + v; }\n")
    gpu = mw.init("interpreter")
    kernel = mw.Kernel(SOURCE, defines={"T": "f32"}, include_dirs=[folder], backend=gpu)
    x = np.ones(1, np.float32)
    errors = []
    for mistake in (lambda: mw.Kernel("fn"), lambda: mw.take(mw.ones(2, backend=gpu), [5])):
        try:
            mistake()
        except mw.GpuError as error:
            errors.append(type(error)(*error.args))  # Dask would pickle its traceback too.
    modules = map(
        importlib.import_module, ["metalwgsl", "metalwgsl.testing", "metalwgsl.msl", "metalwgsl.dask"]
    )
    return {
        "kernel": kernel,
        "tuned": mw.autotune(kernel, {"width": [1]}, 1, x=x, params=PARAMS),
        "info": kernel.info,
        "tensor": mw.asarray([[1, 2], [3, 4]], backend=gpu).T,
        "grid": mw.Workgroups(2, 3),
        "capabilities": mw.Capabilities("card", "Vulkan", mw.Limits(max_bind_groups=5), frozenset({"f16"})),
        "dispatch plan": mw.plan_dispatch((100, 3)),
        "access plan": mw.plan_access(mw.ones((4, 8), backend=gpu)),
        "translation": msl.Translation("kernel", "main_", {"x": 0}, ("x",), 30, (), (1, 1, 1), (2, 4)),
        "findings": testing.sanitize(kernel, 2, x=x, params=PARAMS),
        "errors": errors,
        "names": {
            (module.__name__, name): getattr(module, name) for module in modules for name in module.__all__
        },
    }


if __name__ == "__main__":
    from pathlib import Path

    Path(sys.argv[1]).write_bytes(pickle.dumps(samples(Path()), protocol=4))
