"""Textures against buffers: the cost of a launch, and of moving a picture each way."""

import numpy as np
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

SIDE = 4096
HEAD = "@compute @workgroup_size(16, 16) fn main(@builtin(global_invocation_id) id: vec3u)"
WITH_TEXTURES = f"""
@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba8unorm, write>;
{HEAD} {{ textureStore(dst, id.xy, 1 - textureLoad(src, id.xy, 0)); }}"""
WITH_BUFFERS = f"""
override width: u32;
@group(0) @binding(0) var<storage> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
{HEAD} {{
    let at = id.y * width + id.x;
    dst[at] = pack4x8unorm(1 - unpack4x8unorm(src[at]));
}}"""


def compare_launches(gpu, side, work):
    pixels = np.random.default_rng(0).integers(0, 256, (side, side, 4), np.uint8)
    on_textures, on_buffers = mw.Kernel(WITH_TEXTURES), mw.Kernel(WITH_BUFFERS, overrides={"width": side})
    textures = {"src": mw.Texture(pixels), "dst": on_textures.texture("dst", (side, side))}
    buffers = {name: gpu.create_buffer(pixels.view(np.uint32).ravel()) for name in textures}
    ours = seconds_per_call(lambda: on_textures(**textures), gpu.synchronize)
    peer = seconds_per_call(lambda: on_buffers((side, side), **buffers), gpu.synchronize)
    np.testing.assert_array_equal(textures["dst"].numpy(), 255 - pixels)
    np.testing.assert_array_equal(gpu.read_buffer(buffers["dst"]).view(np.uint8), 255 - pixels.ravel())
    report(work, ours, peer, "buffers")


def compare_transfers(gpu, width):
    pixels = np.random.default_rng(0).integers(0, 256, (SIDE, width, 4), np.uint8)
    texture, buffer = mw.Texture(np.zeros_like(pixels)), gpu.create_buffer(np.zeros_like(pixels))
    pairs = {
        "upload": (lambda: texture.write(pixels), lambda: gpu.write_buffer(buffer, pixels)),
        "download": (texture.numpy, lambda: gpu.read_buffer(buffer)),
    }
    for way, calls in pairs.items():
        ours, peer = (seconds_per_call(call, gpu.synchronize, calls=3) for call in calls)
        report(f"{way} {width} x {SIDE} rgba8", ours, peer, "buffers", pixels.nbytes)
    assert np.array_equal(texture.numpy(), pixels)


def main():
    gpu = open_gpu()
    compare_launches(gpu, 16, "launch on a kept 16 x 16 picture")
    compare_launches(gpu, SIDE, f"invert a {SIDE} x {SIDE} picture")
    compare_transfers(gpu, SIDE)
    compare_transfers(gpu, SIDE - 1)


if __name__ == "__main__":
    main()
