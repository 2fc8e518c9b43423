"""WGSL that reaches a driver only through lowering. The results follow from the specification."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.msl import translate
from metalwgsl.wgsl.lower import Target, lower
from metalwgsl.wgsl.naga_errors import naga_error
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<i32>;"
NEXT = "var<private> calls = 0; fn next() -> i32 { calls++; return calls; }"


def source(body, top="", entry="main"):
    return f"{top}\n{OUT}\n@compute @workgroup_size(1) fn {entry}() {{\n{body}\n}}"


def run(body, top="", count=4, entry="main", **arguments):
    out = np.zeros(count, np.int32)
    mw.Kernel(source(body, top, entry))(1, out=out, **arguments)
    return out.tolist()


def require(gpu, *features):
    if not gpu.capabilities.features.issuperset(features):
        pytest.skip(f"it needs {features}")


@pytest.mark.parametrize("space", ["function", "private", "workgroup", "storage"])
def test_a_pointer_to_a_member_an_element_or_a_column(gpu, space):
    mode = f"{space}, {{}}{', read_write' * (space == 'storage')}"
    variable = {"storage": "@group(0) @binding(1) var<storage, read_write>"}.get(
        space, f"var<{space}>"
    ) + " s: S;"
    top = f"""{NEXT} struct S {{ n: i32, cells: array<array<i32, 3>, 2>, m: mat2x2f }}
        fn add(p: ptr<{mode.format("i32")}>, n: i32) {{ *p += n; }}
        fn row(p: ptr<{mode.format("array<i32, 3>")}>) {{ let at = &p[next()]; add(at, 5); add(at, 1); }}
        fn scale(p: ptr<{mode.format("vec2f")}>) {{ p.y = 4; *p *= 2; }}
        {variable * (space != "function")}"""
    body = f"""{variable * (space == "function")}
        add(&s.n, 3); row(&s.cells[next()]); var i = 1; let column = &s.m[i]; i = 0; scale(column);
        out[0] = s.n; out[1] = s.cells[1][2]; out[2] = i32(s.m[1].y); out[3] = calls;"""
    arguments = {"s": gpu.create_buffer(bytes(48))} if space == "storage" else {}
    assert run(body, top, **arguments) == [3, 6, 8, 2]


def test_each_side_effect_happens_once_and_in_order(gpu):
    top = NEXT + "fn reset(p: ptr<function, i32>) -> i32 { *p = 100; return 1; }"
    body = """var a = 5; a += reset(&a); out[0] = a;
        var cells: array<i32, 8>; cells[next()] = next(); cells[next()]++; _ = &cells[next()];
        out[1] = cells[1] * 10 + cells[3]; out[2] = calls - next() * next(); out[3] = calls;"""
    assert run(body, top) == [6, 21, -26, 6]


def test_assignment_to_a_swizzle(gpu):
    top = "var<private> v = vec4(1, 2, 3, 4); fn touch() -> vec2i { v.y = 50; return vec2(7, 8); }"
    body = """v.wx = touch(); v.zyx.xz += vec2(10, 20); let p = &v; p.wz[out[0]] *= 2; v.xy.y++;
        for (var i = 0; i < 4; i++) { out[i] = v[i]; }"""
    assert run(body, top) == [28, 51, 13, 14]


def test_a_let_is_a_run_time_value_though_it_is_known(gpu):
    body = """let zero = 0; let far = 40u; let none = 0.0; let least = -2147483647 - 1;
        var pair = array(1, 2);
        out[0] = (out[0] + 7) / zero + 7 % zero; out[1] = (out[1] + 1) << far; out[2] = least / ~zero;
        if out[3] != 0 { out[3] = pair[zero - 1] + vec2(1, 2)[far] + out[zero - 1] + i32(1 / none); }"""
    assert run(body) == [7, 256, -(2**31), 0]


def test_results_of_frexp_and_modf_are_values_like_any_other(gpu):
    body = """const KNOWN = frexp(vec2(8.0, 0.75)); var parts = modf(1.5);
        parts = modf(f32(out[0]) + 7.25); let both = array(parts, modf(2.5)); var split = KNOWN;
        out[0] = i32(both[out[0]].whole); out[1] = i32(both[1].fract * 10); out[2] = split.exp.x;
        out[3] = ((1 << 40) >> 38) + (-8 >> 100);"""
    assert run(body) == [7, 5, 4, 3]


def test_two_minus_signs_between_operands(gpu):
    assert run("var b = 3; out[0] = b--b; b--; out[1] = b--1*2;") == [6, 4, 0, 0]


def test_a_uniform_with_the_layout_of_storage(gpu):
    top = """requires uniform_buffer_standard_layout; struct Inner { n: i32 }
        struct U { first: i32, inner: Inner, rest: array<i32, 5> } @group(0) @binding(1) var<uniform> u: U;"""
    body = "let whole = u; out[0] = u.rest[out[0] + 4]; out[1] = u.inner.n; out[2] = whole.rest[1];"
    assert run(body, top, u={"first": 1, "inner": {"n": 2}, "rest": [3, 4, 5, 6, 7]}) == [7, 2, 4, 0]


def test_matrices_of_two_rows_in_a_uniform(gpu):
    top = "@group(0) @binding(1) var<uniform> turns: array<mat4x2f, 2>;"
    body = """let i = out[0] + 1; let all = turns; out[0] = i32(turns[i][i + 2][i]);
        out[1] = i32(all[0][i].x); out[2] = i32((turns[i] * vec4f(1)).x);"""
    assert run(body, top, turns=np.arange(16, dtype=np.float32).reshape(2, 4, 2)) == [15, 2, 44, 0]


@pytest.mark.parametrize("declared", ["var<immediate>", "@group(0) @binding(1) var<uniform>"])
def test_halves_in_an_immediate_or_a_tightly_packed_uniform(gpu, declared):
    require(gpu, "f16", "immediates")
    top = f"""enable f16; requires uniform_buffer_standard_layout;
        struct P {{ scale: f16, more: array<f16, 2> }} {declared} p: P;"""
    body = "out[0] = i32(p.scale * 2); out[1] = i32(p.more[out[1] + 1]);"
    assert run(body, top, p={"scale": 1.5, "more": [9, -4]}) == [3, -4, 0, 0]


def test_a_store_leaves_padding_as_it_was(gpu):
    top = """struct Gap { @size(8) a: i32, b: i32, c: vec2i, d: i32 }
        @group(0) @binding(1) var<storage, read_write> gaps: array<array<Gap, 2>>;"""
    gaps = gpu.create_buffer(np.full(16, -1, np.int32).tobytes())
    run("gaps[out[0]] = array(Gap(1, 2, vec2(3), 4), Gap());", top, gaps=gaps)
    words = np.frombuffer(gpu.read_buffer(gaps), np.int32).tolist()
    assert words == [1, -1, 2, -1, 3, 3, 4, -1, 0, -1, 0, -1, 0, 0, 0, -1]


def test_users_may_take_the_names_that_lowering_needs(gpu):
    top = "@group(0) @binding(1) var<uniform> select: mat2x2f; fn mw_value() -> i32 { return 2; }"
    body = """{ let length = 1; out[0] = length; } let vec2f = i32(length(select[1]));
        let i = 3; { let i = i + 1; out[1] = i; } out[2] = i * mw_value(); out[3] = vec2f;"""
    assert run(body, top, entry="min", select=[[0, 0], [3, 4]]) == [1, 4, 6, 5]


def test_a_table_with_an_infinity_and_a_negative_zero(gpu):
    body = """let bits = 0x7f800000u; let table = array(bitcast<f32>(bits), -0f, 0f, 1e-3);
        for (var i = 0; i < 4; i++) { out[i] = bitcast<i32>(table[i]); }"""
    assert run(body) == np.float32([np.inf, -0.0, 0, 1e-3]).view(np.int32).tolist()


def test_names_survive_into_msl():
    top = """struct Walker { seed: i32 } const STEPS = array(1, 4, 9);
        fn advance(seed: ptr<function, i32>, stride: i32) { *seed += STEPS[stride]; }"""
    msl = translate(
        source("var walker: Walker; advance(&walker.seed, out[1]); out[0] = walker.seed;", top)
    ).source
    for name in ("struct Walker", "void advance(", "int stride", "Walker walker", "STEPS"):
        assert name in msl


def test_what_naga_says_of_the_lowered_text_points_at_the_users_line():
    program = analyze(preprocess("#define N 1\n" + source("let a = out[0];\nif a > N {\n  out[1] = a;\n}")))
    lowered = lower(program, Target("spirv"))
    line = lowered.text[: lowered.text.index("out[1i] =")].count("\n") + 1
    error = naga_error(f"error: refused\n  ┌─ wgsl:{line}:12\n", lowered, program)
    assert (error.line, error.column) == (7, 3)


def test_pointers_may_not_call_for_endless_copies():
    levels = "".join(
        f"struct S{n} {{ a: S{n - 1}, b: S{n - 1} }}"
        f"fn f{n}(p: ptr<private, S{n}>) {{ f{n - 1}(&p.a); f{n - 1}(&p.b); }}"
        for n in range(1, 12)
    )
    text = source(
        "f11(&s);", f"alias S0 = i32; fn f0(p: ptr<private, S0>) {{}} {levels} var<private> s: S11;"
    )
    with pytest.raises(mw.CompileError, match="limit of 1000 copies"):
        lower(analyze(preprocess(text)), Target("spirv"))


def test_a_value_outlives_an_uneven_loop_inside_another(gpu):
    text = f"""{OUT} @group(0) @binding(1) var<storage> counts: array<i32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{
            var rounds = 0;
            while rounds < 3 {{ rounds++; var n = 0; while n < counts[i] {{ n++; }} out[i] += counts[i]; }}
        }}"""
    out = np.zeros(4, np.int32)
    mw.Kernel(text)(4, out=out, counts=np.int32([1, 3, 2, 5]))
    assert out.tolist() == [3, 9, 6, 15]
