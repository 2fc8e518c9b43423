import struct
import zlib
from pathlib import Path

import numpy as np
import png
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageSequence

from tests.cli.invoking import cli, outputs, refusal
from tests.sources import ROOT, shader

RGBA = np.random.default_rng(0).integers(0, 256, (3, 5, 4), np.uint8)


@pytest.fixture(autouse=True)
def _photo(folder):
    Image.fromarray(RGBA).save("photo.png")


@pytest.mark.parametrize(
    ("element", "expected", "channels"),
    [
        ("u32", (RGBA.astype(int) << [0, 8, 16, 24]).sum(axis=-1).reshape(15), 4),
        ("vec4f", RGBA.reshape(15, 4) / 255, 4),
        ("vec3f", RGBA.reshape(15, 4)[:, :3] / 255, 3),
        ("vec4u", RGBA.reshape(15, 4), 4),
    ],
)
def test_pixels_reach_the_kernel_and_come_back(holder, element, expected, channels):
    found = outputs(holder(f"array<{element}>"), "--in=data=photo.png", "--out=data=saved.png")
    assert_allclose(found["data"], expected, rtol=0, atol=1e-7)
    assert_array_equal(Image.open("saved.png"), RGBA[..., :channels])


def test_colour_becomes_grey_for_one_float_and_that_is_said(holder):
    assert "Read photo.png as grey" in cli("run", holder(), "--in=data=photo.png").stdout
    luma = RGBA[..., :3] @ [0.299, 0.587, 0.114] / 255
    assert_allclose(outputs(holder(), "--in=data=photo.png")["data"], luma.ravel(), atol=1 / 255)


def test_sixteen_bits_are_kept(holder):
    Image.fromarray(np.uint16([[1, 300, 65535]])).save("deep.png")
    assert_allclose(outputs(holder(), "--in=data=deep.png")["data"], np.array([1, 300, 65535]) / 65535)


def test_a_palette_gives_its_colours(holder):
    image = Image.frombytes("P", (2, 1), bytes([1, 0]))
    image.putpalette([1, 2, 3, 4, 5, 6])
    image.save("palette.png", transparency=0)
    assert outputs(holder("array<u32>"), "--in=data=palette.png") == {"data": [0xFF060504, 0x00030201]}


def test_a_portrait_from_a_camera_stands_upright(holder):
    on_its_side = np.zeros((16, 32, 3), np.uint8)
    on_its_side[:, :16] = 200
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(on_its_side).save("portrait.JPG", exif=exif)
    outputs(holder("array<u32>"), "--in=data=portrait.JPG", "--out=data=saved.jpg")
    assert_allclose(Image.open("saved.jpg"), np.rot90(on_its_side, -1), atol=3)


@pytest.mark.parametrize(
    ("fields", "flags"),
    [
        ("width: u32, height: u32", []),
        ("w: u32, h: u32", ["--in=p.w=image.width", "--in=p.h=image.height"]),
        ("w: u32, h: u32", ["--in=p=threads.x,threads.y", "--threads=image.width,image.height"]),
    ],
)
def test_its_size_feeds_the_grid_and_a_uniform(fields, flags):
    w, h = (f"p.{field.split(':')[0]}" for field in fields.split(", "))
    body = f"if i < {w} && id.y < {h} {{ flipped[id.y * {w} + i] = image[({h} - 1 - id.y) * {w} + i]; }}"
    bindings = "read image: array<u32>", "flipped: array<u32>", "uniform p: P"
    Path("k.wgsl").write_text(shader(body, *bindings, size="2, 2", head=f"struct P {{ {fields} }}"))
    outputs("k.wgsl", "--in=image=photo.png", "--out=flipped=saved.png", *flags)
    assert_array_equal(Image.open("saved.png"), RGBA[::-1])


def test_floats_are_clipped_and_that_is_said(holder):
    result = cli("run", holder(), "--in=data=-1,0.2,2,nan", "--threads=2,2", "--out=data=saved.png")
    assert "Clipped 3 values" in result.stdout
    assert_array_equal(Image.open("saved.png"), [[0, 51], [255, 0]])


@pytest.mark.parametrize("side", [12_000, 1_000_000])
def test_a_huge_picture_is_refused_by_its_header(holder, side):
    data = bytearray(Path("photo.png").read_bytes())
    data[16:24] = struct.pack(">2I", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("huge.png").write_bytes(data)
    assert "too large" in refusal(holder("array<vec4f>"), "--in=data=huge.png")


@pytest.mark.parametrize(
    ("type_", "flags", "message"),
    [
        ("array<u32>", ["--in=data=cut.png"], "cut.png is a damaged picture"),
        ("array<u32>", ["--in=data=text.png"], "not a PNG or JPEG"),
        ("array<i32>", ["--in=data=photo.png"], "cannot hold a picture"),
        ("array<u32, 4>", ["--in=data=photo.png"], "5 by 3 pixels"),
        ("array<u32>", ["--in=data=1,2", "--out=data=saved.png"], "Add --threads WIDTH,HEIGHT"),
    ],
)
def test_mistakes_are_explained(holder, type_, flags, message):
    Path("cut.png").write_bytes(Path("photo.png").read_bytes()[:60])
    Path("text.png").write_text("1,2,3")
    assert message in refusal(holder(type_), *flags)


@pytest.mark.parametrize(
    ("layout", "row", "expected"),
    [
        ({"greyscale": False}, [200, 1000, 40000], [[200, 1000, 40000, 65535]]),
        ({"greyscale": False, "alpha": True}, [200, 1000, 40000, 7], [[200, 1000, 40000, 7]]),
        ({"greyscale": True, "alpha": True}, [300, 7], [[300, 300, 300, 7]]),
        ({"greyscale": True, "transparent": 65535}, [0, 65535], [[0, 0, 0, 65535], [65535] * 3 + [0]]),
        ({"greyscale": True, "transparent": 1, "bitdepth": 2}, [1, 3], [[21845] * 3 + [0], [65535] * 4]),
    ],
)
def test_a_png_keeps_every_bit_and_its_transparent_value(holder, layout, row, expected):
    with open("deep.png", "wb") as file:
        png.Writer(len(expected), 1, **{"bitdepth": 16} | layout).write(file, [row])
    found = outputs(holder("array<vec4f>"), "--in=data=deep.png")["data"]
    assert_allclose(found, np.array(expected) / 65535, rtol=1e-6)


def test_bits_that_do_not_fit_are_mentioned(holder):
    Image.fromarray(np.uint16([[300]])).save("deep.png")
    assert "Kept 8 of the 16 bits" in cli("run", holder("array<u32>"), "--in=data=deep.png").stdout


@pytest.mark.parametrize(("type_", "values"), [("u32", "0,1,1,0"), ("f32", "0,0.001,0.001,0")])
def test_a_blank_picture_suggests_the_flag_that_shows_it(holder, type_, values):
    run = "run", holder(f"array<{type_}>"), f"--in=data={values}", "--threads=2,2", "--out=data=saved.png"
    assert "--colormap gray" in cli(*run).stdout
    assert "--colormap" not in cli(*run, "--colormap=gray").stdout
    assert_array_equal(Image.open("saved.png").convert("L"), [[0, 255], [255, 0]])


def test_a_colour_map_spans_the_range_and_leaves_nan_transparent(holder):
    flags = "--in=data=-5,-1,9,nan", "--threads=2,2", "--out=data=saved.png", "--range=-1,1"
    outputs(holder(), *flags, "--colormap=viridis")
    purple, yellow = [0x44, 0x01, 0x54, 255], [0xFD, 0xE7, 0x25, 255]  # viridis's published ends
    assert_allclose(Image.open("saved.png"), [[purple, purple], [yellow, [0] * 4]], atol=1)


@pytest.mark.parametrize(("name", "is_red_first"), [("RdBu", True), ("RdBu_r", False), ("coolwarm", False)])
def test_a_colour_map_has_matplotlibs_name_and_loads_quietly(holder, caplog, name, is_red_first):
    outputs(holder(), "--in=data=0,0,1,1", "--threads=2,2", "--out=data=saved.png", f"--colormap={name}")
    red, _, blue = Image.open("saved.png").getpixel((0, 0))
    assert (red > blue, caplog.messages) == (is_red_first, [])


def test_a_board_of_ones_own_outweighs_the_grid_of_the_comment(folder):
    blinker = np.zeros((5, 7), np.uint32)
    blinker[2, 2:5] = 1
    np.save("board.npy", blinker)
    outputs(ROOT / "examples" / "life.wgsl", "--in=cells=board.npy", "--steps=3", "--out=next=next.npy")
    assert np.argwhere(np.load("next.npy")).tolist() == [[1, 3], [2, 3], [3, 3]]


def test_an_animation_in_which_nothing_moves_says_so(holder):
    run = "run", holder(), "--in=data=0,0,1,1", "--threads=2,2", "--steps=3"
    assert "the same in every frame" in cli(*run, "--out=data=saved.gif").stdout
    assert "frame" not in cli(*run, "--out=data=saved.png").stdout


@pytest.mark.parametrize(
    ("type_", "flag", "message"),
    [
        ("f32", "--in=data=threads.x/2", "can only be multiplied"),
        ("f32", "--in=data=rand:2x2", "such as 1000 or 640*480"),
        ("f32", "--colormap=virids", "Did you mean `viridis`"),
        ("f32", "--range=1,1", "the lower first"),
        ("vec2f", "--colormap=gray", "one number for each pixel"),
        ("f32", "--every=2", "needs an animation"),
        ("i32", "--fps=5", "Add --colormap gray"),
    ],
)
def test_a_style_that_cannot_apply_is_refused(holder, type_, flag, message):
    assert message in refusal(holder(f"array<{type_}>"), "--threads=2,2", "--out=data=saved.png", flag)


@pytest.mark.parametrize("suffix", ["gif", "apng"])
@pytest.mark.parametrize(
    ("gain", "levels"), [("step*2", [6, 30, 42]), ("5", [15, 30, 35])], ids=["numbered", "replayed"]
)
def test_steps_make_an_animation_and_feed_their_number(suffix, gain, levels):
    bindings = "read old: array<f32>", "next: array<f32>", "uniform gain: f32"
    Path("k.wgsl").write_text(shader("next[0] = old[0] + gain;", *bindings, size="1"))
    flags = "--threads=1,2", "--in=old=zeros", f"--in=gain={gain}", "--steps=7", "--swap=old,next"
    found = outputs("k.wgsl", *flags, "--every=3", "--range=0,255", "--fps=10", f"--out=next=a.{suffix}")
    assert found["next"] == [levels[-1], 0]
    with Image.open(f"a.{suffix}") as movie:
        assert movie.info["duration"] == 100
        assert [frame.convert("L").getpixel((0, 0)) for frame in ImageSequence.Iterator(movie)] == levels


def test_only_a_uniform_follows_the_step(holder):
    assert "only a uniform" in refusal(holder(), "--in=data=step", "--steps=2")


def test_a_two_dimensional_array_gives_the_grid_unless_another_disagrees():
    bindings = "read a: array<f32>", "b: array<f32>", "uniform size: vec2u"
    body = "if all(id.xy < size) { b[id.y * size.x + i] = a[id.y * size.x + i] + f32(id.y); }"
    Path("k.wgsl").write_text(shader(body, *bindings, size="2, 2"))
    np.save("a.npy", RGBA[..., 0])
    np.save("other.npy", RGBA[..., 0].T)
    outputs("k.wgsl", "--in=a=a.npy", "--out=b=b.npy")
    assert_array_equal(np.load("b.npy"), RGBA[..., 0] + np.arange(3)[:, None])
    assert "needs an explicit grid" in refusal("k.wgsl", "--in=a=a.npy", "--in=b=other.npy")
