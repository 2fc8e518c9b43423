"""Every kind of argument, and every way that one can be wrong."""

import collections
import dataclasses
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import metalwgsl as mw
from metalwgsl.kernel.kernel import definition_of
from tests.sources import DOUBLE, INCREMENT, LENGTH, case, shader

PARAMS = "struct Params { scale: f32, count: u32, shift: vec3f, turn: mat2x3f }"
SHOW_PARAMS = (
    "y[0] = p.scale; y[1] = f32(p.count); y[2] = p.shift.z; y[3] = p.turn[0][2]; y[4] = p.turn[1][0];"
)
FIELDS = {"scale": 0.5, "count": 7, "shift": [1, 2, 3], "turn": [[1, 2, 3], [4, 5, 6]]}
Params = dataclasses.make_dataclass("Params", FIELDS)
SlottedParams = dataclasses.make_dataclass("SlottedParams", FIELDS, slots=True)
NamedParams = collections.namedtuple("NamedParams", reversed(FIELDS))
RECORD = [("turn", "f8", (2, 3)), ("count", ">i8"), ("scale", "f2"), ("shift", "i1", 3)]
QUEUE = shader(
    "if i < arrayLength(&q.items) { q.items[i] *= q.scale; atomicAdd(&q.count, 1u); }",
    "q: Queue",
    size=8,
    head="struct Queue { count: atomic<u32>, scale: f32, items: array<vec3f> }",
)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[::2],
        lambda a: a[::-1],
        lambda a: a.reshape(4, 6).T,
        lambda a: a.astype(">f4"),
        lambda a: a.astype(np.float64).reshape(2, 3, 4)[:, ::2],
    ],
)
def test_arrays_of_any_order_stride_and_byte_order_go_in_and_come_back(gpu, view):
    x, y = view(np.arange(24, dtype=np.float32)), view(np.zeros(24, np.float32))
    mw.Kernel(DOUBLE)(x=x, y=y)
    assert_array_equal(y, 2 * x)


@pytest.mark.parametrize("space", ["uniform", "read", "immediate"])
@pytest.mark.parametrize(
    "value",
    [
        FIELDS,
        {name: np.array(value) for name, value in FIELDS.items()},
        Params(**FIELDS),
        SlottedParams(**FIELDS),
        NamedParams(**FIELDS),
        list(FIELDS.values()),
        np.array(tuple(FIELDS[name] for name, *_ in RECORD), RECORD),
    ],
    ids=["dict", "arrays", "dataclass", "slots", "namedtuple", "list", "record"],
)
def test_a_struct_is_packed_from_any_kind_of_record(gpu, space, value):
    y = np.zeros(5, np.float32)
    mw.Kernel(shader(SHOW_PARAMS, f"{space} p: Params", "y: array<f32>", head=PARAMS))(1, p=value, y=y)
    assert y.tolist() == [0.5, 7, 3, 3, 4]


@given(st.floats(width=32, allow_nan=False), st.integers(0, 2**32 - 1), st.integers(-(2**31), 2**31 - 1))
def test_a_uniform_arrives_bit_for_bit(native, a, b, c):
    head = "struct P { a: f32, @align(16) b: u32, c: i32 }"
    body = "y = vec3u(bitcast<u32>(p.a), p.b, bitcast<u32>(p.c));"
    y = np.zeros(3, np.uint32)
    mw.Kernel(shader(body, "uniform p: P", "y: vec3u", head=head))(1, p={"c": c, "a": a, "b": b}, y=y)
    assert y.tobytes() == struct.pack("<fIi", a, b, c)


def test_a_value_is_taken_at_the_call(gpu):
    kernel = mw.Kernel(shader("y += p.x;", "uniform p: vec2u", "y: u32"))
    y, value = kernel.buffer("y", 0), np.uint32([1, 0])
    for _ in range(3):
        kernel(1, p=value, y=y)
        value *= 10
    assert gpu.read_buffer(y) == 111


def test_many_uniforms_and_large_ones_keep_their_values(gpu):
    names = [f"u{number}" for number in range(10)]
    bindings = [f"uniform {name}: u32" for name in names] + ["uniform big: array<vec4u, 512>", "y: u32"]
    kernel = mw.Kernel(shader(f"y += {' + '.join(names)} + big[511].w;", *bindings))
    y = kernel.buffer("y", 0)
    for step in (1, 100):
        kernel(1, y=y, big=np.full((512, 4), step), **dict.fromkeys(names, step))
    assert gpu.read_buffer(y) == 11 * 101


def test_more_uniform_bytes_than_one_submission_holds(driver):
    kernel = mw.Kernel(
        shader("y += a[255].x + b[0].y;", *[f"uniform {n}: array<vec4u, 256>" for n in "ab"], "y: u32")
    )
    pipeline, y = driver.compile(None, definition_of(kernel).text), kernel.buffer("y", 0)
    tables = [np.full((256, 4), step, np.uint32) for step in range(300)]
    driver.dispatch_many([mw.DispatchSpec(pipeline, [table, table, y], 1) for table in tables])
    assert driver.read_buffer(y) == 2 * sum(range(300))


def test_groups_may_have_gaps_and_equal_binding_numbers(gpu):
    source = """
        @group(3) @binding(0) var<uniform> b: u32;
        @group(0) @binding(5) var<storage, read_write> y: array<u32>;
        @group(0) @binding(0) var<uniform> a: u32;
        @compute @workgroup_size(1) fn main() { y[0] = 10 * a + b; }"""
    y = np.zeros(1, np.uint32)
    mw.Kernel(source)(y=y, b=2, a=1)
    assert y[0] == 12


def test_a_binding_may_have_the_name_of_a_parameter(gpu):
    grid = np.zeros(1, np.uint32)
    mw.Kernel(shader("grid[0] = arguments;", "grid: array<u32>", "uniform arguments: u32"))(
        grid=grid, arguments=3
    )
    assert grid[0] == 3


@pytest.mark.parametrize("length", [0, 1, 9])
def test_the_arrays_of_a_struct_with_a_runtime_tail_are_copied_back(gpu, length):
    items = np.arange(3.0 * length).reshape(length, 3)
    queue = {"count": np.array(5), "scale": 2, "items": items.copy()}
    mw.Kernel(QUEUE)(16, q=queue)
    assert queue["count"] == 5 + length
    assert_array_equal(queue["items"], 2 * items)


def test_a_packed_buffer_reads_and_writes_without_its_padding(gpu):
    kernel = mw.Kernel(shader("m[i] = m[i] * 2;", "m: array<mat2x3f>"))
    data = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
    buffer = kernel.buffer("m", data)
    assert (buffer.shape, buffer.nbytes) == ((4, 2, 3), 4 * 32)
    gpu.write_buffer(buffer, data + 1)
    kernel(m=buffer)
    assert_array_equal(gpu.read_buffer(buffer), 2 * (data + 1), strict=True)


def test_a_packed_struct_with_a_tail_reads_back_by_field(gpu):
    kernel = mw.Kernel(QUEUE)
    buffer = kernel.buffer("q", {"count": 0, "scale": 3, "items": [[1, 2, 3], [4, 5, 6]]})
    kernel(q=buffer)
    result = gpu.read_buffer(buffer)
    assert result["count"] == 2
    assert result["items"].tolist() == [[3, 6, 9], [12, 15, 18]]


@pytest.mark.parametrize(
    "bodies",
    [
        [{"mass": 1, "position": [0, 0, 0], "velocity": [2, 0, 0]}] * 2,
        {"mass": [1, 1], "position": np.zeros((2, 3)), "velocity": [[2, 0, 0]] * 2},
        np.array([[1, 0, 0, 0, 2, 0, 0]] * 2),
    ],
    ids=["records", "columns", "table"],
)
def test_an_array_of_structs_is_packed_from_records_or_columns(gpu, bodies):
    kernel = mw.Kernel(case("padded_struct"))
    buffer = kernel.buffer("bodies", bodies)
    kernel(bodies=buffer, params={"dt": 1, "gravity": [0, 1, 0]})
    assert gpu.read_buffer(buffer)["position"].tolist() == [[2, 1, 0]] * 2


def test_the_reflected_dtype_makes_a_buffer_that_fits(gpu):
    kernel = mw.Kernel(case("padded_struct"))
    bodies = gpu.create_buffer(np.zeros(3, kernel.info.bindings["bodies"].dtype))
    kernel(bodies=bodies, params={"dt": 1, "gravity": [0, 1, 0]})
    assert gpu.read_buffer(bodies)["velocity"].tolist() == [[0, 1, 0]] * 3


def test_empty_arrays_run_and_have_length_zero(gpu):
    mw.Kernel(DOUBLE)(x=[], y=np.zeros(0, np.float32))
    length = np.full((), 9, np.uint32)
    mw.Kernel(LENGTH)(1, x=np.zeros(0), length=length)
    assert length == 0


def test_an_odd_number_of_halves_has_its_true_length(gpu):
    source = shader(
        "if i < arrayLength(&y) { y[i] = f16(arrayLength(&y)); }", "y: array<f16>", head="enable f16;"
    )
    if "f16" not in gpu.capabilities.features:
        with pytest.raises(mw.UnsupportedError, match="f16"):
            mw.Kernel(source)
        return
    y = np.zeros(3, np.float16)
    mw.Kernel(source)(y=y)
    assert y.tolist() == [3, 3, 3]


def test_one_host_array_can_be_both_input_and_output(gpu):
    y = np.float32([1, 2])
    mw.Kernel(DOUBLE)(x=y, y=y)
    assert y.tolist() == [2, 4]


def read_only(array):
    array.flags.writeable = False
    return array


def device(array):
    return mw.init().create_buffer(array)


@pytest.mark.parametrize(
    ("binding", "argument", "words"),
    [
        ("read v: array<u32>", lambda: np.float32([1]), "Floats are never"),
        ("read v: array<u32>", lambda: [1, -1], "-1, which is out of range"),
        ("read v: array<i32>", lambda: np.uint32([2**31]), "out of range"),
        ("read v: array<i32>", lambda: [2**80], "out of range"),
        ("read v: array<f32>", lambda: np.array([1e300]), "out of range"),
        ("read v: array<f32>", lambda: np.array([1j]), "complex"),
        ("read v: array<f32>", lambda: None, "NoneType"),
        ("read v: array<f32>", lambda: "1,2", "str"),
        ("read v: array<f32>", lambda: [[1], [2, 3]], "regular"),
        ("read v: array<f32>", lambda: np.ma.masked_equal([1.0, 2.0], 2), "masked"),
        ("read v: array<f32>", lambda: np.broadcast_to(np.float32(0), 1 << 36), "too large"),
        ("read v: array<f32>", lambda: device(np.float64([1])), "float64"),
        ("read v: array<vec3f>", lambda: np.zeros(12), r"shape \(4, 3\)"),
        ("read v: array<vec3f>", lambda: device(np.zeros((4, 3), "f4")), "16 bytes an element.*12 bytes"),
        ("read v: array<vec4f>", lambda: np.zeros((4, 3)), r"shape \(3, 4\)"),
        ("read v: array<vec4f>", lambda: device(np.zeros((4, 3), "f4")), "12 bytes a row"),
        ("read v: array<vec4f>", lambda: device(np.zeros(6, "f4")), "16 bytes for each"),
        ("read v: array<f32, 8>", lambda: np.zeros(7), r"shape \(8,\)"),
        ("read v: array<f32, 8>", lambda: device(np.zeros(7, "f4")), "too small"),
        ("read v: array<f32, 8>", lambda: device(np.zeros(70, "f4")), "too large"),
        ("read v: array<Params>", lambda: device(np.zeros(2, RECORD)), "another layout"),
        ("uniform v: u32", lambda: 2.0, "Floats are never"),
        ("uniform v: u32", lambda: -1, "out of range"),
        ("uniform v: f32", lambda: 1e39, "out of range"),
        ("uniform v: f32", lambda: 1j, "complex"),
        ("uniform v: vec2f", lambda: [1, 2, 3], r"shape \(2,\)"),
        ("uniform v: mat2x3f", lambda: np.zeros((3, 2)), r"shape \(2, 3\)"),
        ("uniform v: Params", lambda: {**FIELDS, "extra": 1}, "no field `extra`"),
        ("uniform v: Params", lambda: {"scale": 1}, "no value for the field `count`"),
        ("uniform v: Params", lambda: {**FIELDS, "count": 1.5}, r"`v\.count`"),
        ("immediate v: u32", lambda: device(np.uint32([1])), "immediate"),
        ("v: array<f32>", lambda: [1.0], "cannot receive its result"),
        ("v: array<f32>", lambda: np.zeros(1, int), "truncate"),
        ("v: array<f32>", lambda: read_only(np.zeros(1)), "read-only"),
    ],
)
def test_an_argument_that_does_not_suit_is_refused_by_name(native, binding, argument, words):
    read = "_ = v[0];" if "array" in binding else "_ = v;"
    body = "v[0] = 1;" if binding.startswith("v:") else read
    kernel = mw.Kernel(shader(body, binding, head=PARAMS))
    with pytest.raises(mw.BindingError, match=rf"(?s)<source>:2: `v`.*{words}"):
        kernel(1, v=argument())


def test_a_device_buffer_over_the_binding_limit_is_refused(native):
    limits = native.capabilities.limits
    y = native.create_buffer_uninit(limits.max_storage_binding_size // 4 + 1, np.uint32)
    with pytest.raises(mw.BindingError, match="`y` is too large"):
        mw.Kernel(INCREMENT)(y=y)


def test_a_result_that_does_not_fit_its_array_leaves_it_unchanged(native):
    y = np.uint8([1, 255])
    with pytest.raises(mw.BindingError, match=r"`y`.*256"):
        mw.Kernel(INCREMENT)(y=y)
    assert y.tolist() == [1, 255]


def test_two_outputs_in_one_array_are_refused(native):
    kernel, both = (
        mw.Kernel(shader("a[i] = 1; b[i] = 2;", "a: array<u32>", "b: array<u32>")),
        np.zeros(4, "u4"),
    )
    with pytest.raises(mw.BindingError, match="aliased"):
        kernel(a=both[:2], b=both[1:3])
    kernel(a=both[::2], b=both[1::2])
    assert both.tolist() == [1, 2, 1, 2]


def test_a_misspelt_name_gets_a_suggestion(native):
    with pytest.raises(mw.BindingError, match="Did you mean `output`"):
        mw.Kernel(case("add_one"))(input=[1], ouptut=np.zeros(1))


def test_a_repeated_launch_still_checks_what_changed(gpu):
    kernel = mw.Kernel(case("per_step_uniform"))
    total = kernel.buffer("total", [0])
    kernel(amount=1, total=total)
    with pytest.raises(mw.BindingError, match="`amount`"):
        kernel(amount=-1, total=total)
    total.release()
    other = kernel.buffer("total", [0])
    with pytest.raises(mw.BindingError, match="released"):
        kernel(amount=1, total=total)
    assert gpu.read_buffer(other)[0] == 0


def test_bindings_given_by_position_are_refused_with_their_names(native):
    with pytest.raises(mw.BindingError, match=r"by name: kernel\(x=\.\.\., y=\.\.\.\)"):
        mw.Kernel(DOUBLE)(np.ones(4, np.float32), np.ones(4, np.float32))
