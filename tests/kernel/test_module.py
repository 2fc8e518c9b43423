import pickle

import numpy as np
import pytest

import metalwgsl as mw

SOURCE = """
struct Params { step: u32 }
override scale = 1u;
override needed: u32;
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@group(0) @binding(1) var<uniform> params: Params;
@group(0) @binding(2) var<storage, read_write> total: atomic<u32>;

@compute @workgroup_size(8) fn add(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&cells) { cells[id.x] += params.step * scale; }
}
@compute @workgroup_size(8) fn sum(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&cells) { atomicAdd(&total, cells[id.x]); }
}
@compute @workgroup_size(1) fn bind() { cells[0] = needed; }
"""


def test_bound_kernels_each_take_what_they_use(gpu):
    module = mw.Module(SOURCE, overrides={"scale": 3}, backend=gpu)
    assert module.entry_points == ["add", "sum", "bind"] == list(module)
    cells, total, params = module.buffer("cells", 10), module.buffer("total"), {"step": 1}
    step = module.bind(cells=cells, total=total).bind(params=params)
    step.add()
    params["step"] = 2
    step.add()
    step.add(params={"step": 4})
    step["sum"](10)
    assert np.asarray(cells).tolist() == [21] * 10
    assert np.asarray(total) == 210
    with pytest.raises(mw.BindingError, match="missing"):
        module.add(10)


def test_a_call_or_another_bind_replaces_a_bound_buffer(gpu):
    module = mw.Module(SOURCE, backend=gpu).bind(params={"step": 1})
    a, b, host = module.buffer("cells", 2), mw.zeros(2, np.uint32, backend=gpu), np.zeros(2, np.uint32)
    first = module.bind(cells=a)
    second = first.bind(cells=b)
    for _ in range(2):
        first.add()
        second.add()
        first.add(cells=b)
        first.bind(cells=host).add()
    assert [np.asarray(each).tolist() for each in (a, b, host)] == [[2, 2], [4, 4], [2, 2]]
    a.release()
    with pytest.raises(mw.BindingError, match="released"):
        first.add()


def test_a_bound_module_is_captured_and_pickled(gpu):
    cells = mw.zeros(3, np.uint32, backend=gpu)
    step = mw.Module(SOURCE, backend=gpu).bind(cells=cells, params={"step": 2})
    with mw.capture() as graph:
        step.add()
    graph.replay(3)
    out = np.zeros(3, np.uint32)
    pickle.loads(pickle.dumps(step)).add(cells=out)
    assert (cells.tolist(), out.tolist()) == ([6] * 3, [2] * 3)


def test_a_file_takes_a_prelude(tmp_path):
    (tmp_path / "common.wgsl").write_text("@group(0) @binding(0) var<storage, read_write> out: u32;")
    path = tmp_path / "pass.wgsl"
    path.write_text("@compute @workgroup_size(1) fn main() { out = ${VALUE}u; }")
    options = {"prelude": ["common.wgsl"], "defines": {"VALUE": 7}}
    for kernel in (mw.Module(path, **options).main, mw.load(path, **options)):
        out = np.zeros((), np.uint32)
        kernel(1, out=out)
        assert out == 7
    assert mw.reflect(path, **options).bindings["out"].file == str(tmp_path / "common.wgsl")


def test_unknown_names_are_errors():
    module = mw.Module(SOURCE, backend="interpreter")
    with pytest.raises(mw.BindingError, match=r"no entry point has a binding `cels`. Did you mean `cells`"):
        module.bind(cels=1)
    with pytest.raises(mw.BindingError, match="It is an override"):
        module.bind(scale=1)
    with pytest.raises(AttributeError, match="Did you mean `add`"):
        module.ad()
    with pytest.raises(mw.CompileError, match="no compute entry point `ad`"):
        module["ad"]
    with pytest.raises(mw.CompileError, match="needed"):
        module["bind"]
    with pytest.raises(mw.CompileError, match="no override `scael`"):
        mw.Module(SOURCE, overrides={"scael": 1})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SOURCE.replace("cells[id.x]);", "1.5);"), ":13:"),
        ("fn f() {}", "no compute entry point"),
        ("fluid.wgsl", r"pass Path\('fluid.wgsl'\)"),
    ],
)
def test_a_fault_in_any_entry_point_is_raised_at_once(source, message):
    with pytest.raises(mw.CompileError, match=message):
        mw.Module(source)
