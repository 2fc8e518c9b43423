"""Checks an installed metalwgsl. The noxfile runs this outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import metalwgsl as mw

package = Path(mw.__file__).parent
assert "site-packages" in package.parts, package
assert (package / "py.typed").exists()

Path("square.wgsl").write_text("""
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] = x[id.x] * x[id.x]; }
}""")
for program in ([sys.executable, "-m", "metalwgsl"], ["metalwgsl"]):
    output = subprocess.check_output([*program, "run", "square.wgsl", "--in", "x=1,2,3", "--json"])
    assert json.loads(output)["outputs"] == {"y": [1, 4, 9]}

host = np.arange(12, dtype=np.float32).reshape(3, 4)
tensor = mw.asarray(host)
np.testing.assert_array_equal(mw.sum((tensor + 1) @ tensor.T, axis=0).numpy(), ((host + 1) @ host.T).sum(0))
