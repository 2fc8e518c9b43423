"""Reflection time against the length of the file, beside naga's whole run on the same file. Needs no GPU."""

import itertools
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import metalwgsl as mw

ROUNDS = 7
LINES_PER_PART = 20
PART = """\
struct Item{n} {{ mass: f32, position: vec3f, history: array<vec4f, SLOTS> }}
@group({group}) @binding({n}) var<storage, read_write> items{n}: array<Item{n}>;
const DAMPING{n} = 0.5 + f32({n}) / 1000.0;
// Moves one item, and keeps its last few positions.
fn step{n}(index: u32, dt: f32) -> f32 {{
    if index >= arrayLength(&items{n}) {{
        return 0.0;
    }}
    let item = &items{n}[index];
    var energy = 0.0;
    for (var slot = 1u; slot < SLOTS; slot++) {{
        let moved = (*item).history[slot].xyz - (*item).history[slot - 1u].xyz;
        energy += 0.5 * (*item).mass * dot(moved, moved) / (dt * dt);
        (*item).history[slot - 1u] = (*item).history[slot];
    }}
    (*item).position += vec3<f32>(0.0, -9.8 * DAMPING{n}, 0.0) * dt;
    (*item).history[SLOTS - 1u] = vec4f((*item).position, energy);
    return clamp(energy, 0.0, 1e6);
}}
"""
_serial = itertools.count()


def shader(parts):
    """Every line is used by the entry point. No two texts are equal, so no cache helps."""
    calls = "".join(f"    _ = step{n}(id.x, 0.01);\n" for n in range(parts))
    return (
        f"const SLOTS = 4u; // {next(_serial)}\n"
        + "".join(PART.format(n=n, group=n % 4) for n in range(parts))
        + f"@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{\n{calls}}}\n"
    )


def reflect_seconds(parts):
    text = shader(parts)
    start = time.process_time()
    info = mw.reflect(text)
    seconds = time.process_time() - start
    assert [(b.used, b.stride) for b in info.bindings.values()] == [(True, 96)] * parts
    return seconds


def naga_seconds(naga, parts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "shader.wgsl"
        path.write_text(shader(parts))
        start = time.perf_counter()
        subprocess.run([naga, path], check=True, capture_output=True)
        return time.perf_counter() - start


def main():
    naga = shutil.which("naga")
    for lines in (1000, 2000, 4000, 8000, 16000):
        parts = lines // LINES_PER_PART
        ours = statistics.median(reflect_seconds(parts) for _ in range(ROUNDS))
        row = f"{lines:>6} lines {ours * 1e3:7.1f} ms CPU {ours / lines * 1e6:6.1f} us a line"
        if naga:
            row += (
                f"   naga {statistics.median(naga_seconds(naga, parts) for _ in range(ROUNDS)) * 1e3:7.1f} ms"
            )
        print(row, flush=True)


if __name__ == "__main__":
    main()
