"""The `buffer_view` extension. NumPy's views of the same bytes give the expected results."""

import pickle

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.msl import translate
from metalwgsl.testing import sanitize
from tests.wgsl.lower.test_language import NEXT, require

RAW = "@group(0) @binding(0) var<storage, read_write> raw: buffer;"
OUT = "@group(0) @binding(1) var<storage, read_write> out: array<u32>;"
BODY = "struct Body { mass: f32, place: vec3f, turn: mat2x2f, tags: array<i32, 2> }"
BODY_DTYPE = np.dtype(
    {
        "names": ["mass", "place", "turn", "tags"],
        "formats": ["f4", "3f4", "(2,2)f4", "2i4"],
        "offsets": [0, 16, 32, 48],
        "itemsize": 64,
    }
)


def source(body, top="", size=1):
    inputs = "@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u"
    return f"{top}\n{RAW} {OUT}\n@compute @workgroup_size({size}) fn main({inputs}) {{\n{body}\n}}"


def run(body, raw, top="", size=1, count=8, groups=1, debug=False, **others):
    out = np.zeros(count, np.uint32)
    mw.Kernel(source(body, top, size), debug=debug)(size * groups, raw=raw, out=out, **others)
    return out.tolist()


@pytest.mark.parametrize("debug", [False, True])
def test_a_struct_is_read_and_written_at_an_offset_and_its_padding_stays(gpu, debug):
    raw = np.arange(52, dtype=np.float32)
    expected = raw.copy()
    bodies = expected[4:].view(BODY_DTYPE)
    for name in BODY_DTYPE.names:
        bodies[name][2] = bodies[name][0]
    bodies["turn"][1, 1, 0] += 0.5
    bodies["place"][1] = bodies["place"][1][::-1]
    body = """let bodies = bufferView<array<Body>>(&raw, 19 + i); // It is rounded down to 16.
        //! assert arrayLength(bodies) == 3
        bodies[2] = bodies[0]; bodies[1].turn[i + 1].x += 0.5; bodies[1].place.zyx = bodies[1].place;
        out[0] = arrayLength(bodies); out[1] = bufferLength(&raw); out[2] = *bufferView<u32>(&raw, 8);"""
    assert run(body, raw, BODY, count=3, debug=debug) == [3, 208, np.float32(2).view(np.uint32)]
    assert raw.tobytes() == expected.tobytes()


def test_each_invocation_has_its_own_offset_and_size(gpu):
    top = """struct List { head: vec2u, items: array<u32> }
        fn total(p: ptr<storage, List, read_write>) -> u32 {
            var sum = p.head.y;
            for (var n = 0u; n < arrayLength(&p.items); n++) { sum += p.items[n]; }
            return sum;
        }"""
    raw = np.random.default_rng(0).integers(0, 1000, 640, np.uint32)
    lengths = [1 + 30 * (i % 5 == 0) for i in range(300)]
    body = """let n = 256 * group.x + i;
        if n < 300 { out[n] = total(bufferArrayView<List>(&raw, i32(8 * n), 13 + 120 * u32(n % 5 == 0))); }"""
    expected = [raw[2 * i + 1 : 2 * i + 2 + length].sum() for i, length in enumerate(lengths)]
    assert run(body, raw, top, 256, 300, groups=2) == expected


def test_a_view_that_does_not_fit_is_empty(gpu):
    body = """out[0] = arrayLength(bufferView<array<vec2u>>(&raw, 16 + i));
        out[1] = arrayLength(bufferView<array<vec2u>>(&raw, 4000000000 + i));
        out[2] = arrayLength(bufferArrayView<array<u32>>(&raw, 8, 16 + i));
        out[3] = arrayLength(bufferArrayView<array<u32>>(&raw, 8, 3 + i));
        out[4] = arrayLength(bufferArrayView<array<u32>>(&raw, 8, 15 + i));"""
    assert run(body, np.zeros(20, np.uint8), count=5) == [0, 0, 0, 0, 3]
    assert run("out[0] = 7 + bufferLength(&raw);", np.zeros(0, np.float32), count=1) == [7]


def test_a_parameter_makes_a_buffer_smaller_and_never_larger(gpu):
    top = """@group(0) @binding(2) var<uniform> table: buffer<40>;
        fn any_size(p: ptr<uniform, buffer>) -> u32 {
            let rows = bufferView<array<vec4u>>(p, 0);
            return bufferLength(p) * 100 + rows[arrayLength(rows) - 1].y;
        }
        fn small(p: ptr<uniform, buffer<20>>) -> u32 { return any_size(p); }"""
    body = "out[0] = any_size(&table); out[1] = small(&table); out[2] = *bufferView<u32>(&table, 36 + i);"
    table = np.arange(10, dtype=np.int32)
    assert run(body, np.zeros(1), top, count=3, table=table) == [4005, 2001, 9]


def test_the_arguments_of_a_view_are_evaluated_once_and_in_order(gpu):
    body = """bufferArrayView<array<i32>>(&raw, 4 * next(), 16 * next())[next()] += next();
        let p = bufferView<i32>(&raw, 4 * next()); *p = next(); (*p)++;
        out[0] = arrayLength(bufferArrayView<array<i32>>(&raw, next() - 3, next())); out[1] = u32(calls);"""
    raw = np.zeros(9, np.int32)
    assert run(body, raw, NEXT, count=2) == [2, 8]
    assert raw.tolist() == [0, 0, 0, 0, 4, 7, 0, 0, 0]


SHARED = "override BYTES = 36u; var<workgroup> tile: buffer<BYTES>;"
SHARING = """_ = &raw;
    let before = bufferView<array<u32>>(&tile, 0)[i];
    workgroupBarrier();
    bufferView<array<f32, 8>>(&tile, 4)[i] = f32(i + 8 * group.x + before);
    let last = workgroupUniformLoad(bufferView<vec2f>(&tile, 24));
    out[8 * group.x + i] = bufferView<array<u32>>(&tile, 4)[7 - i] + u32(last.y);"""


def test_a_workgroup_buffer_starts_as_zeros_and_is_shared(gpu):
    floats = np.arange(16, dtype=np.float32).reshape(2, 8)
    expected = floats[:, ::-1].view(np.uint32) + floats[:, 6:7].astype(np.uint32)
    assert run(SHARING, np.zeros(1), SHARED, 8, 16, groups=2) == expected.ravel().tolist()


def test_a_kernel_with_views_translates_to_msl():
    assert "threadgroup" in translate(source(SHARING, SHARED, 8)).source


def test_invocations_write_the_two_halves_of_a_word_at_once(gpu):
    require(gpu, "f16")
    raw = np.float16([np.inf, -0.0, 6e-8, 65504, *range(60)])
    expected = np.concatenate([raw[:1], -raw[1:63], raw[63:]])
    run("bufferView<array<f16>>(&raw, 2)[i] *= -1;", raw, "enable f16;", 62)
    assert raw.tobytes() == expected.tobytes()


def test_64_bit_numbers_in_storage_and_in_a_workgroup(gpu):
    require(gpu, "i64", "f64")
    body = """*bufferView<i64>(&tile, 0) = bufferView<array<i64>>(&raw, 0)[group.x] * 3;
        bufferView<vec2<f64>>(&raw, 16)[group.x] = f64(*bufferView<i32>(&tile, 4));"""
    raw = np.int64([-(2**40), 2**35, 0, 0])
    run(body, raw, "var<workgroup> tile: buffer<12>;", groups=2)
    assert raw[2:].view(np.float64).tolist() == [-768, 24]


def test_a_buffer_takes_the_bytes_of_any_array(gpu):
    kernel = mw.Kernel(source("*bufferView<u32>(&raw, 4) = *bufferView<u32>(&raw, 0);"))
    records = np.array([(1.5, 7)], [("a", "f4"), ("b", "i4")])
    strided, swapped, tensor = np.float32([3, 0, 4, 0])[::2], np.array([1, 2], ">u4"), mw.asarray([2.5, 0])
    for raw in (records, strided, swapped, tensor):
        kernel(1, raw=raw)
    assert records["b"].view(np.float32) == 1.5
    assert (strided.tolist(), swapped.tolist(), tensor.tolist()) == ([3, 3], [1, 1], [2.5, 2.5])
    with pytest.raises(mw.BindingError, match="`raw` is buffer, but it got 6 bytes"):
        kernel(1, raw=np.zeros(3, np.float16))


def test_reflection_follows_views():
    info = pickle.loads(pickle.dumps(mw.reflect(source(SHARING, SHARED, 8), overrides={"BYTES": 100})))
    raw = info.bindings["raw"]
    assert (str(raw.type), raw.runtime_sized, raw.stride, info.workgroup_memory) == ("buffer", True, 4, 112)


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("*bufferView<vec2u>(&raw, 24 + 8 * i) = vec2u();", "out-of-bounds", "view at byte 32"),
        ("out[i] = bufferArrayView<array<u32>>(&raw, 0, 4 - i)[0];", "out-of-bounds", "view of 3 bytes"),
        ("out[i] = bufferArrayView<array<u32>>(&raw, 0, 8)[i + 1];", "out-of-bounds", "the length is 2"),
        ("out[i] = bufferArrayView<array<u32>>(&raw, 0, 4 + 4 * i)[1];", "out-of-bounds", "its view ends"),
        (
            "if i == 0 { *bufferView<vec4f>(&raw, 0) = vec4f(); } else { _ = *bufferView<u32>(&raw, 8); }",
            "race",
            "raw[byte 8]",
        ),
    ],
)
def test_the_sanitizer_follows_views(body, kind, words):
    [finding] = sanitize(mw.Kernel(source(body, size=2)), 2, raw=np.zeros(4), out=np.zeros(2, np.uint32))
    assert finding.kind == kind
    assert words in str(finding)


def test_a_barrier_that_depends_on_a_view_of_writable_memory_is_a_lapse():
    with pytest.warns(mw.GpuWarning, match="depends on `raw`"):
        mw.Kernel(source("if *bufferView<u32>(&raw, 0) > 0 { workgroupBarrier(); }"), backend="interpreter")(
            1, raw=np.zeros(1)
        )


@pytest.mark.parametrize(
    ("top", "body", "words"),
    [
        ("", "out[0] = raw[0];", "only through a view"),
        ("var<workgroup> b: buffer<8>;", "let copy = b;", "only through a view"),
        ("", "_ = arrayLength(&raw);", "needs a runtime-sized array"),
        ("", "_ = bufferLength(&out);", "cannot be called"),
        ("", "_ = bufferView<u32>(&out, 0);", "where `b` is a `buffer`"),
        ("", "_ = bufferView(&raw, 0);", "write `bufferView<T>"),
        ("", "_ = bufferView<atomic<u32>>(&raw, 0);", "no atomics"),
        ("", "_ = bufferView<buffer<4>>(&raw, 0);", "cannot be viewed"),
        ("", "_ = bufferView<vec3f>(&raw, 12);", "multiple of 16"),
        ("override at = -4;", "_ = bufferView<u32>(&raw, at);", "negative"),
        ("", "_ = bufferView<u32>(&raw, 4.0);", "an i32 or a u32"),
        ("", "_ = bufferArrayView<array<u32, 2>>(&raw, 0, 8);", "no runtime-sized array"),
        ("", "_ = bufferArrayView<array<vec2f>>(&raw, 0, 12);", "8, 16, 24 bytes"),
        ("var<workgroup> b: buffer<8>;", "_ = bufferView<vec2f>(&b, 8);", "past the end"),
        ("var<workgroup> b: buffer<6>;", "", "multiple of 4"),
        ("var<workgroup> b: buffer;", "", "cannot hold"),
        ("var<private> b: buffer<4>;", "", "cannot hold"),
        ("struct S { b: buffer<4> }", "", "a struct cannot hold"),
        ("override N = 4; @group(1) @binding(0) var<storage> b: buffer<N>;", "", "must be a constant"),
        ("@group(1) @binding(0) var<storage> b: buffer;", "*bufferView<u32>(&b, 0) = 1;", "`b` is read-only"),
        ("@group(1) @binding(0) var<uniform> b: buffer<8>;", "_ = bufferView<array<f32>>(&b, 0);", "of 16"),
        ("fn f(p: ptr<storage, buffer<4>, read_write>) {}", "f(&raw);", "but this is ptr<storage, buffer>"),
    ],
)
def test_a_wrong_use_is_refused(top, body, words):
    with pytest.raises(mw.CompileError, match=words):
        mw.Kernel(source(body, top), backend="interpreter")(1)
