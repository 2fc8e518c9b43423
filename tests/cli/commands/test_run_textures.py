from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.invoking import cli, outputs, refusal, strict_json
from tests.kernel.textures.shaders import GUARD, INVERT, RESIZE, picture, source

pytestmark = pytest.mark.usefixtures("folder", "native")


@pytest.fixture(autouse=True)
def _files(folder):
    Path("invert.wgsl").write_text(INVERT)
    Path("resize.wgsl").write_text(RESIZE)
    Image.fromarray(picture(19, 37)).save("photo.png")


def test_a_picture_fills_a_texture_and_the_output_and_the_grid_take_its_size():
    outputs("invert.wgsl", "--in=src=photo.png", "--out=dst=out.png", "--out=dst=out.npy")
    np.testing.assert_array_equal(Image.open("out.png"), 255 - picture(19, 37))
    np.testing.assert_allclose(np.load("out.npy"), 1 - picture(19, 37) / 255, atol=1e-6)


@pytest.mark.parametrize("name", ["out.json", "out.npz", "out.png"])
def test_a_saved_texture_is_read_back_as_it_was(name):
    outputs("invert.wgsl", "--in=src=photo.png", f"--out=dst={name}")
    twice = outputs("invert.wgsl", f"--in=src={name}")["dst"]
    np.testing.assert_allclose(twice, picture(19, 37) / 255, atol=1e-6)


def test_a_grey_picture_fills_red_green_and_blue():
    Image.fromarray(np.full((1, 1), 51, np.uint8)).save("grey.png")
    np.testing.assert_allclose(outputs("invert.wgsl", "--in=src=grey.png")["dst"], [[[0.8, 0.8, 0.8, 0]]])


@pytest.mark.parametrize("name", ["row.npy", "row.csv", "row.json"])
def test_an_array_fills_a_texture_and_a_flag_sets_the_sampler(name):
    np.save("row.npy", np.array([[0, 255]] * 2, np.uint8))
    Path("row.csv").write_text("0.0,1.0\n0.0,1.0\n")
    Path("row.json").write_text("[[0, 1], [0, 1]]")
    for flags, expected in [
        ([], [0, 0.25, 0.75, 1]),
        (["--sampler=repeat"], [0.25, 0.25, 0.75, 0.75]),
        (["--sampler=repeat", "--sampler=how=nearest,clamp"], [0, 0, 1, 1]),
    ]:
        result = outputs("resize.wgsl", f"--in=src={name}", "--in=dst=zeros:4x1", *flags)
        np.testing.assert_allclose(result["dst"], [expected], atol=0.01)


def test_a_uniform_and_a_buffer_take_their_sizes_from_a_texture():
    Path("k.wgsl").write_text(
        source(
            "if all(id.xy < size) { red[id.y * size.x + id.x] = textureLoad(src, id.xy, 0).r; }",
            head="@group(1) @binding(0) var<uniform> size: vec2u;",
            src="texture_2d<f32>",
            red="array<f32>",
        )
    )
    outputs("k.wgsl", "--in=src=photo.png", "--out=red=red.png")
    np.testing.assert_array_equal(Image.open("red.png"), picture(19, 37)[..., 0])


def test_swapped_textures_share_the_storage_format_and_make_an_animation():
    body = GUARD + "textureStore(dst, id.xy, textureLoad(src, id.xy, 0) + 0.25);"
    Path("k.wgsl").write_text(source(body, src="texture_2d<f32>", dst="texture_storage_2d<r32float, write>"))
    flags = "k.wgsl", "--threads=3,2", "--in=src=zeros", "--steps=3", "--swap=src,dst"
    result = outputs(*flags, "--out=dst=k.gif", "--out=src")
    assert (result["dst"], result["src"]) == ([[0.75] * 3] * 2, [[[0.5, 0, 0, 1]] * 3] * 2)
    assert Image.open("k.gif").n_frames == 3
    assert "differ in size" in refusal(*flags, "--in=dst=zeros:4x4", "--in=src=ones:2x2")


def test_one_pass_samples_the_texture_that_another_wrote():
    second = """
        @group(1) @binding(0) var inverted: texture_2d<f32>;
        @group(1) @binding(1) var flipped: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(1) fn flip(@builtin(global_invocation_id) id: vec3u) {
            textureStore(flipped, id.xy, textureLoad(inverted, vec2u(36 - id.x, id.y), 0));
        }"""
    Path("k.wgsl").write_text(second + INVERT)
    outputs(
        "k.wgsl",
        "--pass=main",
        "--pass=flip",
        "--in=src=photo.png",
        "--in=inverted=dst",
        "--out=flipped=k.png",
    )
    np.testing.assert_array_equal(Image.open("k.png"), 255 - picture(19, 37)[:, ::-1])


def test_the_sanitizer_and_bench_take_textures():
    Path("k.wgsl").write_text(INVERT.replace(GUARD, ""))
    found = strict_json(cli("run", "k.wgsl", "--in=src=photo.png", "--sanitize", "--json").stdout)
    assert {finding["kind"] for finding in found["findings"]} == {"out-of-bounds"}
    timed = strict_json(
        cli("bench", "resize.wgsl", "--in=src=photo.png", "--sampler=nearest", "--json").stdout
    )
    assert timed["bound_bytes"] == 2 * 19 * 37 * 4


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "the size of `src` is not known"),
        (["--in=src=1,2,3"], "a texture takes a picture"),
        (["--in=src=rand:5"], "rand:640x480"),
        (["--in=src=rand:90000x90000"], "too large"),
        (["--in=src=line.npy"], "takes 2 axes"),
        (["--in=src=rand:2x2", "--in=dst=photo.png", "--in=how=linear"], "--sampler how="),
        (["--in=src=photo.png", "--out=src=out.csv"], "a 2-D texture of one channel"),
        (["--in=src=photo.png", "--sampler=wrap"], "mirror-repeat"),
        (["--in=src=photo.png", "--sampler=hw=linear"], "samplers are: how"),
        (["--in=src=photo.png", "--sampler=less"], "`how` is a sampler. Give it no comparison"),
        (["--in=src=how", "--threads=2,2"], "name a texture that a pass uses"),
        (["--in=src=dst", "--threads=2,2"], "aliased"),
    ],
)
def test_a_bad_flag_is_refused(flags, words):
    np.save("line.npy", np.zeros(4))
    assert words in refusal("resize.wgsl", *flags)
