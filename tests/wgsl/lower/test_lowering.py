"""Lowered kernels, run by wgpu-py with nothing of ours in between."""

import subprocess
from functools import cache

import numpy as np
import pytest
import wgpu

from metalwgsl.msl.naga import find_naga
from metalwgsl.wgsl.lower import Target, lower
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze
from tests.targets import DRIVER_TARGETS

pytestmark = pytest.mark.device

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;"
LAUNCH_SLOT = (0, 9)
WGPU_TARGETS = [target for target in DRIVER_TARGETS if target in ("native", "opengl")]


@cache
def bare_device(target):
    adapters = wgpu.gpu.enumerate_adapters_sync()
    adapter = next(
        each for each in adapters if ("OpenGL" in each.info["backend_type"]) == (target == "opengl")
    )
    features = {"subgroup", "shader-f16", "shader-int64"} & adapter.features
    return adapter.request_device_sync(required_features=list(features))


@pytest.fixture(params=WGPU_TARGETS)
def device(request):
    return bare_device(request.param)


@pytest.fixture
def best_device():
    return bare_device("native")


def lowered(text, overrides=None, opengl=False, **options):
    target = Target("glsl" if opengl else "spirv", mesa=True)
    return lower(analyze(preprocess(text), "main", overrides), target, **options)


def run(device, text, words, grid=(1, 1, 1), launch=None, uniform=None, spares=0, **options):
    """The words of binding 0. It is followed by `spares` more storage bindings."""
    source = lowered(text, launch_slot=LAUNCH_SLOT if launch else None, **options)
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_SRC
    contents = {number: np.zeros(words, "u4") for number in range(1 + spares)}
    if launch or uniform:
        contents[LAUNCH_SLOT[1]] = np.uint32(launch or uniform)
    buffers = {n: device.create_buffer_with_data(data=data, usage=usage) for n, data in contents.items()}
    stage = {"module": device.create_shader_module(code=source.text), "entry_point": "main"}
    kinds = {n: {"type": "uniform" if n == LAUNCH_SLOT[1] else "storage"} for n in buffers}
    layout = device.create_bind_group_layout(
        entries=[{"binding": n, "visibility": "COMPUTE", "buffer": kind} for n, kind in kinds.items()]
    )
    entries = [{"binding": n, "resource": {"buffer": buffer}} for n, buffer in buffers.items()]
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    whole_layout = device.create_pipeline_layout(bind_group_layouts=[layout])
    work.set_pipeline(device.create_compute_pipeline(layout=whole_layout, compute=stage))
    work.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
    work.dispatch_workgroups(*grid)
    work.end()
    device.queue.submit([encoder.finish()])
    return np.frombuffer(device.queue.read_buffer(buffers[0]), "u4").tolist()


def kernel(body, top="", size="1", inputs=""):
    return f"{top}\n{OUT}\n@compute @workgroup_size({size}) fn main({inputs}) {{\n{body}\n}}"


DIRTIES_ITS_MEMORY = kernel(
    """if lane == 0 {
        var sum = u32(flag) + u32(plain.b[1][1]);
        for (var i = 0u; i < 3; i++) {
            sum += atomicExchange(&cells[i].count, 9);
            for (var j = 0u; j < 10; j++) { let v = &cells[i].grid[j / 2][j % 2]; sum += v.z; v.z = 9; }
        }
        for (var i = 0u; i < LENGTH; i++) { sum += long[i]; long[i] = 9; }
        flag = true;
        plain.b[1][1] = 9;
        out[group.x] = sum;
    }""",
    """override LENGTH = 501u;
    struct Cell { count: atomic<u32>, grid: array<array<vec3u, 2>, 5> }
    struct Plain { a: f32, b: mat2x2f }
    var<workgroup> cells: array<Cell, 3>; var<workgroup> long: array<u32, LENGTH>;
    var<workgroup> flag: bool; var<workgroup> plain: Plain;""",
    size="3, 2",
    inputs="@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u",
)


def test_workgroup_memory_of_every_shape_starts_at_zero(device):
    assert run(device, DIRTIES_ITS_MEMORY, 256, grid=(256, 1, 1)) == [0] * 256


def test_zeroing_can_be_left_out():
    assert "workgroupBarrier" in lowered(DIRTIES_ITS_MEMORY).text
    assert "workgroupBarrier" not in lowered(DIRTIES_ITS_MEMORY, zero_workgroup=False).text


def test_variables_in_a_loop_start_at_zero_on_each_pass(device):
    body = """for (var i: u32; i < 3; i++) {
        var a: u32; var b: array<vec2<u32>, 2>; var S: S;
        for (var j: u32; j < 2; j++) { a++; }
        b[1].y++; S.n++;
        out[i] = a + b[1].y + S.n;
    }"""
    assert run(device, kernel(body, "struct S { n: u32 }"), 3) == [4, 4, 4]


def test_a_baked_override_keeps_its_concrete_type(device):
    top = """@id(4) override third = 1.0; override least: i32; override big = 1u; override on: bool;
        override derived = big / 2; override unset: f32;"""
    body = "out[0] = u32(third + 1e-9 == third); out[1] = u32(least); out[2] = derived; out[3] = u32(on);"
    overrides = {"third": 1 / 3, "least": -(2**31), "big": 2**32 - 1, "on": True}
    assert run(device, kernel(body, top), 4, overrides=overrides) == [1, 2**31, 2**31 - 1, 1]


def test_what_other_entry_points_need_does_not_matter(device):
    top = """enable f16; enable subgroups, clip_distances; requires unrestricted_pointer_parameters;
        diagnostic(off, subgroup_uniformity);
        @group(0) @binding(0) var<storage, read_write> halves: array<f16>; var<immediate> push: u32;
        @group(1) @binding(0) var image: texture_external; const_assert 1h < 2h;
        @compute @workgroup_size(1) fn other() { halves[push] = subgroupAdd(1h); }
        @fragment fn paint() -> @location(0) vec4f { return textureLoad(image, vec2(0)); }"""
    assert run(device, kernel("@diagnostic(off, derivative_uniformity) { out[0] = 7; }", top), 1) == [7]


SEES_ITS_IDS = kernel(
    """let extent = ids.counts * vec3u(2, 1, 3);
    let at = 8 * (id.x + extent.x * (id.y + extent.y * id.z));
    for (var i = 0u; i < 3; i++) { out[at + i] += ids.group[i]; out[at + 3 + i] += ids.counts[i]; }
    out[at + 6] += group_index; out[at + 7] += index + seen;
    workgroupBarrier();""",
    """struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) counts: vec3u }
    alias Inputs = Ids; var<workgroup> seen: u32;""",
    size="2, 1, 3",
    inputs="""ids: Inputs, @builtin(global_invocation_id) id: vec3u,
        @builtin(workgroup_index) group_index: u32, @builtin(global_invocation_index) index: u32""",
)


@pytest.mark.parametrize(
    ("true", "physical"),
    [((7, 1, 1), (2, 2, 2)), ((3, 2, 5), (4, 3, 3)), ((1, 5, 1), (5, 1, 1)), ((3, 2, 2), None)],
)
def test_every_built_in_value_is_that_of_the_true_grid(device, true, physical):
    expected = []
    for index, (z, y, x) in enumerate(np.ndindex(true[2] * 3, true[1], true[0] * 2)):
        group = x // 2, y, z // 3
        expected += [*group, *true, np.ravel_multi_index(group, true, order="F"), index]
    expected += [0] * 64
    launch = physical and [*true, np.prod(true)]
    got = run(device, SEES_ITS_IDS, len(expected), physical or true, launch, folded_grid=bool(physical))
    assert got == expected


def test_exact_lengths_come_from_the_launch_uniform(device):
    top = """struct Tail { n: u32, items: array<u32> }
        @group(0) @binding(1) var<storage, read_write> a: array<u32>;
        @group(0) @binding(2) var<storage, read_write> b: Tail;
        @group(0) @binding(3) var<storage, read_write> c: array<u32>;
        @group(0) @binding(4) var<storage, read_write> d: array<u32>;
        @group(0) @binding(5) var<storage, read_write> e: array<u32>;
        fn count(p: ptr<storage, array<u32>, read_write>) -> u32 { return arrayLength(p); }"""
    body = """let p = &b; let q = &(*p).items;
        out[0] = arrayLength(&a); out[1] = arrayLength(q); out[2] = count(&c); out[3] = count(&e);
        out[4] = arrayLength(&out) + 0 * d[0];"""
    launch = [1, 1, 1, 1, 10, 0, 30, 40, 50, 0, 0, 0]
    got = run(device, kernel(body, top), 5, launch=launch, spares=5, exact_lengths=tuple("abcde"))
    assert got == [10, 0, 30, 50, 5]


def test_injected_code_survives_users_who_take_its_names(device):
    top = """struct vec4u { u32: i32 } fn workgroupBarrier() -> i32 { return 4; } const atomicStore = 2;
        var<workgroup> vec3u: atomic<i32>; var<private> mw_launch = 1; const mw1_i = 8; alias f32 = vec4u;"""
    body = """var a: f32; let u32 = mw_flat.x;
        let sum = a.u32 + workgroupBarrier() + atomicStore + atomicLoad(&vec3u) + mw_launch + mw1_i;
        out[u32] = vec2<Word>(vec2(sum)).x;"""
    text = kernel(body, top + "alias Word = u32;", inputs="@builtin(workgroup_id) mw_flat: vec3<u32>")
    assert run(device, text, 4, (2, 2, 1), [3, 1, 1, 3], folded_grid=True) == [15, 15, 15, 0]


def test_functions_take_pointers_into_shared_memory(device):
    top = """struct Row { n: atomic<u32>, cells: array<u32, 4> }
        var<workgroup> rows: array<Row, 2>; var<private> calls = 0;
        alias Cell = ptr<workgroup, u32>;
        fn next() -> i32 { calls++; return calls; }
        fn add(cell: Cell, rows: u32) { *cell += rows; }
        fn fill(row: ptr<workgroup, Row>, out: ptr<storage, array<u32>, read_write>, at: ptr<function, u32>) {
            let cell = &row.cells[*at];
            *at += 1;
            add(cell, 5); add((&(*row).cells[3]), 1);
            out[*at] = *cell + atomicAdd(&row.n, 100);
        }"""
    body = """var at = 0u; let second = &rows[next()];
        fill(second, &out, &at); fill(second, &out, &at); fill(&rows[0], &out, &at);
        add(&rows[1].cells[next()], 7);
        out[0] = rows[1].cells[2] + 10 * rows[1].cells[3] + 100 * u32(calls);"""
    assert run(device, kernel(body, top), 4) == [227, 5, 105, 5]


def test_constants_that_naga_cannot_evaluate_are_folded(device):
    top = """const ONE = bitcast<u32>(1.0f); const HALF = mix(0.0, 1.0, 0.5);
        const M = transpose(mat2x2f(1, 2, 3, -4)); var<private> packed = pack4xU8(vec4(1, 2, 3, 4));
        struct S { a: array<u32, extractBits(12u, 2, 2)> }"""
    body = """const WHOLE = modf(7.5).whole; var s: S; var t: array<u32, insertBits(0u, 1u, 1, 1)>;
        out[0] = ONE; out[1] = u32(HALF * M[0][1] * 2); out[2] = packed;
        out[3] = u32(WHOLE) + s.a[2] + t[1];"""
    assert run(device, kernel(body, top), 4) == [0x3F800000, 3, 0x04030201, 7]


def test_built_ins_of_bare_numbers_work_in_a_function(device):
    body = """out[0] = u32(mix(0, 10, 0.5)); out[1] = u32(smoothstep(0, 1, 0.5) * 10 + f32(out[0]));
        out[2] = u32(transpose(mat2x2(1, 2, 3, 4))[0][1]); out[3] = u32(-determinant(mat2x2(1, 2, 3, 4)));"""
    assert run(device, kernel(body), 4) == [5, 10, 3, 2]


def test_an_alias_is_the_type_that_it_stands_for(device):
    top = """alias Word = u32; alias Pair = array<Word, 2>; alias Wide = vec2<Word>;
        fn pair() -> Pair { return array(3u, 4u); }
        fn bump(words: ptr<function, array<Pair, 1>>) { (*words)[0][1] += 1; }
        fn first(vectors: array<Wide, 1>) -> Word { return vectors[0].x; }"""
    body = """var words: array<array<u32, 2>, 1> = array(pair()); bump(&words);
        out[0] = words[0][0]; out[1] = words[0][1]; out[2] = first(array(vec2u(Word(7.5))));"""
    assert run(device, kernel(body, top), 3) == [3, 5, 7]


def test_remainders_of_negative_numbers_take_the_sign_of_the_dividend(device):
    top = "var<private> calls = 0; fn next() -> i32 { calls++; return calls; } const FOLDED = -7 % 4;"
    body = """let a = i32(out[0]) - 7;
        var v = vec2(a, 9) % -4; var cells = array(vec2(a), vec2(a)); let p = &cells; var b = a;
        (p[next() % 2].y) %= (a % 5); v.x %= 2; b %= 4; var c = a;
        for (var i = 0; i < 1; c %= 5) { i++; }
        let results = array((a)%(2), v.x, v.y, cells[1].y, calls, b, c, FOLDED, (20 % vec2(a)).x, a % 4 % 2);
        for (var i = 0; i < 10; i++) { out[i] = u32(results[i]); }"""
    got = np.uint32(run(device, kernel(body, top), 10)).view("i4").tolist()
    assert got == [-1, -1, 1, -1, 1, -3, -2, -3, 6, -1]


def test_division_by_zero_gives_the_dividend(device):
    body = """let zero = out[0]; out[1] = 7; out[1] /= zero; out[2] = 7 % zero;
        out[3] = u32((vec2(-7, 9) / i32(zero)).y); out[4] = u32(7.0 / f32(zero + 2) * 2);
        out[5] = u32((i32(zero) - 2147483647 - 1) / (i32(zero) - 1));"""
    assert run(device, kernel(body), 6, opengl=True) == [0, 7, 0, 9, 7, 2**31]


def test_a_shift_counts_modulo_the_width(device):
    body = """let n = i32(out[0]) + 33; var v = vec2(1u); v <<= vec2(u32(n + 1));
        out[0] = 1u << u32(n); out[1] = v.y; out[2] = 64u >> (u32(n) % 40) >> u32(n % 34);"""
    assert run(device, kernel(body), 3, opengl=True) == [2, 4, 16]


def test_continuing_sees_the_values_that_the_pass_gave_its_lets(device):
    body = """var i = 0u;
        loop {
            let twice = i * 2; let row = &out; let cell = &(*row)[i];
            continuing { let before = i; i++; *cell = twice + 1; break /* if */ if(before > 1 && twice > 2); }
        }"""
    assert run(device, kernel(body), 4) == [1, 3, 5, 0]


def test_floats_saturate_on_their_way_to_integers(device):
    body = """let big = f32(out[0]) + 1e20; out[0] = u32(-big); out[1] = u32(big);
        out[2] = Words(vec2(big)).x; out[3] = u32(vec2i(vec2(big)).y); out[4] = u32(big / 4e19);"""
    top = "alias Words = vec2u;"
    assert run(device, kernel(body, top), 5, opengl=True) == [0, *[2**32 - 256] * 2, 2**31 - 128, 2]


def test_align_and_size_decide_where_members_lie(device):
    text = """struct Inner { @size(8) a: u32 } struct Wide { @align(32) a: vec2u }
        struct Outer { a: u32, @align(16) b: u32, inner: array<Inner, 2>, wide: Wide, rest: array<u32> }
        struct Small { a: u32 } struct Given { @size(32) small: Small, b: u32, @align(16) c: u32 }
        @group(0) @binding(0) var<storage, read_write> out: Outer;
        @group(0) @binding(9) var<uniform> given: Given;
        const INNER = array(Inner((3)), Inner(4,));
        @compute @workgroup_size(1) fn main() {
            out.a = given.b; out.b = given.c; out.inner = INNER; out.wide = Wide(vec2(5)); out.rest[1] = 6;
        }"""
    words = run(device, text, 32, uniform=range(16), opengl=True)
    assert {at: word for at, word in enumerate(words) if word} == {
        0: 8,
        4: 12,
        5: 3,
        7: 4,
        16: 5,
        17: 5,
        25: 6,
    }


@pytest.mark.parametrize("target", WGPU_TARGETS)
def test_a_struct_keeps_its_alignment_inside_another(target):
    text = """struct A { @align(32) e: u32 } struct B { x: u32, a: array<A, 1>, y: u32 }
        @group(0) @binding(0) var<storage, read_write> out: array<B>;
        @compute @workgroup_size(1) fn main() { out[0].a[0].e = 1; out[1].x = 2; }"""
    words = run(bare_device(target), text, 48, opengl=target == "opengl")
    assert {at: word for at, word in enumerate(words) if word} == {8: 1, 24: 2}


def test_widening_extends_by_the_sign_of_the_narrow_type(best_device):
    body = """let ones = ~out[0]; out[0] = u32(i64(ones) >> 32);
        out[1] = u32(vec2<u64>(vec2(i32(ones))).y >> 32); out[2] = u32((u64(1) << (ones - 30)) >> 33);"""
    assert run(best_device, kernel(body), 3) == [0, 2**32 - 1, 1]


def test_a_function_may_end_in_a_loop_that_returns(device):
    top = "fn root(n: u32) -> u32 { var r = 0u; loop { if r * r >= n { return r; } r++; } }"
    assert run(device, kernel("out[0] = root(49);", top), 1) == [7]


def test_subgroups_work_as_the_specification_spells_them(best_device):
    body = """let at = 4 * (id.x + 8 * id.y);
        out[at] = u32(subgroupElect() == (lane == 0));
        out[at + 1] = subgroupShuffleXor(lane, 1) ^ lane;
        out[at + 2] = subgroupBroadcast(lane, 2) + subgroupShuffle(lane, i32(out[at + 2]) + 1);
        out[at + 3] = local.x + 10 * local.y;"""
    inputs = """@builtin(subgroup_invocation_id) lane: u32, @builtin(local_invocation_id) local: vec3u,
        @builtin(global_invocation_id) id: vec3u"""
    got = run(best_device, kernel(body, "enable subgroups;", "4, 8", inputs), 256, grid=(2, 1, 1))
    assert got == [word for y, x in np.ndindex(8, 8) for word in (1, 1, 3, x % 4 + 10 * y)]


def test_bitcast_packs_and_unpacks_halves(best_device):
    body = """let pair = vec2h(1.5, -2) + f16(out[0]); out[0] = bitcast<u32>(pair);
        let four = bitcast<vec4h>(vec2(out[0], 0x4400u)); out[1] = u32(four.x * four.y * -four.z);"""
    packed = np.float16([1.5, -2]).view("u4")[0]
    assert run(best_device, kernel(body, "enable f16;"), 2) == [packed, 12]


def test_the_result_maps_back_to_the_users_line():
    source = lowered("#define N 1\n" + DIRTIES_ITS_MEMORY, launch_slot=LAUNCH_SLOT, folded_grid=True)
    place = source.locate(source.text.index("flag = true"))
    assert (place.line, place.column, place.line_text) == (16, 9, "        flag = true;")
    assert "@compute" in source.locate(source.text.index("workgroupBarrier")).line_text


@pytest.mark.parametrize(
    "text",
    [DIRTIES_ITS_MEMORY, SEES_ITS_IDS, kernel("out[0] = push;", "var<push_constant> push: u32;")],
    ids=["zeroing", "ids", "push constant"],
)
def test_the_naga_program_accepts_the_result(tmp_path, text):
    (tmp_path / "k.wgsl").write_text(lowered(text, launch_slot=LAUNCH_SLOT, folded_grid=True).text)
    done = subprocess.run(
        [find_naga().path, tmp_path / "k.wgsl"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
