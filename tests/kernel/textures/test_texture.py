"""What every backend must do with textures."""

import copy
import gc
import io
import pickle

import numpy as np
import pytest
from PIL import Image

import metalwgsl as mw
from metalwgsl.runtime.backend import device_of
from tests.kernel.textures.shaders import GUARD, INVERT, RESIZE, picture, source, texels


@pytest.mark.parametrize(
    ("dimension", "shape", "size"),
    [
        ("1d", (67,), (67,)),
        ("2d", (1, 1), (1, 1)),
        ("2d", (3, 64), (64, 3)),
        ("2d", (2, 65), (65, 2)),
        ("2d-array", (2, 3, 5), (5, 3, 2)),
        ("3d", (4, 3, 5), (5, 3, 4)),
        ("3d", (2, 1, 1), (1, 1, 2)),
        ("cube", (6, 3, 3), (3, 3, 6)),
    ],
)
def test_an_array_of_any_width_comes_back_as_it_went(gpu, dimension, shape, size):
    for format_ in ("r8unorm", "rgba8unorm", "rg32float"):
        array = texels(format_, shape)
        texture = mw.Texture(array, dimension=dimension)
        assert (texture.size, texture.format, texture.dimension) == (size, format_, dimension)
        np.testing.assert_array_equal(texture.numpy(), array, strict=True)
        texture.write(array[::-1])
        np.testing.assert_array_equal(np.asarray(texture), array[::-1])


@pytest.mark.parametrize("format_", ["r8unorm", "rg8uint", "rgba16float"])
def test_rows_that_the_device_pads_are_those_that_the_host_pads(gpu, monkeypatch, format_):
    array = texels(format_, (3, 5, 259))
    by_host = mw.Texture(array, format_, dimension="3d")
    with monkeypatch.context() as patch:
        patch.setattr("metalwgsl.kernel.textures.rows._pays", lambda device, nbytes: True)
        by_device = mw.Texture(array, format_, dimension="3d")
        np.testing.assert_array_equal(by_host.numpy(), array)
    np.testing.assert_array_equal(by_device.numpy(), array)


def test_a_kernel_runs_a_thread_for_each_texel_of_the_texture_that_it_writes(gpu):
    invert, pixels = mw.Kernel(INVERT), picture(19, 37)
    target = invert.texture("dst", (37, 19))
    assert not target.numpy().any()
    invert(src=mw.Texture(pixels), dst=target)
    np.testing.assert_array_equal(target.numpy(), 255 - pixels)


def test_a_reused_texture_starts_as_zeros(gpu):
    invert = mw.Kernel(INVERT)
    invert.texture("dst", picture()).release()
    assert not invert.texture("dst", (7, 5)).numpy().any()


def test_arrays_fill_textures_and_receive_results(gpu):
    invert, pixels = mw.Kernel(INVERT), picture(channels=3)
    as_bytes, as_floats = np.zeros((5, 7, 3), np.uint8), np.zeros((5, 7, 4))
    invert(src=pixels, dst=as_bytes)
    invert(src=pixels / 255, dst=as_floats)
    np.testing.assert_array_equal(as_bytes, 255 - pixels)
    np.testing.assert_allclose(as_floats, np.dstack([1 - pixels / 255, np.zeros((5, 7))]), atol=1e-6)


def test_tensors_fill_textures_and_receive_results_on_the_device(gpu):
    invert, pixels = mw.Kernel(INVERT), picture()
    turned, result = mw.asarray(pixels.transpose(1, 0, 2)), mw.zeros((5, 7, 4))
    with mw.capture() as graph:  # A capture refuses every read by the host.
        invert(src=mw.permute_dims(turned, (1, 0, 2)), dst=result)
        again = mw.asarray(mw.Texture(result, "bgra8unorm"))
    graph.replay()
    np.testing.assert_allclose(result.numpy(), 1 - pixels / 255, atol=1e-6)
    np.testing.assert_array_equal(again.numpy(), 255 - pixels, strict=True)


@pytest.mark.parametrize("on_device", [False, True])
def test_a_mip_level_is_the_mean_over_each_texels_area(gpu, on_device):
    values = texels("r32float", (4, 5))
    texture = mw.Texture(np.zeros_like(values), mip_levels=3)
    if on_device:
        tensor = mw.asarray(values)
        with mw.capture() as graph:  # A capture refuses every read by the host.
            texture.write(tensor)
        graph.replay()
    else:
        texture.write(values)
    areas = values.repeat(2, axis=1).reshape(2, 2, 2, 5)
    np.testing.assert_allclose(texture.level(1).numpy(), areas.mean((1, 3)), atol=1e-6)
    np.testing.assert_allclose(texture.level(2).numpy(), [[values.mean()]], atol=1e-6)


def test_a_texture_is_copied_to_another_on_the_device(gpu):
    first, second = mw.Texture(picture()), mw.Texture(picture(seed=1))
    with mw.capture() as graph:
        second.write(first)
    first.write(picture(seed=2))
    graph.replay()
    np.testing.assert_array_equal(second.numpy(), picture(seed=2))
    for read in (np.asarray, mw.asarray, mw.Texture.numpy):
        np.testing.assert_allclose(read(second, dtype=np.float32), picture(seed=2) / 255, atol=1e-6)


def test_a_sampler_that_is_left_out_is_linear_and_clamps(gpu):
    resize, row, out = mw.Kernel(RESIZE), np.array([[0, 1]], np.float16), np.zeros((1, 4), np.float32)
    for sampler, expected in [
        ({}, [0, 0.25, 0.75, 1]),
        ({"how": mw.Sampler(address="repeat")}, [0.25, 0.25, 0.75, 0.75]),
        ({"how": mw.Sampler("nearest")}, [0, 0, 1, 1]),
    ]:
        resize(src=row, dst=out, **sampler)
        np.testing.assert_allclose(out[0], expected, atol=0.01)


def test_a_kernel_reads_one_mip_level_and_writes_the_next(gpu):
    values = np.arange(32, dtype=np.float32).reshape(4, 8)
    pyramid = mw.Texture(values, mip_levels=3)
    np.testing.assert_array_equal(pyramid.level(1).numpy(), values.reshape(2, 2, 4, 2).mean((1, 3)))
    largest = "max(max(at(0, 0), at(0, 1)), max(at(1, 0), at(1, 1)))".replace("at(", "at(src, id.xy, ")
    reduce = mw.Kernel(
        source(
            GUARD + f"textureStore(dst, id.xy, {largest});",
            head="fn at(t: texture_2d<f32>, p: vec2u, x: u32, y: u32) -> vec4f {"
            " return textureLoad(t, 2 * p + vec2(x, y), 0); }",
            src="texture_2d<f32>",
            dst="texture_storage_2d<r32float, write>",
        )
    )
    for level in (0, 1):
        reduce(src=pyramid.level(level), dst=pyramid.level(level + 1))
    assert pyramid.level(-1).size == (2, 1)
    np.testing.assert_array_equal(pyramid.level(2).numpy(), [[27, 31]])
    np.testing.assert_array_equal(pyramid.numpy(), values)


def test_a_storage_texture_is_read_and_written_in_place(gpu):
    body = "textureStore(cells, id, textureLoad(cells, id) * 2 + i32(id.z));"
    kernel = mw.Kernel(source(body, size=1, cells="texture_storage_3d<r32sint, read_write>"))
    cells = np.arange(24).reshape(2, 3, 4)
    kernel(cells=cells)
    np.testing.assert_array_equal(cells.ravel(), 2 * np.arange(24) + np.arange(24) // 12)


def test_every_slice_of_a_thin_volume_is_written(gpu):
    """OpenGL would write only the first, so it must refuse."""
    body, cells = "textureStore(cells, id, vec4(id.z + 1));", np.zeros((2, 1, 1), np.uint32)
    mw.Kernel(source(body, size=1, cells="texture_storage_3d<r32uint, write>"))(cells=cells)
    assert cells.ravel().tolist() == [1, 2]


def test_dispatch_and_capture_take_textures(gpu):
    first, second = mw.Texture(picture()), mw.Texture(picture(seed=1))
    pipeline = gpu.compile(None, INVERT)
    with mw.capture() as graph:
        gpu.dispatch(pipeline, [first, second], (1, 1))
        mw.Kernel(INVERT)(src=second, dst=first)
    np.testing.assert_array_equal(second.numpy(), picture(seed=1))
    first.write(picture(seed=2))
    graph.replay(2)
    np.testing.assert_array_equal(second.numpy(), 255 - picture(seed=2))
    first.release()
    with pytest.raises(mw.BindingError, match="released"):
        graph.replay()


def test_textures_and_samplers_pickle_and_copy_by_value(gpu):
    texture = mw.Texture(texels("rgb10a2unorm", (2, 4, 4)), "rgb10a2unorm", dimension="3d", mip_levels=2)
    texture.level(1).write(np.ones((1, 2, 2, 4)))
    sampler = mw.Sampler("nearest", ("repeat", "mirror"), mipmap_filter="linear")
    for twin, same in (pickle.loads(pickle.dumps((texture, sampler))), copy.deepcopy((texture, sampler))):
        assert (repr(twin), same) == (repr(texture), sampler)
        np.testing.assert_array_equal(twin.numpy(), texture.numpy())
        np.testing.assert_array_equal(twin.level(1).numpy(), 1)


def test_dropped_textures_are_freed(gpu):
    invert, pool = mw.Kernel(INVERT), device_of(gpu).pool
    gc.collect()
    gpu.trim()
    before = pool.allocated_bytes
    for width in range(1, 9):
        invert(src=mw.Texture(picture(width=width), mip_levels=2).level(0), dst=picture(width=width))
        invert(src=mw.Texture(picture()), dst=invert.texture("dst", (width, 2)))
    assert pool.allocated_bytes > before
    gpu.trim()
    assert pool.allocated_bytes == before


def test_what_does_not_suit_a_binding_is_refused_by_name(gpu):
    invert, good = mw.Kernel(INVERT), mw.Texture(picture())
    released = mw.Texture(picture())
    released.release()
    frozen = np.broadcast_to(np.uint8(0), (5, 7, 4))
    for arguments, words in [
        ({"src": good, "dst": good}, "`dst` and `src` are aliased"),
        ({"src": mw.Texture(picture(), dimension="3d")}, '`src` .* is 3d. Make it with dimension="2d"'),
        ({"src": mw.Texture(picture(), "rgba8uint")}, "`src` .* reads as u32"),
        ({"dst": mw.Texture(picture(), "rgba16float")}, '`dst` .* Make it with format="rgba8unorm"'),
        ({"src": released}, "`src` got a texture that was released"),
        ({"src": gpu.create_buffer(picture())}, "`src` .* got Buffer"),
        ({"src": mw.Sampler()}, "`src` .* got Sampler"),
        ({"src": np.zeros((5, 7, 9))}, r"`src` .* takes \(height, width\)"),
        ({"dst": np.zeros((5, 7), np.uint8)}, "`dst` .* got 1 channel,"),
        ({"dst": np.full((5, 7, 4), 200.0)}, r"`dst` .* 200.0, .* rgba8unorm \(0 to 1\).* np.zeros"),
        ({"dst": frozen}, "`dst` is writable, but a read-only array"),
    ]:
        with pytest.raises(mw.BindingError, match=words):
            invert(**{"src": picture(), "dst": picture(), **arguments})
    np.testing.assert_array_equal(good.numpy(), picture())


def test_a_sampler_must_suit_its_binding_and_its_texture(gpu):
    resize, out = mw.Kernel(RESIZE), np.zeros((1, 1), np.float32)
    depth = mw.Texture(np.full((2, 2), 0.5), "depth32float")
    with pytest.raises(mw.BindingError, match=r'`src` .* Pass how=mw.Sampler\(filter="nearest"\)'):
        resize(src=depth, dst=out)
    with pytest.raises(mw.BindingError, match=r"`how` is a sampler, .* with no `compare`"):
        resize(src=depth, dst=out, how=mw.Sampler(compare="less"))
    with pytest.raises(mw.BindingError, match="`how` is a sampler, but got str"):
        resize(src=depth, dst=out, how="nearest")
    resize(src=depth, dst=out, how=mw.Sampler("nearest"))
    assert out == 0.5


@pytest.mark.parametrize("type_", ["texture_multisampled_2d<f32>", "texture_external"])
def test_multisampled_and_external_textures_are_unsupported(gpu, type_):
    with pytest.raises(mw.UnsupportedError, match=f"`t` is {type_}"):
        mw.Kernel(source("_ = textureDimensions(t);", t=type_))


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: mw.Texture(np.zeros((0, 4))), mw.ShapeError, "cannot be empty"),
        (lambda: mw.Texture(np.zeros((1, 1 << 17))), mw.AllocationError, "allows"),
        (lambda: mw.Texture(np.zeros((6, 2, 3)), dimension="cube"), mw.ShapeError, "six square faces"),
        (lambda: mw.Texture(picture(), dimension="4d"), mw.ShapeError, "one of 1d, 2d"),
        (lambda: mw.Texture("photo.png"), mw.ShapeError, "Image.open"),
        (lambda: mw.Texture(Image.new("P", (2, 2))), mw.ShapeError, r'mode P, .*convert\("RGBA"\)'),
        (lambda: mw.Texture((64, 32)), mw.ShapeError, "give kernel.texture a tuple"),
        (lambda: mw.Texture(picture(), mip_levels=4), mw.ShapeError, "1 to 3 mip levels"),
        (lambda: mw.Texture(picture(), "rgba8norm"), mw.DTypeError, "Did you mean"),
        (lambda: mw.Texture([[0.5]], "r32uint"), mw.DTypeError, "not a whole number"),
        (lambda: mw.Texture([[300]], "r8uint"), mw.DTypeError, "out of range"),
        (lambda: mw.Texture(picture()).write(picture(7, 5)), mw.ShapeError, r"\(5, 7\), and this one is"),
        (lambda: mw.Texture(picture()).level(1), mw.ShapeError, "no level 1"),
        (lambda: mw.Sampler(address="wrap"), mw.BindingError, '"repeat"'),
        (lambda: mw.Kernel(INVERT).texture("dst", (4,)), mw.BindingError, r"\(width, height\)"),
    ],
)
def test_a_bad_texture_is_refused(gpu, make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_a_notebook_shows_a_texture_as_a_picture():
    def shown(array):
        return np.asarray(Image.open(io.BytesIO(mw.Texture(array, backend="interpreter")._repr_png_())))

    np.testing.assert_array_equal(shown(picture()), picture())
    np.testing.assert_array_equal(shown(np.array([[-2.0, 0, 8]])), [[0, 51, 255]])
