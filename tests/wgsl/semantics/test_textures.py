import pytest

import metalwgsl as mw
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze

TYPES = {
    "line": "texture_1d<f32>",
    "image": "texture_2d<f32>",
    "ids": "texture_2d<u32>",
    "stack": "texture_2d_array<i32>",
    "volume": "texture_3d<f32>",
    "sky": "texture_cube<f32>",
    "skies": "texture_cube_array<f32>",
    "depth": "texture_depth_2d",
    "depths": "texture_depth_2d_array",
    "many": "texture_multisampled_2d<f32>",
    "canvas": "texture_storage_2d<rgba8unorm, write>",
    "counts": "texture_storage_2d_array<r32uint, read_write>",
    "fixed": "texture_storage_1d<rg32sint, read>",
    "s": "sampler",
    "c": "sampler_comparison",
}
HEAD = "".join(
    f"@group(0) @binding({number}) var {name}: {type_};\n"
    for number, (name, type_) in enumerate(TYPES.items())
)


def checked(body, head=HEAD):
    program = analyze(preprocess(f"{head}@compute @workgroup_size(1) fn main() {{ var i = 1; {body} }}"))
    program.check()
    return program


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ("textureDimensions(line)", "u32"),
        ("textureDimensions(sky, 1)", "vec2u"),
        ("textureDimensions(volume, 1u)", "vec3u"),
        ("textureNumLayers(skies) + textureNumLevels(depth) + textureNumSamples(many)", "u32"),
        ("textureLoad(stack, vec2u(), i, 0u)", "vec4i"),
        ("textureLoad(depth, vec2(0), 0)", "f32"),
        ("textureLoad(counts, vec2(0), 0)", "vec4u"),
        ("textureLoad(fixed, 3)", "vec4i"),
        ("textureSampleLevel(line, s, 0.5, 0)", "vec4f"),
        ("textureSampleLevel(volume, s, vec3(0.5), 1, vec3(-8, 0, 7))", "vec4f"),
        ("textureSampleLevel(depths, s, vec2(0.5), i, i)", "f32"),
        ("textureSampleGrad(skies, s, vec3(1), 0, vec3(0), vec3(0))", "vec4f"),
        ("textureSampleCompareLevel(depth, c, vec2(0), 0.5)", "f32"),
        ("textureSampleBaseClampToEdge(image, s, vec2(0))", "vec4f"),
        ("textureGather(3, ids, s, vec2(0), vec2(1))", "vec4u"),
        ("textureGather(depth, s, vec2(0))", "vec4f"),
        ("textureGatherCompare(depths, c, vec2(0), 0, 0.5)", "vec4f"),
    ],
)
def test_a_built_in_has_the_specifications_result(call, result):
    checked(f"let value: {result} = {call};")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("textureLoad(image, vec2(0))", r"write textureLoad\(texture, coords, level\)"),
        ("textureLoad(image, vec2(0.5), 0)", "`coords` .* is vec2i or vec2u"),
        ("textureLoad(canvas, vec2(0))", "Declare it `read_write`"),
        ("textureLoad(sky, vec3(0), 0)", "Sample a cube"),
        ("textureLoad(i, vec2(0), 0)", "needs a texture"),
        ("textureStore(image, vec2(0), vec4(1))", "Only a texture_storage"),
        ("textureStore(canvas, vec2(0), vec4u(1))", "`value` .* is vec4f, but this is vec4u"),
        ("textureSampleLevel(ids, s, vec2(0), 0)", "Read it with textureLoad"),
        ("textureSampleLevel(image, c, vec2(0), 0)", "is sampler, but"),
        ("textureSampleLevel(depth, s, vec2(0), 0.5)", "`level` .* is i32 or u32"),
        ("textureSampleLevel(image, s, vec2(0), 0, vec2(8))", "constant from -8 to 7"),
        ("textureSampleLevel(image, s, vec2(0), 0, vec2(i))", "constant from -8 to 7"),
        ("textureSampleLevel(sky, s, vec3(0), 0, vec3(1))", "write textureSampleLevel"),
        ("textureGather(4, image, s, vec2(0))", "constant from 0 to 3"),
        ("textureGather(0, volume, s, vec3(0))", "cannot be called on"),
        ("textureDimensions(canvas, 0)", r"write textureDimensions\(texture\)"),
        ("textureNumLayers(image)", "cannot be called on"),
        ("textureLod(image, vec2(0), 0)", "Did you mean `textureLoad`"),
        ("no_such_function(textureLoad(image, vec2(0), 0))", "unknown function `no_such_function`"),
    ],
)
def test_a_bad_call_says_what_is_wanted(call, message):
    with pytest.raises(mw.CompileError, match=message):
        checked(f"_ = {call};")


@pytest.mark.parametrize(
    ("type_", "message"),
    [
        ("texture_2d", "where T is f32, i32 or u32"),
        ("texture_2d<vec4f>", "where T is f32, i32 or u32"),
        ("texture_depth_2d<f32>", "takes no template"),
        ("texture_storage_2d<rgba8unorm>", "FORMAT, ACCESS"),
        ("texture_storage_2d<rgb8unorm, write>", "not a format of storage textures"),
        ("texture_storage_2d<r32uint, rw>", "read, write or read_write"),
        ("texture_2D<f32>", "Did you mean"),
    ],
)
def test_a_bad_type_says_what_is_wanted(type_, message):
    with pytest.raises(mw.CompileError, match=message):
        checked("", f"@group(0) @binding(0) var t: {type_};")


def test_a_texture_passes_only_to_a_parameter_of_its_type():
    head = HEAD + "alias T = f32; fn at(t: texture_2d<T>, u: sampler) { let kept = t; }"
    checked("at(image, s);", head)
    with pytest.raises(mw.CompileError, match="is texture_2d<f32>, but this is texture_2d<u32>"):
        checked("at(ids, s);", head)


def test_reflection_gives_dimension_sample_type_format_and_access():
    bindings = checked("").info.bindings
    facts = {name: (b.dimension, b.sample_type, b.format, b.access) for name, b in bindings.items()}
    assert facts["stack"] == ("2d-array", "i32", None, "read")
    assert facts["depth"] == ("2d", "depth", None, "read")
    assert facts["counts"] == ("2d-array", "u32", "r32uint", "read_write")
    assert facts["s"] == (None, None, None, "read")


@pytest.mark.parametrize(
    "declaration",
    [
        "var<storage, read_write> items: binding_array<Item, 2>",
        "var items: binding_array<texture_2d<f32>, 2>",
    ],
)
def test_a_binding_array_is_unsupported(declaration):
    head = f"struct Item {{ value: i32 }}\n@group(0) @binding(0) {declaration};"
    with pytest.raises(mw.UnsupportedError, match=r":2: `items` is binding_array"):
        mw.Kernel(head + "@compute @workgroup_size(1) fn main() { _ = items[0]; }")
