import numpy as np
import pytest

import metalwgsl as mw


def kernel_for(declarations, type_, statement, gpu):
    return mw.Kernel(
        f"{declarations}\n@group(0) @binding(0) var<storage, read_write> x: {type_};\n"
        f"@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{ {statement} }}",
        backend=gpu,
    )


@pytest.mark.parametrize("make", ["buffer", "tensor"])
def test_a_view_binds_the_same_bytes(gpu, make):
    data = np.float32([1, -2, 3, -4])
    floats = gpu.create_buffer(data) if make == "buffer" else mw.asarray(data, backend=gpu) + 0
    flip = kernel_for("", "array<u32>", "x[id.x] ^= 0x80000000u;", gpu)
    with pytest.raises(mw.BindingError, match=r"\.view\(dtype\)"):
        flip(x=floats)
    flip(x=floats.view(np.uint32))
    np.testing.assert_array_equal(np.asarray(floats), -data)


@pytest.mark.parametrize("dtype", ["u1", "f2", "i4", "i8"])
def test_views_have_numpys_shapes_and_values(gpu, dtype):
    data = np.arange(24, dtype=np.uint32).reshape(3, 8)
    tensor = mw.asarray(data, backend=gpu)
    pairs = [(gpu.create_buffer(data), data), (tensor, data), (tensor[1:, 2:6], data[1:, 2:6])]
    for ours, theirs in pairs:
        np.testing.assert_array_equal(np.asarray(ours.view(dtype)), theirs.view(dtype), strict=True)


def test_a_view_of_a_pending_result_is_computed_with(gpu):
    data = np.float32([1.5, -2, 3, 4])
    doubled = mw.asarray(data, backend=gpu) * 2
    assert (doubled.view(np.int32) >> 23).tolist() == ((data * 2).view(np.int32) >> 23).tolist()
    doubled.view(np.uint32)[:] &= 0x7FFFFFFF
    assert (doubled + 1).tolist() == [4, 5, 7, 9]


def test_a_view_shows_padding_and_can_be_records(gpu):
    points = kernel_for("", "array<vec3f>", "_ = x[0];", gpu).buffer("x", [[1, 2, 3], [4, 5, 6]])
    assert np.asarray(points.view(np.float32)).tolist() == [[1, 2, 3, 0], [4, 5, 6, 0]]
    weigh = kernel_for("struct P { at: vec3f, mass: f32 }", "array<P>", "x[id.x].mass = x[id.x].at.z;", gpu)
    weigh(x=points.view(weigh.info.bindings["x"].dtype))
    assert np.asarray(points.view(np.float32))[:, 3].tolist() == [3, 6]


def test_a_view_that_does_not_fit_is_refused():
    tensor = mw.zeros((4, 3), backend="interpreter")
    for array, dtype in [
        (tensor, "i8"),
        (tensor.T, "u1"),
        (tensor[0, 0], "u1"),
        (tensor.reshape(12)[1:5], "i8"),
    ]:
        with pytest.raises(mw.ShapeError, match="view"):
            array.view(dtype)
    with pytest.raises(mw.ShapeError, match="12 bytes"):
        tensor.backend.create_buffer([1, 2, 3]).view("i8")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ("a: f32, b: u32, c: In", r"`b` \(f32 at byte 4\) in the binding, and `b` \(u32 at byte 4\)"),
        ("a: f32, z: f32, c: In", r"`b` .* in the binding, and `z`"),
        ("a: f32, b: f32", "lacks the field `c`"),
        ("a: f32, b: f32, c: In, d: vec2f", r"has a field `d` \(2 x f32 at byte 16\)"),
        ("a: f32, b: f32, c: Other", r"`c.k` \(u32 at byte 0\) in the binding"),
    ],
)
def test_structs_are_told_apart_by_the_first_field_that_differs(members, message):
    inner = "struct In { k: u32 } struct Other { k: i32 }"
    kernel, other = (
        kernel_for(f"{inner} struct P {{ {each} }}", "array<P>", "x[0].a = 1;", "interpreter")
        for each in ("a: f32, b: f32, c: In", members)
    )
    with pytest.raises(mw.BindingError, match=message):
        kernel(x=other.buffer("x", 4))


def test_a_struct_of_one_array_takes_that_array(gpu):
    kernel = kernel_for("struct V { data: array<vec3f> }", "V", "x.data[id.x] *= 2;", gpu)
    host, inside = np.ones((2, 3), np.float32), np.ones((2, 3), np.float32)
    kernel(x=host)
    kernel(x={"data": inside})
    bare = kernel_for("", "array<vec3f>", "x[id.x] += 1;", gpu)
    buffers = [kernel.buffer("x", [[1, 1, 1], [1, 1, 1]]), bare.buffer("x", np.ones((2, 3)))]
    for buffer in buffers:
        kernel(x=buffer)
        bare(x=buffer)
    assert host.tolist() == inside.tolist() == [[2] * 3] * 2
    assert np.asarray(buffers[0])["data"].tolist() == np.asarray(buffers[1]).tolist() == [[3] * 3] * 2


def test_a_struct_of_one_array_of_records_takes_the_records(gpu):
    declarations = "struct P { at: vec2f, n: u32 } struct All { items: array<P> }"
    kernel = kernel_for(declarations, "All", "x.items[id.x].n += 1;", gpu)
    records = np.zeros(3, [("at", "f4", 2), ("n", "u4")])
    kernel(x=records)
    buffer = kernel.buffer("x", [{"at": [0, 0], "n": 4}])
    kernel(x=buffer)
    assert (records["n"].tolist(), np.asarray(buffer)["items"]["n"].tolist()) == ([1] * 3, [5])


def test_a_count_gives_zeros(gpu):
    kernel = kernel_for("struct S { n: u32, items: array<vec2f> }", "S", "x.n += arrayLength(&x.items);", gpu)
    kernel.buffer("x", {"n": 9, "items": np.ones((5, 2))}).release()
    buffer = kernel.buffer("x", 5)
    kernel(1, x=buffer)
    assert np.asarray(buffer)["n"] == 5
    assert not np.asarray(buffer)["items"].any()
    assert np.asarray(kernel_for("", "u32", "x++;", gpu).buffer("x", 5)) == 5
    assert np.asarray(kernel_for("", "array<u32, 3>", "x[0]++;", gpu).buffer("x", 3)).tolist() == [0] * 3
    for count, message in [(-1, "a count"), (None, "a count"), (1 << 50, "too large")]:
        with pytest.raises(mw.BindingError, match=message):
            kernel.buffer("x", count)
