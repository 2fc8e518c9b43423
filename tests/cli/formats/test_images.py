import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image

from tests.cli.invoking import cli, outputs, refusal
from tests.sources import shader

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
