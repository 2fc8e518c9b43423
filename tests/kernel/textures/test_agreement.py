"""Each driver against the interpreter, over every format, dimension and sampler mode."""

import functools
import itertools
import os

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.runtime.textures.sampler import ADDRESS_MODES, COMPARISONS, FILTERS
from metalwgsl.wgsl.texels import FORMATS
from tests.kernel.textures.shaders import source, texels

EXHAUSTIVE = "METALWGSL_TEST_EVERY_SAMPLER" in os.environ
POINTS = 192
# Hardware keeps 8 bits of a filter's weight on each axis, and Mesa blends 8-bit texels in 8 bits.
FILTER_TOLERANCE = 4 / 256
SHAPES = {
    "1d": (7,),
    "2d": (6, 11),
    "2d-array": (3, 4, 7),
    "3d": (4, 5, 7),
    "cube": (6, 8, 8),
    "cube-array": (12, 4, 4),
}
ROW = "let p = points[id.x][0]; let q = points[id.x][1]; let r = points[id.x][2];"
STORABLE = [name for name, each in FORMATS.items() if each.storable]
PAIRS = [
    (name, dimension)
    for name, dimension in itertools.product(FORMATS, SHAPES)
    if not (FORMATS[name].depth and dimension in ("1d", "3d"))
]


@functools.cache
def kernel(text, gpu):
    return mw.Kernel(text, backend=gpu)


def some(modes, dimension):
    """Mesa compiles a kernel anew for each sampler, so the dimensions share the modes out between them."""
    return modes if EXHAUSTIVE else modes[list(SHAPES).index(dimension) % 5 :: 5]


def on_both(driver, run):
    return run(driver), run(mw.init("interpreter"))


def evaluate(gpu, call, type_, array, format_name, dimension, points, sampler=None, levels=1):
    """`call` for each row `p`, `q`, `r` of `points`."""
    scalar = FORMATS[format_name].scalar
    bindings = {"t": type_, "points": "array<array<vec4f, 3>>", "out": f"array<vec4<{scalar}>>"}
    bindings["s"] = "sampler_comparison" if "Compare" in call else "sampler"
    body = f"{ROW} out[id.x] = vec4({call});"
    texture = mw.Texture(array, format_name, dimension=dimension, mip_levels=levels, backend=gpu)
    out = np.zeros((len(points), 4), {"f32": np.float32, "i32": np.int32, "u32": np.uint32}[scalar.name])
    kernel(source(body, size=64, **bindings), gpu)(t=texture, s=sampler, points=points.copy(), out=out)
    return out


def random_points(low=-1.4, high=2.4):
    """Off the edges between texels, where rounding may pick either."""
    points = np.random.default_rng(1).uniform(low, high, (40 * POINTS, 3, 4))
    sides = np.array([1, 2, 3, 4, 5, 6, 7, 8, 11])
    steps = points[:, 0, :3, None] * 2 * sides
    clear = (abs(steps - steps.round()) > 0.02).all((1, 2))
    sizes = np.sort(abs(points[:, 0, :3]))
    on_face = sizes[:, :2] / sizes[:, 2:] * SHAPES["cube"][-1]  # in half texels from its centre
    clear &= (abs(on_face - on_face.round()) > 0.04).all(1)
    return points[clear][:POINTS].astype(np.float32)


def assert_agree(actual, expected, dimension, tolerance=FILTER_TOLERANCE, note=""):
    """For `random_points()`. At the corner of a cube, WebGPU leaves the fourth texel open."""
    sides = abs(random_points()[:, 0, :3])
    at_corner = sides.min(1) > (1 - 1 / SHAPES[dimension][-1]) * sides.max(1)
    kept = ~(at_corner & dimension.startswith("cube"))
    np.testing.assert_allclose(actual[kept], expected[kept], rtol=0, atol=tolerance, err_msg=note)


def spelled(dimension, kind="", argument="<f32>"):
    return f"texture_{kind}{dimension.replace('-', '_')}{argument}"


def place(dimension):
    """The coordinates and any layer, which may be out of range."""
    coords = {"1d": "p.x", "2d": "p.xy", "2d-array": "p.xy"}.get(dimension, "p.xyz")
    return coords + ", i32(p.w * 2)" * dimension.endswith("array")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_kept_and_read_alike(driver, name):
    array, scalar = texels(name, (8, 8)), FORMATS[name].scalar

    def run(gpu):
        np.testing.assert_array_equal(mw.Texture(array, name, backend=gpu).numpy(), array, strict=True)
        call = "textureLoad(t, vec2(id.x % 8, id.x / 8), 0)"
        return evaluate(gpu, call, f"texture_2d<{scalar}>", array, name, "2d", np.zeros((64, 3, 4), "f"))

    actual, expected = on_both(driver, run)
    if FORMATS[name].depth:  # WebGPU leaves the other channels open.
        actual, expected = actual[:, 0], expected[:, 0]
    loose = 1.15 / 255 if "srgb" in name else 0  # half a step of sRGB, where its curve is steepest
    np.testing.assert_allclose(actual, expected, rtol=2e-7 * (scalar.name == "f32"), atol=loose)


@pytest.mark.parametrize("name", STORABLE)
def test_every_format_is_stored_alike(driver, name):
    format_, random = FORMATS[name], np.random.default_rng(2)
    if format_.scalar.name == "f32":
        values = random.uniform(-1.5, 1.5, (64, 4)).astype(np.float32)
    else:  # Drivers differ on integers that do not fit.
        values = np.ones((64, 4), format_.scalar.name[0] + "4")
        values[:, : format_.channels] = texels(name, (64,)).reshape(64, -1)
    text = source(
        "textureStore(t, id.xy, values[id.y * 8 + id.x]);",
        t=f"texture_storage_2d<{name}, write>",
        values=f"array<vec4<{format_.scalar}>>",
    )

    def run(gpu):
        texture = kernel(text, gpu).texture("t", (8, 8))
        kernel(text, gpu)(t=texture, values=values)
        return texture.numpy(values.dtype).reshape(64, -1)

    actual, expected = on_both(driver, run)
    # A store may round to either neighbour.
    bits = np.array(format_.bits)
    step = {"unorm": 1 / (2.0**bits - 1), "snorm": 1 / (2.0 ** (bits - 1) - 1), "ufloat": 2.0 ** (5 - bits)}
    tolerance = step.get(format_.encoding, 2**-10 * (format_.dtype == np.float16))
    assert (abs(actual.astype(np.float64) - expected) <= 1.01 * tolerance).all()


@pytest.mark.parametrize("dimension", ["1d", "2d", "2d-array", "3d"])
def test_every_dimension_is_loaded_stored_and_measured_alike(driver, dimension):
    at = {"1d": "id.x", "2d": "id.xy", "2d-array": "id.xy, id.z", "3d": "id"}[dimension]
    layers = "textureNumLayers(a) + textureNumLayers(c)" if dimension == "2d-array" else "0"
    sizes = "dot(vec4(1u), vec4(SIZE))".replace("SIZE", {"1d": "$", "3d": "$, 0"}.get(dimension, "$, 0, 0"))
    size = sizes.replace("$", "textureDimensions(a, textureNumLevels(a) - 1) + textureDimensions(c)")
    text = source(
        f"textureStore(c, {at}, textureLoad(a, {at}, 0) + textureLoad(b, {at}) + {size} + {layers});",
        size=1,
        a=spelled(dimension, "", "<u32>"),
        b=spelled(dimension, "storage_", "<r32uint, read>"),
        c=spelled(dimension, "storage_", "<r32uint, write>"),
    )

    def run(gpu):
        a, b, c = (texels("r32uint", SHAPES[dimension], seed) for seed in range(3))
        kernel(text, gpu)(a=kernel(text, gpu).texture("a", a, mip_levels=1 + (dimension != "1d")), b=b, c=c)
        return c

    np.testing.assert_array_equal(*on_both(driver, run))


@pytest.mark.parametrize("dimension", SHAPES)
def test_every_sampler_mode_samples_alike(driver, dimension):
    array, points = abs(texels("rgba16float", SHAPES[dimension])) % 1, random_points()
    levels = 1 if dimension == "1d" else 3
    # Metal takes no level for a 1-D texture, and so never uses the `min_filter`.
    points[:, 1, 0] = np.resize([-1, 0, 0.25, 0.75, 1, 1.4, 2, 5], POINTS) * (dimension != "1d")
    call = f"textureSampleLevel(t, s, {place(dimension)}, q.x)"
    mixed = [ADDRESS_MODES[1:] + ADDRESS_MODES[:1]]
    modes = list(itertools.product(*[FILTERS] * 3, [*ADDRESS_MODES, *mixed]))
    for magnify, minify, mipmap, address in some(modes, dimension):
        sampler = mw.Sampler(magnify, address, min_filter=minify, mipmap_filter=mipmap)
        given = call, spelled(dimension), array, "rgba16float", dimension, points, sampler, levels
        actual, expected = on_both(driver, lambda gpu, given=given: evaluate(gpu, *given))
        np.testing.assert_allclose(actual, expected, atol=FILTER_TOLERANCE, err_msg=repr(sampler))


@pytest.mark.parametrize(("name", "dimension"), PAIRS if EXHAUSTIVE else PAIRS[::23])
def test_every_format_is_sampled_alike_in_every_dimension(driver, name, dimension):
    format_, array, points = FORMATS[name], texels(name, SHAPES[dimension]), random_points()
    if format_.scalar.name == "f32":
        call = f"textureSampleLevel(t, s, {place(dimension)}, 0){'.rrrr' * format_.depth}"
    elif dimension in ("1d", "3d"):
        call = f"textureLoad(t, {'id.x % 7' if dimension == '1d' else 'id.xxx % vec3(7, 5, 4)'}, 0)"
    else:
        call = f"textureGather({format_.channels - 1}, t, s, {place(dimension)})"
    sampler = mw.Sampler("nearest" if format_.depth else "linear", "mirror")
    given = call, spelled(dimension, "", f"<{format_.scalar}>"), array, name, dimension, points, sampler
    actual, expected = on_both(driver, lambda gpu: evaluate(gpu, *given))
    scale = np.ptp(mw.Texture(array, name, dimension=dimension, backend="interpreter").numpy(float))
    assert_agree(actual, expected, dimension, FILTER_TOLERANCE * scale * (format_.scalar.name == "f32"))


@pytest.mark.parametrize(
    ("dimension", "name", "call"),
    [
        ("2d", "rgba8unorm", "textureSampleLevel(t, s, @, 0, vec2(-8, 7))"),
        ("3d", "r16float", "textureSampleLevel(t, s, @, 1, vec3(1, -2, 3))"),
        ("2d", "rgba8unorm-srgb", "textureSampleLevel(t, s, @, 0)"),
        ("2d", "r32float", "textureSampleLevel(t, s, @, 0)"),
        ("2d", "rgba8unorm", "textureSampleBaseClampToEdge(t, s, @)"),
        ("2d", "rgba8unorm", "textureGather(2, t, s, @)"),
        ("2d", "rg8sint", "textureGather(1, t, s, @, vec2(3, -1))"),
        ("2d-array", "r32uint", "textureGather(0, t, s, @)"),
        ("cube", "rgba8unorm", "textureGather(1, t, s, @)"),
    ],
)
def test_offsets_and_gathers_agree(driver, dimension, name, call):
    array, type_ = texels(name, SHAPES[dimension]), spelled(dimension, "", f"<{FORMATS[name].scalar}>")
    array = abs(array) % 1 if array.dtype.kind == "f" else array
    given = call.replace("@", place(dimension)), type_, array, name, dimension, random_points()
    sampler = mw.Sampler(address="repeat")
    actual, expected = on_both(
        driver, lambda gpu: evaluate(gpu, *given, sampler, levels=1 + (dimension == "3d"))
    )
    assert_agree(actual, expected, dimension)


@pytest.mark.parametrize("dimension", ["2d", "2d-array", "3d", "cube"])
def test_gradients_choose_the_same_mip_level(driver, dimension):
    axes = "xy" if dimension.startswith("2d") else "xyz"
    call = f"textureSampleGrad(t, s, {place(dimension)}, q.{axes}, r.{axes})"
    points = random_points()
    points[:, 1:] = np.eye(4)[:2] * np.geomspace(0.02, 3, POINTS)[:, None, None]
    text = source(
        f"{ROW} out[id.x] = {call}.r;",
        size=64,
        t=spelled(dimension),
        s="sampler",
        points="array<array<vec4f, 3>>",
        out="array<f32>",
    )

    def run(gpu):
        texture = mw.Texture(
            np.zeros(SHAPES[dimension], np.float16), dimension=dimension, mip_levels=3, backend=gpu
        )
        for level in (1, 2):
            texture.level(level).write(np.full(texture.level(level).size[::-1], level))
        out = np.zeros(POINTS, np.float32)
        kernel(text, gpu)(t=texture, points=points, out=out)
        return out

    actual, expected = on_both(driver, run)
    assert (expected.min(), expected.max()) == (0, 2)
    # A driver may take any length between a gradient's largest component and the sum of them.
    np.testing.assert_allclose(actual, expected, atol=0.8 if dimension == "cube" else 0.15)


@pytest.mark.parametrize(
    ("dimension", "name"), [("2d", "depth16unorm"), ("2d-array", "depth32float"), ("cube", "depth32float")]
)
def test_depth_is_sampled_and_compared_alike(driver, dimension, name):
    array, points = texels(name, SHAPES[dimension]), random_points()
    points[:, 1, 0] = np.linspace(0, 1, POINTS)
    at = place(dimension)
    cases = [
        (f"textureSampleLevel(t, s, {at}, 1)", mw.Sampler("nearest")),
        (f"textureGather(t, s, {at})", None),
        (f"textureGatherCompare(t, s, {at}, q.x)", mw.Sampler(compare="greater")),
        (f"textureSampleCompareLevel(t, s, {at}, q.x)", mw.Sampler(address="mirror", compare="less")),
        *(
            (f"textureSampleCompareLevel(t, s, {at}, q.x)", mw.Sampler("nearest", compare=c))
            for c in COMPARISONS[: None if EXHAUSTIVE or dimension == "2d" else 0]
        ),
    ]
    for call, sampler in cases:
        given = call, spelled(dimension, "depth_", ""), array, name, dimension, points, sampler, 2
        actual, expected = on_both(driver, lambda gpu, given=given: evaluate(gpu, *given))
        assert_agree(actual, expected, dimension, note=f"{call} with {sampler}")
