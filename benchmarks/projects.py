"""What a project of several kernels costs: bound and indirect launches, and linking against its size."""

import itertools
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import report, seconds_per_call

import metalwgsl as mw

LAUNCHES = 1000
ROUNDS = 3
MODULE_COUNTS = (25, 50, 100, 200)
PASSES = """
struct Params { step: u32, unused: f32 }
@group(0) @binding(0) var<storage, read_write> total: array<u32>;
@group(0) @binding(1) var<storage> gain: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;
@compute @workgroup_size(64)
fn add(@builtin(global_invocation_id) id: vec3u) { total[id.x] += gain[id.x] * params.step; }
@compute @workgroup_size(1) fn other() {}
"""
# Every module has the same names, and one function that nothing uses.
MODULE = """
const OWN = {n}u;
fn unused(x: f32) -> f32 {{ return sin(x) * cos(x); }}
fn twice(x: u32) -> u32 {{ return x + x; }}
fn value() -> u32 {{ return twice(OWN) + common::ONE; }}
"""
FORMS = {
    "naga_oil": (".wgsl", "#define_import_path lib::{}\n", "#import lib::{}\n"),
    "WESL": (".wesl", "", "import package::parts::{};\n"),
}
_serial = itertools.count()


def time_launches(gpu):
    module, kernel = mw.Module(PASSES), mw.Kernel(PASSES, "add")
    total, gain, params = (
        module.buffer("total", 64),
        module.buffer("gain", [1] * 64),
        {"step": 1, "unused": 0},
    )
    step, counts = module.bind(total=total, gain=gain, params=params), gpu.create_buffer([1, 1, 1])
    calls = {
        "plain": lambda: kernel(64, total=total, gain=gain, params=params),
        "bound": lambda: step.add(64),
        "indirect": lambda: step.add(mw.Indirect(counts)),
        "read back": lambda: step.add(mw.Workgroups(np.asarray(counts))),
    }
    for call in calls.values():
        call()
    assert np.asarray(total).tolist() == [len(calls)] * 64
    sizes = dict.fromkeys(calls, LAUNCHES) | {"read back": LAUNCHES // 10}
    turns = [
        {n: seconds_per_call(call, gpu.synchronize, sizes[n]) for n, call in calls.items()}
        for _ in range(ROUNDS)
    ]
    seconds = {name: statistics.median(turn[name] for turn in turns) for name in calls}
    report("a launch through a bound module", seconds["bound"], seconds["plain"], "plain launch")
    report("an indirect launch", seconds["indirect"], seconds["plain"], "plain launch")
    report("an indirect launch", seconds["indirect"], seconds["read back"], "counts read")


def write_project(folder, form, count):
    """A root that imports `count` modules. No two roots are equal, so no cache helps."""
    suffix, declared, imported = FORMS[form]
    (folder / "parts").mkdir(exist_ok=True)
    (folder / f"parts/common{suffix}").write_text(declared.format("common") + "const ONE = 1u;")
    for n in range(count):
        head = declared.format(f"m{n}") + imported.format("common")
        (folder / f"parts/m{n}{suffix}").write_text(head + MODULE.format(n=n))
    root = folder / f"main{suffix}"
    root.write_text(
        "".join(imported.format(f"m{n}") for n in range(count))
        + f"@group(0) @binding(0) var<storage, read_write> out: u32; // {next(_serial)}\n"
        + "@compute @workgroup_size(1) fn main() {\n"
        + "".join(f"    out += m{n}::value();\n" for n in range(count))
        + "}\n"
    )
    return root


def time_linking(form, count):
    times = []
    with tempfile.TemporaryDirectory() as name:
        for _ in range(ROUNDS):
            root = write_project(Path(name), form, count)
            start = time.process_time()
            mw.reflect(root, include_dirs=[name])
            times.append(time.process_time() - start)
        out = np.zeros((), np.uint32)
        mw.load(root, include_dirs=[name], backend="interpreter")(1, out=out)
    assert out == count**2
    return statistics.median(times)


def main():
    gpu = mw.init()
    print(f"{gpu.capabilities.adapter}, {gpu.capabilities.api}, driver {gpu.capabilities.driver}")
    time_launches(gpu)
    print(f"\n{'linking and reflection':<24}{'modules':>8}{'ms':>10}{'ms a module':>14}")
    for form, count in itertools.product(FORMS, MODULE_COUNTS):
        seconds = time_linking(form, count)
        print(f"{form:<24}{count:>8}{seconds * 1e3:>10.1f}{seconds * 1e3 / count:>14.2f}", flush=True)


if __name__ == "__main__":
    main()
