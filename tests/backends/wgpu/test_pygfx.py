"""A real pygfx scene, offscreen, draws what kernels computed."""

import numpy as np
import pygfx as gfx
import pytest
import wgpu
from pygfx.renderers.wgpu.engine.update import ensure_wgpu_object
from rendercanvas.offscreen import RenderCanvas

import metalwgsl as mw

SIDE = 64
SOURCE = """
@group(0) @binding(0) var<storage, read_write> points: array<f32>;
@group(0) @binding(1) var<uniform> x: f32;
@group(0) @binding(2) var picture: texture_storage_2d<rgba8unorm, write>;
@compute @workgroup_size(1) fn place() { points[0] = x; points[1] = 0.5; }
@compute @workgroup_size(1) fn paint(@builtin(global_invocation_id) id: vec3u) {
    textureStore(picture, id.xy, vec4f(f32(id.x), 1 - f32(id.x), 0, 1));
}"""


@pytest.fixture(scope="module")
def renderer():
    return gfx.WgpuRenderer(RenderCanvas(size=(SIDE, SIDE)), pixel_ratio=1)


def drawn(renderer, thing, camera):
    renderer.render(gfx.Scene().add(thing), camera)
    return renderer.snapshot()[..., :3] > 127


def test_points_are_drawn_where_a_kernel_put_them(renderer):
    gpu = mw.init("wgpu", device=renderer.device)
    positions = gfx.Buffer(nbytes=12, nitems=1, format="3xf4", usage=wgpu.BufferUsage.STORAGE)
    points = gfx.Points(gfx.Geometry(positions=positions), gfx.PointsMaterial(size=6, color="red"))
    step = mw.Module(SOURCE).bind(points=gpu.wrap(ensure_wgpu_object(positions), np.float32))
    for x in (-0.5, 0.5):
        step.place(1, x=x)
        rows, columns = np.nonzero(drawn(renderer, points, gfx.NDCCamera())[..., 0])
        assert (rows.mean(), columns.mean()) == pytest.approx((SIDE / 4, SIDE * (x + 1) / 2), abs=1)


def test_a_picture_shows_what_a_kernel_stored(renderer):
    gpu = mw.init("wgpu", device=renderer.device)
    usage = wgpu.TextureUsage.STORAGE_BINDING | wgpu.TextureUsage.TEXTURE_BINDING
    grid = gfx.Texture(dim=2, size=(2, 2, 1), format="rgba8unorm", usage=usage)
    image = gfx.Image(gfx.Geometry(grid=grid), gfx.ImageBasicMaterial(clim=(0, 255)))
    camera = gfx.OrthographicCamera()
    camera.show_rect(-0.5, 1.5, -0.5, 1.5)
    mw.Module(SOURCE).paint(picture=gpu.wrap(ensure_wgpu_object(grid)))
    row = drawn(renderer, image, camera)[SIDE // 2]
    assert (row[SIDE // 4].tolist(), row[3 * SIDE // 4].tolist()) == ([0, 1, 0], [1, 0, 0])
