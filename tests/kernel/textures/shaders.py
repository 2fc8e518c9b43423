"""Small texture kernels, and random texels for them."""

import numpy as np

from metalwgsl.wgsl.texels import FORMATS

STORAGE = "<storage, read_write>"


def source(body, size="8, 8", head="", **bindings):
    """A kernel whose invocation is `id`. A binding whose type is an array is a storage buffer."""
    lines = [
        f"@group(0) @binding({number}) var{STORAGE * type_.startswith('array')} {name}: {type_};"
        for number, (name, type_) in enumerate(bindings.items())
    ]
    entry = f"@compute @workgroup_size({size}) fn main(@builtin(global_invocation_id) id: vec3u)"
    return "\n".join([*lines, head, f"{entry} {{\n{body}\n}}"])


GUARD = "if any(id.xy >= textureDimensions(dst)) { return; }\n"
INVERT = source(
    GUARD + "textureStore(dst, id.xy, 1.0 - textureLoad(src, id.xy, 0));",
    src="texture_2d<f32>",
    dst="texture_storage_2d<rgba8unorm, write>",
)
RESIZE = source(
    GUARD + "let at = (vec2f(id.xy) + 0.5) / vec2f(textureDimensions(dst));\n"
    "textureStore(dst, id.xy, textureSampleLevel(src, how, at, 0));",
    src="texture_2d<f32>",
    how="sampler",
    dst="texture_storage_2d<r32float, write>",
)


def picture(height=5, width=7, channels=4, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def texels(format_name, shape, seed=0):
    """An array that a texture of this format holds exactly, as `Texture.numpy` gives it."""
    format_, random = FORMATS[format_name], np.random.default_rng(seed)
    full = (*shape, format_.channels)
    if format_name == "rg11b10ufloat":
        array = (random.integers(0, 32, full) * 2.0 ** random.integers(-19, 10, full)).astype(np.float32)
    elif format_.packed:
        most = 2 ** np.array(format_.bits, np.uint32) - 1
        array = random.integers(0, most + 1, full, np.uint32)
        array = array if format_.encoding == "uint" else array.astype(np.float32) / most.astype(np.float32)
    elif format_.dtype.kind == "f":
        array = (random.random(full) if format_.depth else random.normal(size=full)).astype(format_.dtype)
    else:
        limits = np.iinfo(format_.dtype)
        array = random.integers(limits.min, limits.max, full, format_.dtype, endpoint=True)
    return array[..., 0] if format_.channels == 1 else array
