"""What is known about an entry point without a device."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze, compute_entry_points

MAIN = "@compute @workgroup_size(1) fn main()"

MIXED = """enable f16;
@compute @workgroup_size(WIDTH, 2) fn first() { helper(); tile[0] = vec3f(); flag = push.x > 0; }
@compute @workgroup_size(1) fn second() { halves[0] = 1; }
@fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureSample(image, smoothly, at.xy) + dpdx(at);
}
fn helper() { bodies[0].mass = scale; }
@group(1) @binding(0) var<storage, read_write> bodies: Bodies;
@group(1) @binding(0) var<storage, read_write> halves: array<f16>;
@group(0) @binding(BASE + 1) var<uniform> scale: f32;
@group(0) @binding(0) var image: texture_2d<f32>;
@group(2) @binding(0) var smoothly: sampler;
@group(2) @binding(1) var canvas: texture_storage_2d<rgba8unorm, write>;
var<push_constant> push: vec2u;
var<workgroup> tile: array<vec3f, WIDTH * 2>;
var<workgroup> flag: bool;
var<workgroup> spare: array<f32, 999>;
alias Bodies = array<Body>;
struct Body { mass: f32, position: vec3f }
const BASE = 2;
override WIDTH = 8u;
"""


def program(text, entry_point=None, **overrides):
    return analyze(preprocess(text), entry_point, overrides)


def test_bindings_come_in_slot_order_and_say_whether_they_are_used():
    bindings = mw.reflect(MIXED, "first").bindings
    assert [(b.name, b.group, b.binding, b.space, b.access, b.used) for b in bindings.values()] == [
        ("image", 0, 0, "handle", "read", False),
        ("scale", 0, 3, "uniform", "read", True),
        ("bodies", 1, 0, "storage", "read_write", True),
        ("halves", 1, 0, "storage", "read_write", False),
        ("smoothly", 2, 0, "handle", "read", False),
        ("canvas", 2, 1, "handle", "write", False),
        ("push", None, None, "immediate", "read", True),
    ]
    assert (bindings["bodies"].line, bindings["bodies"].dtype.itemsize) == (8, 32)


def test_sizes_follow_overrides_and_count_only_used_workgroup_memory():
    info = mw.reflect(MIXED, "first", overrides={"WIDTH": np.int64(5)})
    assert (info.workgroup_size, info.workgroup_memory) == ((5, 2, 1), 10 * 16 + 16)
    variables = program(MIXED, "first").workgroup_variables
    assert [(each.name, each.size) for each in variables] == [("tile", 256), ("flag", 4)]


def test_a_path_is_a_file_with_defines_and_includes(tmp_path):
    (tmp_path / "size.wgsl").write_text("const SIZE = {{N}};")
    (tmp_path / "k.wgsl").write_text('#include "size.wgsl"\n@compute @workgroup_size(SIZE) fn go() {}')
    assert mw.reflect(tmp_path / "k.wgsl", defines={"N": 12}).workgroup_size == (12, 1, 1)


def test_the_entry_point_must_be_clear():
    assert compute_entry_points(preprocess(MIXED)) == ["first", "second"]
    for name in (None, "paint", "absent", 3):
        with pytest.raises(mw.CompileError, match="`first`, `second`"):
            mw.reflect(MIXED, name)
    with pytest.raises(mw.CompileError, match="no compute entry point"):
        mw.reflect("")
    with pytest.raises(mw.CompileError, match=r"Path\("):
        mw.reflect("kernel.wgsl")


@pytest.mark.parametrize(
    ("text", "features"),
    [
        (f"enable f16, subgroups; {MAIN} {{}} fn other() {{ _ = subgroupAdd(1h); }}", ""),
        (f"enable f16; {MAIN} {{ _ = 1h; }}", "f16"),
        (f"enable f16; alias M = mat2x2h; var<private> m: M; {MAIN} {{ _ = m; }}", "f16"),
        (f"{MAIN} {{ var a: f64; _ = 1lu; }}", "f64 i64"),
        (f"{MAIN} {{ _ = quadSwapX(1); }}", "subgroups"),
        ("@compute @workgroup_size(1) fn main(@builtin(subgroup_size) n: u32) {}", "subgroups"),
        (f"fn subgroupAdd() {{}} {MAIN} {{ subgroupAdd(); let f16 = 1; _ = f16; }}", ""),
        (f"var<immediate> n: u32; {MAIN} {{ _ = n; }}", "immediates"),
        (
            f"alias F = f32; struct S {{ a: array<atomic<F>, 2>, b: atomic<u64> }} {MAIN} {{ _ = &s; }}"
            "@group(0) @binding(0) var<storage, read_write> s: S;",
            "f32-atomics i64 i64-atomics",
        ),
    ],
)
def test_features_are_those_that_the_entry_point_needs(text, features):
    assert mw.reflect(text).features == set(features.split())


@pytest.mark.parametrize(
    ("body", "loaded", "stored"),
    [
        ("_ = arrayLength(&s.b);", False, False),
        ("s.b[0] = 1;", False, True),
        ("s.b[s.b[0]] = 1;", True, True),
        ("s.b[0] += 1;", True, True),
        ("s.b[0]++;", True, True),
        ("var x = s.b[0]; x = 1;", True, False),
        ("let x = -s.b[0];", True, False),
        ("let p = &s; let q = &(*p).b; q[0] = 1;", False, True),
        ("let p = &s.b; let q = p; _ = (*q)[0];", True, False),
        ("_ = atomicLoad(&s.a);", True, False),
        ("atomicStore(&s.a, 1);", False, True),
        ("let p = &s.a; atomicAdd(p, 1);", True, True),
        ("bump(&s.b[0]);", True, True),
        ("let s = 1; _ = s;", False, False),
    ],
)
def test_loads_and_stores_are_told_apart(body, loaded, stored):
    binding = mw.reflect(f"""
        struct S {{ a: atomic<i32>, b: array<i32> }} @group(0) @binding(0) var<storage, read_write> s: S;
        fn bump(p: ptr<storage, i32, read_write>) {{ *p += 1; }} {MAIN} {{ {body} }}""").bindings["s"]
    assert (binding._loaded, binding._stored) == (loaded, stored)


OVERRIDES = f"""override count: u32; @id(7) override gain = 0.5; override on = true;
override twice = 2 * count; override spare: i32; const FIXED = 1;
{MAIN} {{ _ = f32(twice) * gain; }}"""


def test_overrides_report_their_default_and_their_value():
    info = mw.reflect(OVERRIDES, overrides={"count": np.float32(3), 7: 2, "on": np.False_})
    assert [(o.name, o.id, o.type, o.default, o.value, o.used) for o in info.overrides.values()] == [
        ("count", None, "u32", None, 3, True),
        ("gain", 7, "f32", 0.5, 2.0, True),
        ("on", None, "bool", True, False, False),
        ("twice", None, "u32", None, 6, True),
        ("spare", None, "i32", None, None, False),
    ]


def test_an_override_with_no_value_stops_compiling_but_not_reflection():
    assert mw.reflect(OVERRIDES).overrides["count"].value is None
    with pytest.raises(mw.CompileError, match=r"`count`.*needs a value"):
        program(OVERRIDES)
    with pytest.raises(mw.CompileError, match=r"`n`.*needs a value"):
        mw.reflect("override n: u32; @compute @workgroup_size(n) fn main() {}")


def test_changing_an_override_does_not_parse_again():
    assert program(OVERRIDES, count=1).module is program(OVERRIDES, count=2).module


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"count": 2.7}, "`count` is u32.*whole number.*2.7"),
        ({"count": -1}, "`count`.*0 to 4294967295"),
        ({"count": "3"}, "`count`"),
        ({"count": float("nan")}, "`count`"),
        ({"count": np.arange(2)}, "`count`"),
        ({"gain": 1e39}, "`gain` is f32"),
        ({"gain": None}, "`gain`"),
        ({"on": 2}, "`on`.*True or False"),
        ({"gain": 1, "7": 1}, "given twice"),
        ({"cuont": 1}, "no override `cuont`.*Did you mean `count`"),
        ({"FIXED": 1}, "is a const"),
        ([1], "must map names"),
    ],
)
def test_a_bad_override_is_named(overrides, words):
    with pytest.raises(mw.CompileError, match=words):
        mw.reflect(OVERRIDES, overrides=overrides)


SLOT = "@group(0) @binding(0) var<uniform>"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{SLOT} a: u32; {SLOT} b: u32; {MAIN} {{ _ = a + b; }}", "`a` and `b` are both at"),
        (f"var<immediate> a: u32; var<immediate> b: u32; {MAIN} {{ _ = a + b; }}", "one struct"),
        (f"@binding(0) var<uniform> a: u32; {MAIN} {{}}", "needs both"),
        (f"@group(0) var<immediate> a: u32; {MAIN} {{}}", "takes no @group"),
        (f"{SLOT} weights: array<f32, 8>; {MAIN} {{}}", "`weights`.*16 bytes.*vec4.*storage"),
        (f"@id(1) override a = 1; @id(1) override b = 1; {MAIN} {{}}", "both have @id"),
        (f"{MAIN} {{ _ = 1h; }}", "enable f16"),
        (f"enable f61; {MAIN} {{}}", "not an extension"),
        (f"const_assert 1 > 2; {MAIN} {{}}", "is false"),
        (f"{MAIN} {{}} fn uncalled() {{ typo(); }}", "typo"),
        (f"{MAIN} -> u32 {{ return 1; }}", "returns nothing"),
        ("@compute fn main() {}", "@workgroup_size"),
        ("@compute @workgroup_size(1) fn main(n: u32) {}", "needs a `@builtin`"),
        ("@compute @workgroup_size(1) fn main(@builtin(global_id) n: vec3u) {}", "not a built-in value"),
        ("@compute @workgroup_size(1) fn main(@builtin(workgroup_id) n: u32) {}", "has type vec3u"),
        (f"@compute @workgroup_sise(1) {MAIN[9:]} {{}}", "Did you mean `workgroup_size`"),
        (f"struct S {{ @aling(16) a: u32 }} {MAIN} {{}}", "Did you mean `align`"),
        (f"{MAIN} {{ other(); }} @compute @workgroup_size(1) fn other() {{}}", "cannot be called"),
    ],
)
def test_a_faulty_module_is_refused(text, words):
    with pytest.raises(mw.CompileError, match=words):
        program(text, "main")


@pytest.mark.parametrize(
    ("body", "passes"),
    [
        ("", 0),
        ("for (var i = 0; i < 10; i++) {}", 10),
        ("for (var i = 1u; i <= N; i += 3) {}", len(range(1, 13, 3))),
        ("for (var i = 9; i >= 0; i = i - 2) {}", 5),
        ("let n = N * 2; for (var i: u32; n != i; i++) {}", 24),
        ("for (var s = 256u; s > 0; s >>= 1) {} for (var s = 1; s < 100; s *= 2) {}", 9 + 7),
        ("for (var i = 0; i < 3; i++) { for (var j = 0; j < 5; j++) { _ = four(); } }", 3 + 15 + 60),
        ("for (var i = unknown; i < 1024; i += 64) {}", 16),
        ("for (var i = 0u; i < unknown; i++) {}", None),
        ("for (var i = 9u; i >= 0; i--) {}", None),
        ("for (var i = 0; i != 9; i += 2) {}", None),
        ("for (var i = 0; i < 9; i--) {}", None),
        ("for (var i = 0; i < 9; i *= 2) {}", None),
        ("for (var i = 0; i < 9; i++) { i = 0; }", None),
        ("for (var i = 0; i < 9; i++) { let p = &i; }", None),
        ("while unknown > 0 {}", None),
        ("loop { break; }", None),
    ],
)
def test_loop_passes_are_bounded_where_the_text_allows(body, passes):
    text = f"""override N = 12u; var<private> unknown: u32; fn endless() {{ loop {{ break; }} }}
        fn four() -> i32 {{ for (var i = 0; i < 4; i++) {{}} return 0; }} {MAIN} {{ {body} }}"""
    assert program(text).loop_passes == passes
