import gc

import numpy as np
import pytest
import wgpu

import metalwgsl as mw

USAGE = wgpu.BufferUsage
ALL = USAGE.STORAGE | USAGE.COPY_SRC | USAGE.COPY_DST
SOURCE = """
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@group(0) @binding(1) var<storage> y: array<f32>;
@group(0) @binding(2) var<uniform> gain: f32;
@group(0) @binding(3) var picture: texture_storage_2d<r32float, write>;
@compute @workgroup_size(1) fn bump(@builtin(global_invocation_id) id: vec3u) { x[id.x] += 1; }
@compute @workgroup_size(1) fn mix(@builtin(global_invocation_id) id: vec3u) { x[id.x] = gain * y[id.x]; }
@compute @workgroup_size(1) fn paint(@builtin(global_invocation_id) id: vec3u) {
    textureStore(picture, id.xy, vec4f(id.xxxx));
}"""


def new_device(**options):
    return mw.init("wgpu").wgpu_device.adapter.request_device_sync(**options)


@pytest.fixture(scope="module")
def device():
    return new_device(required_limits={"max-compute-workgroups-per-dimension": 1000})


@pytest.fixture
def shared(device):
    return mw.init("wgpu", device=device)


@pytest.fixture(scope="module")
def module():
    return mw.Module(SOURCE)


def theirs(device, values, usage=ALL):
    return device.create_buffer_with_data(data=np.float32(values), usage=usage)


def seen_by(device, buffer):
    return np.frombuffer(device.queue.read_buffer(buffer), np.float32).tolist()


def test_the_backend_has_the_devices_own_features_and_limits(device, shared):
    assert mw.init(device=device) is shared
    assert mw.init("wgpu", device=mw.init("wgpu").wgpu_device) is mw.init("wgpu")
    assert (shared.wgpu_device, shared.capabilities.features) == (device, frozenset())
    assert shared.capabilities.limits.max_workgroups_per_dimension == 1000
    assert mw.sum(mw.arange(1000, backend=shared)).item() == 499500


def test_work_on_a_wrapped_buffer_is_in_order_with_the_applications(device, shared, module):
    buffer = theirs(device, [1, 2])
    x = shared.wrap(buffer, np.float32)
    module.bump(x=x)
    module.bump(x=x)
    assert seen_by(device, buffer) == [3, 4]
    device.queue.write_buffer(buffer, 0, np.float32([10, 20]))
    with mw.capture() as graph:
        module.bump(x=shared.wrap(buffer))
    graph.replay(2)
    assert seen_by(device, buffer) == np.asarray(x).tolist() == [12, 22]
    for value in range(20):  # Frequent small writes to other buffers wait in the queue.
        shared.write_buffer(x, [value, 6])
        assert seen_by(device, buffer) == [value, 6]
    shared.write_buffer(x, [5, 6])
    del x, graph
    gc.collect()
    shared.trim()
    assert seen_by(device, buffer) == [5, 6]


def test_tensor_operations_reach_the_application_at_submit(device, shared):
    buffer = theirs(device, range(8))
    tensor = mw.asarray(shared.wrap(buffer, np.float32))
    tensor *= 2
    doubled_again = mw.asarray(shared.wrap(buffer, np.float32)) * 2
    del tensor
    shared.submit()
    assert seen_by(device, buffer) == list(range(0, 16, 2))
    assert doubled_again.tolist() == list(range(0, 32, 4))
    with pytest.raises(mw.ShapeError, match="multiple"):
        mw.asarray(shared.wrap(theirs(device, [1, 2, 3]), np.float32))


def test_an_unwrapped_buffer_outlives_ours_and_is_never_reused(device, shared, module):
    tensor = mw.arange(3.0, backend=shared) * 2
    module.bump(x=tensor)
    buffer = shared.unwrap(tensor)
    assert shared.unwrap(tensor) is buffer
    assert seen_by(device, buffer) == [1, 3, 5]
    module.bump(x=tensor)
    del tensor
    assert mw.full(3, 9.0, backend=shared).tolist() == [9] * 3
    shared.trim()
    assert seen_by(device, buffer) == [2, 4, 6]


def test_textures_are_shared_both_ways(device, shared, module):
    texture = device.create_texture(size=(3, 1, 1), format="r32float", usage="STORAGE_BINDING|COPY_SRC")
    wrapped, ours = shared.wrap(texture), mw.Texture(np.zeros((1, 3), np.float32), backend=shared)
    for picture, public in [(wrapped, texture), (ours, shared.unwrap(ours))]:
        module.paint(picture=picture)
        texels = device.queue.read_texture({"texture": public}, {"bytes_per_row": 12}, (3, 1, 1))
        assert np.frombuffer(texels, np.float32).tolist() == picture.numpy()[0].tolist() == [0, 1, 2]
    with pytest.raises(mw.BindingError, match="COPY_DST"):
        wrapped.write(np.zeros((1, 3), np.float32))
    texture.destroy()
    for use in (lambda: module.paint(picture=wrapped), wrapped.numpy):
        with pytest.raises(mw.BindingError, match="destroyed"):
            use()


def test_six_square_layers_are_wrapped_as_a_cube(device, shared):
    faces = device.create_texture(size=(1, 1, 6), format="r32float", usage="TEXTURE_BINDING|COPY_DST")
    device.queue.write_texture(
        {"texture": faces}, np.arange(6, dtype="f"), {"bytes_per_row": 4, "rows_per_image": 1}, (1, 1, 6)
    )
    look_down = mw.Kernel("""
        @group(0) @binding(0) var sky: texture_cube<f32>;
        @group(0) @binding(1) var how: sampler;
        @group(0) @binding(2) var<storage, read_write> seen: f32;
        @compute @workgroup_size(1) fn main() { seen = textureSampleLevel(sky, how, vec3(0, -1, 0), 0).r; }
    """)
    seen = np.zeros((), np.float32)
    look_down(1, sky=shared.wrap(faces), how=mw.Sampler("nearest"), seen=seen)
    assert seen == 3


def test_a_missing_usage_is_named(device, shared, module):
    with pytest.raises(mw.BindingError, match="STORAGE"):
        shared.wrap(theirs(device, [1], USAGE.VERTEX), np.float32)
    storage, uniform = (shared.wrap(theirs(device, [2], each)) for each in (USAGE.STORAGE, USAGE.UNIFORM))
    depths = device.create_texture(size=(1, 1, 1), format="depth32float", usage="TEXTURE_BINDING|COPY_DST")
    out = np.zeros(1, np.float32)
    module.mix(x=out, y=storage, gain=uniform)
    assert out[0] == 4
    for use, flag in [
        (lambda: module.bump(x=uniform), "`x` .* STORAGE"),
        (lambda: module.mix(x=out, y=storage, gain=storage), "`gain` .* UNIFORM"),
        (lambda: shared.read_buffer(storage), "COPY_SRC"),
        (lambda: shared.write_buffer(storage, bytes(4)), "COPY_DST"),
        (
            lambda: module.bump(mw.Indirect(shared.wrap(theirs(device, [0] * 3, USAGE.UNIFORM))), x=storage),
            "indirect counts.* STORAGE",
        ),
        (lambda: shared.wrap(depths).write([[0.5]]), "RENDER_ATTACHMENT"),
    ]:
        with pytest.raises(mw.BindingError, match=flag):
            use()


@pytest.mark.parametrize("whose", ["theirs", "ours"])
def test_a_destroyed_buffer_is_an_error_that_costs_no_other_launch(device, shared, module, whose):
    x = shared.wrap(theirs(device, [1]), np.float32) if whose == "theirs" else shared.create_buffer([1.0])
    buffer, other = shared.unwrap(x), shared.create_buffer([0.0])
    module.bump(x=x)
    with mw.capture() as graph:
        module.bump(x=x)
    shared.write_buffer(x, [2])
    module.bump(x=other)
    buffer.destroy()
    uses = [lambda: module.bump(x=x), graph.replay, x.__array__, lambda: shared.write_buffer(x, [2])]
    for use in [*uses, lambda: shared.wrap(buffer)]:
        with pytest.raises(mw.BindingError, match="destroyed"):
            use()
    assert np.asarray(other).tolist() == [1]


def test_a_result_whose_input_was_destroyed_keeps_its_error(device, shared):
    buffer = theirs(device, range(8))
    tensor = mw.asarray(shared.wrap(buffer, np.float32))
    for _ in range(2):  # The launch is then a cached one.
        assert (tensor + 1).tolist() == list(range(1, 9))
    lost, other = tensor + 1, mw.ones(3, backend=shared) + 1
    buffer.destroy()
    for _ in range(2):
        with pytest.raises(mw.BindingError, match="destroyed"):
            lost.tolist()
        assert other.tolist() == [2] * 3


def test_what_cannot_be_shared_is_refused(device, shared, module):
    buffer = theirs(device, [1, 2])
    for use, message in [
        (lambda: module.mix(x=shared.wrap(buffer), y=mw.ones(2), gain=1), "on the application's device"),
        (lambda: shared.wrap(np.zeros(3)), "not ndarray"),
        (lambda: module.bump(x=buffer), "`x` got wgpu's own GPUBuffer. Pass gpu.wrap"),
        (lambda: mw.init("wgpu").wrap(buffer), "another device"),
        (lambda: shared.wrap(device.create_buffer(size=4, usage=ALL, mapped_at_creation=True)), "mapped"),
        (lambda: shared.wrap(device.create_buffer(size=0, usage=ALL)), "0 bytes"),
        (lambda: module.mix(x=shared.wrap(buffer), y=shared.wrap(buffer), gain=1), "aliased"),
        (lambda: shared.unwrap(mw.zeros(4, backend=shared)[1:]), "Copy it"),
        (lambda: shared.unwrap(mw.zeros(4, backend="interpreter")), "unwrap takes"),
        (lambda: mw.init("interpreter").wrap(buffer), "no wgpu objects"),
        (lambda: mw.init("interpreter", device=device), "wgpu device"),
        (lambda: mw.init(device="cuda"), "GPUDevice"),
    ]:
        with pytest.raises(mw.GpuError, match=message):
            use()


def test_a_destroyed_device_is_an_error_and_harms_no_other(module):
    doomed = new_device()
    backend = mw.init(device=doomed)
    x, own = backend.wrap(theirs(doomed, [1])), backend.create_buffer([1.0])
    module.bump(x=x)
    module.bump(x=own)
    doomed.destroy()
    assert mw.sum(mw.asarray([1, 2], backend="wgpu")).item() == 3
    for use in (lambda: module.bump(x=x), own.__array__, backend.synchronize):
        with pytest.raises(mw.DeviceLostError):
            use()
    assert mw.sum(mw.asarray([1, 2], backend="wgpu")).item() == 3


def test_a_device_that_is_already_destroyed_is_refused():
    doomed = new_device()
    doomed.destroy()
    with pytest.raises(mw.InitError, match="lost"):
        mw.init(device=doomed)
    assert mw.sum(mw.asarray([1, 2], backend="wgpu")).item() == 3
