"""Invalid WGSL that wgpu runs still runs, with a warning that names the line. Its valid twin gives none."""

import warnings

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.wgsl.conformance.verdict import module_lapses
from metalwgsl.wgsl.semantics import Semantics
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax.parser import parse
from tests.targets import is_on_a_cpu

HEAD = """@group(0) @binding(0) var<storage, read_write> out: array<i32>;
@group(0) @binding(1) var<storage> fixed: array<u32>;
@group(0) @binding(2) var canvas: texture_storage_2d<r32uint, read_write>;
var<workgroup> tile: u32; var<workgroup> total: atomic<i32>; var<private> own: u32; override size = 4u;
struct Body { hits: atomic<i32>, mass: i32 } var<workgroup> body: Body;
fn sync() { workgroupBarrier(); }
fn sync_if(n: u32) { if n > 0 { sync(); } }
fn sync_if_held(p: ptr<function, u32>) { if *p > 0 { sync(); } }
fn put(p: ptr<function, u32>, n: u32) { *p = n; }
fn second(a: u32, b: u32) -> u32 { return b; }
fn bump(a: ptr<function, i32>, b: ptr<function, i32>) { *a += 1; out[0] = *b; }
fn pass_on(a: ptr<function, i32>, b: ptr<function, i32>) { let c = a; bump(c, b); }
fn sum(a: ptr<function, i32>, b: ptr<function, i32>) -> i32 { return *a + *b; }
fn add_own(p: ptr<private, u32>) { *p += own; }
fn double(p: ptr<private, u32>) { *p *= 2; }
@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
"""
LINE = HEAD.count("\n") + 1


def messages(text):
    source = Source(text)
    return [lapse.message for lapse in module_lapses(Semantics(source, parse(source)))]


# Each is a body with a hole, what makes it invalid, what makes it valid, and words of the warning.
TWINS = [
    ("if {} >= arrayLength(&out) {{ return; }} workgroupBarrier();", "i", "group.x", "depends on `i`"),
    ("if i > 0 {{ {} }} storageBarrier();", "return;", "out[0] = 1;", "`storageBarrier` must"),
    ("if {} > 0 {{ sync(); }}", "out[0]", "fixed[0]", "`sync`, which calls `workgroupBarrier`"),
    ("if fixed[{}] > 0 {{ sync(); }}", "i", "size", "`i`"),
    ("if {} > 0 {{ sync(); }}", "tile", "workgroupUniformLoad(&tile)", "with workgroupUniformLoad"),
    ("if {} > 0 {{ sync(); }}", "atomicLoad(&total)", "size", "`atomicLoad`"),
    ("if {}.x > 0 {{ sync(); }}", "textureLoad(canvas, vec2(0))", "textureDimensions(canvas)", "textureLoad"),
    ("sync_if({});", "own", "size", "`own`"),
    ("sync_if(second({}));", "1, i", "i, 1", "`i`"),
    ("var n = i; {} sync_if(n);", "n += 1;", "n = 1;", "`i`"),
    ("var v = vec2(i); {} sync_if(v.x);", "v.x = 1;", "v = vec2(1);", "`i`"),
    ("var n = 0u; if {} > 0 {{ n = 1; }} sync_if(n);", "i", "size", "`i`"),
    ("var n = i; put(&n, {}); sync_if_held(&n);", "own", "2", "`own`"),
    ("var n = 0u; let p = &n; *p = {}; sync_if(n);", "i", "1", "`i`"),
    ("var n = 0u; for (var k = 0; k < 4; k++) {{ sync_if(n); n = {}; }}", "i", "size", "`i`"),
    ("for (var k = {}; k < 4; k++) {{ sync(); }}", "i", "0u", "`i`"),
    ("loop {{ sync(); continuing {{ break if {} < 9; }} }}", "i", "size", "`i`"),
    ("while own < 4 {{ own++; {} }} sync();", "if size > 9 { return; }", "if i > 9 { break; }", "`own`"),
    ("switch i {{ case 0 {{ {} }} default {{}} }} sync();", "return;", "break;", "`i`"),
    ("if size > 1 {{}} else if i > 1 {{ {} }} sync();", "return;", "", "`i`"),
    ("_ = {} > 0 && workgroupUniformLoad(&tile) > 0;", "i", "size", "`i`"),
    ("if {} > 0 {{ _ = subgroupAdd(i); }}", "i", "subgroupMax(i)", "of a subgroup"),
    ("{} if i > 0 {{ _ = subgroupAdd(i); }}", "", "@diagnostic(off, subgroup_uniformity)", "of a subgroup"),
    ("_ = subgroupShuffleXor(i, {});", "i", "1", "`i`"),
    ("var x = 1; var y = 1; pass_on(&x, &{});", "x", "y", "both point into `x`"),
    ("var a = array(1, 2); {}(&a[0], &a[1]);", "bump", "sum", "both point into `a`"),
    ("{}(&own);", "add_own", "double", "both by its name and through `p`"),
    ("_ = {};", "i & 1 + 2", "i & (1 + 2)", "runs as `a & (b + c)`"),
    ("_ = {};", "i << 1 << 2", "(i << 1) << 2", "runs as `(a << b) << c`"),
    ("_ = i > 1 && i > 2 {} i > 3;", "||", "&&", "no order"),
    ("_ = {} == true;", "i < 2", "((i) < (2))", "no order"),
    ("_ = i / {};", "0", "1", "constant zero"),
    ("_ = clamp(i, {}, 2);", "3", "1", "above its high limit"),
    ("_ = extractBits(i, 30, {});", "4", "2", "past the 32 bits"),
    ("_ = smoothstep(1, {}, f32(i));", "1", "0", "are equal"),
    ("_ = ldexp(f32(i), {});", "129", "128", "at most 128"),
    ("let bits = 0x7f800000u; _ = bitcast<f32>({});", "0x7f800000u", "bits", "infinity"),
    ("_ = subgroupShuffle(i, {});", "128", "127", "from 0 to 127"),
    ("_ = subgroupShuffleUp(i, {});", "1i", "1u", "must be a u32"),
    ("{}subgroupAdd(i);", "", "_ = ", "must be used"),
    ("{} n = size;", "const", "let", "depends on an override"),
    ("switch i {{ case {} {{}} default {{}} }}", "size", "4", "is an override"),
    ("loop {{ {} }}", "", "break;", "no way out"),
    ("loop {{ {} let n = 1; continuing {{ break if n > 0; }} }}", "if i > 0 { continue; }", "", "skips"),
    ("@diagnostic(off, subgroup_uniformity) {}", "let n = 1;", "{}", "belongs on a function"),
]


@pytest.mark.parametrize(("body", "invalid", "valid", "words"), TWINS)
def test_a_lapse_is_found_and_its_valid_twin_passes(body, invalid, valid, words):
    assert words in "".join(messages(HEAD + body.format(invalid) + "}"))
    assert messages(HEAD + body.format(valid) + "}") == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("@group(0) @binding(0) var<private> n: u32;", "no meaning on a var<private>"),
        ("@workgroup_size(1) fn f() {}", "no `@compute`"),
        ("@compute() @workgroup_size(1) fn f() {}", "no parentheses"),
        ("@must_use fn f() {}", "returns nothing"),
        ("fn f(@builtin(workgroup_id) id: vec3u) {}", "no meaning here"),
        ("struct S { @builtin(workgroup_id) id: u32 }", "has type vec3u"),
        ("struct S { @builtin(workgroupid) id: vec3u }", "Did you mean `workgroup_id`"),
        ("struct S { @builtin(workgroup_id) @location(0) id: vec3u }", "Keep one"),
        ("struct S { @interpolate(flat) n: u32 }", "needs a `@location`"),
        ("struct S { @invariant @location(0) n: f32 }", "`@builtin(position)` alone"),
        ("const n = 1; enable f16;", "before every declaration"),
        ("requires nothing;", "not a language extension"),
        ("diagnostic(quiet, subgroup_uniformity);", "SEVERITY"),
        ("diagnostic(off, subgroup_uniformity); diagnostic(info, subgroup_uniformity);", "twice"),
        ("@fragment fn f(@location(0) x: f32) { if x > 0 { _ = dpdx(x); } }", "derivative_uniformity"),
    ],
)
def test_a_misplaced_attribute_or_directive_is_a_lapse(text, words):
    assert words in "".join(messages(text))


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("var x = 1; var y = 5; bump(&x, &x); bump(&x, &y);", 5),
        ("if i >= arrayLength(&out) { return; } workgroupBarrier(); out[i] = 1;", 1),
        ("total = 3i; out[0] = atomicLoad(&total);", 3),
        ("atomicStore(&total, 3); total = total + 2; out[0] = total;", 5),
        ("body.mass = 7; let copy = body; out[0] = copy.mass;", 7),
        ("var table: array<i32, size>; table[3] = 5; out[0] = table[i + 3];", 5),
        ("out[0] = 6 & out[0] + 3;", 2),
    ],
)
def test_a_kernel_with_a_lapse_runs_and_warns_with_its_line(gpu, body, result, tmp_path):
    if "copy" in body and gpu.capabilities.api == "Metal" and not is_on_a_cpu(gpu):
        pytest.skip("MSL cannot copy a struct that holds an atomic, so there this is a CompileError")
    path = tmp_path / "kernel.wgsl"
    path.write_text(HEAD + body + "}")
    out = np.zeros(1, np.int32)
    with pytest.warns(mw.GpuWarning, match=rf"kernel.wgsl:{LINE}:\d+: browsers refuse"):
        mw.load(path, backend=gpu)(1, out=out)
    assert out[0] == result


def test_a_kernel_with_a_lapse_is_open_to_the_sanitizer():
    from metalwgsl.testing import sanitize

    with warnings.catch_warnings(action="ignore", category=mw.GpuWarning):
        kernel = mw.Kernel(HEAD + "total = 3; out[5] = total; }", backend="interpreter")
        findings = sanitize(kernel, 1, out=np.zeros(1, np.int32))
    assert [finding.kind for finding in findings] == ["out-of-bounds"]


@pytest.mark.parametrize("statement", ["discard;", "out[0] = i32(dpdx(1f));"])
def test_fragment_code_in_a_kernel_is_an_error(gpu, statement):
    with pytest.raises(mw.CompileError, match="only in a fragment shader") as caught:
        mw.Kernel(HEAD + statement + "}", backend=gpu)
    assert caught.value.line == LINE


def test_a_fault_inside_the_compiler_is_a_compile_error(monkeypatch):
    monkeypatch.setattr(Semantics, "check_module", lambda self: [][0])
    with pytest.raises(mw.CompileError, match=r"IndexError.*bug in metalwgsl"):
        mw.Kernel(HEAD + "}")
