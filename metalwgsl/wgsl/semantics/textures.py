"""The types of textures and samplers, and the signatures of the built-in functions that take them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from metalwgsl.wgsl.semantics import folding
from metalwgsl.wgsl.semantics.rules import Invalid, converts, listed
from metalwgsl.wgsl.semantics.typed import NOTHING, Intrinsic, Stage, Typed, stage_of
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.texels import FORMATS
from metalwgsl.wgsl.types import F32, I32, U32, Handle, SamplerType, Scalar, TextureType, Type, Vector

SAMPLER = SamplerType("sampler", comparison=False)
COMPARISON_SAMPLER = SamplerType("sampler_comparison", comparison=True)

_FLAT = ("1d", "2d", "2d_array", "3d")
_PLANES = ("2d", "2d_array", "cube", "cube_array")
# The kind and the dimension that each type's name stands for.
_TEXTURES = {
    **{f"texture_{end}": ("sampled", end) for end in (*_FLAT, "cube", "cube_array")},
    **{f"texture_depth_{end}": ("depth", end) for end in _PLANES},
    **{f"texture_storage_{end}": ("storage", end) for end in _FLAT},
    "texture_multisampled_2d": ("multisampled", "2d"),
    "texture_depth_multisampled_2d": ("depth-multisampled", "2d"),
    "texture_external": ("external", "2d"),
}
TYPE_NAMES = (*_TEXTURES, "sampler", "sampler_comparison")
_ACCESS_MODES = ("read", "write", "read_write")
# wgpu's own extension for atomics on texels. Such a texture is reflected, and nothing more.
_ATOMIC_WORDS = ("atomic", "r64uint")

# These take derivatives, which only a fragment shader has.
FRAGMENT_ONLY = ("textureSample", "textureSampleBias", "textureSampleCompare")
# What each function that samples takes between its coordinates and its offset, and the kinds that it reads.
_SAMPLING = {
    "textureSample": ((), ("sampled", "depth")),
    "textureSampleBias": (("bias",), ("sampled",)),
    "textureSampleLevel": (("level",), ("sampled", "depth")),
    "textureSampleGrad": (("ddx", "ddy"), ("sampled",)),
    "textureSampleCompare": (("depth_ref",), ("depth",)),
    "textureSampleCompareLevel": (("depth_ref",), ("depth",)),
    "textureSampleBaseClampToEdge": ((), ("sampled", "external")),
    "textureGather": ((), ("sampled", "depth")),
    "textureGatherCompare": (("depth_ref",), ("depth",)),
}
SAMPLING = frozenset(_SAMPLING)
QUERIES = ("textureDimensions", "textureNumLayers", "textureNumLevels", "textureNumSamples")
FUNCTIONS = frozenset({*SAMPLING, *QUERIES, "textureLoad", "textureStore"})
_CONSTANT_RANGES = {"offset": (-8, 7), "component": (0, 3)}


def handle_type(name: tree.Name, resolve: Callable[[tree.Expression], Type]) -> Handle:
    """The texture or sampler type that `name` spells. `resolve` gives the type of a template argument."""
    word, template = name.name, name.template
    kind, dimension = _TEXTURES.get(word, ("sampler", ""))
    dimension = dimension.replace("_", "-")
    if kind == "storage":
        return _storage_type(word, dimension, template)
    if kind in ("sampled", "multisampled"):
        scalar = resolve(template[0]) if len(template) == 1 else None
        if not isinstance(scalar, Scalar) or scalar not in (F32, I32, U32):
            raise Invalid(f"write `{word}<T>`, where T is f32, i32 or u32.")
        return TextureType(f"{word}<{scalar}>", kind, dimension, scalar)
    if template:
        raise Invalid(f"`{word}` takes no template arguments.")
    if kind == "sampler":
        return SAMPLER if word == "sampler" else COMPARISON_SAMPLER
    return TextureType(word, kind, dimension, F32)


def _storage_type(word: str, dimension: str, template: tuple[tree.Expression, ...]) -> Handle:
    plain = (each for each in template if isinstance(each, tree.Name))
    words = [each.name for each in plain if each.declaration is None and not each.template]
    if len(words) != 2 or len(template) != 2:
        raise Invalid(f"write `{word}<FORMAT, ACCESS>`, as in {word}<rgba8unorm, write>.")
    format_, access = words
    spelling = f"{word}<{format_}, {access}>"
    if format_ in _ATOMIC_WORDS or access in _ATOMIC_WORDS:
        return Handle(spelling)
    storable = [name for name, each in FORMATS.items() if each.storable]
    if format_ not in storable:
        raise Invalid(f"`{format_}` is not a format of storage textures.{did_you_mean(format_, storable)}")
    if access not in _ACCESS_MODES:
        raise Invalid(f"the access mode of a storage texture is read, write or read_write, not `{access}`.")
    return TextureType(spelling, "storage", dimension, FORMATS[format_].scalar, format_, access)


def roles(name: str, texture: TextureType) -> tuple[tuple[str, ...], int] | None:
    """The names of a function's parameters and how many are required, or None if it takes no such texture."""
    kind, dimension = texture.kind, texture.dimension
    layer = ("array_index",) if texture.arrayed else ()
    has_levels, cube = kind in ("sampled", "depth"), dimension.startswith("cube")
    if name == "textureDimensions":
        return ("texture", "level")[: 1 + has_levels], 1
    if name in QUERIES:
        counted = {"textureNumLayers": texture.arrayed, "textureNumLevels": has_levels}
        return (("texture",), 1) if counted.get(name, "multisampled" in kind) else None
    if name == "textureStore":
        names: tuple[str, ...] = ("texture", "coords", *layer, "value")
        return (names, len(names)) if texture.access != "read" else None
    if name == "textureLoad":
        last = ("level",) if has_levels else ("sample_index",) if "multisampled" in kind else ()
        names = ("texture", "coords", *layer, *last)
        return (names, len(names)) if texture.access != "write" and not cube else None
    middle, kinds = _SAMPLING[name]
    gathers, clamps = name.startswith("textureGather"), name == "textureSampleBaseClampToEdge"
    if kind not in kinds or (texture.scalar != F32 and not gathers) or (clamps and dimension != "2d"):
        return None
    if (gathers and dimension in ("1d", "3d")) or (dimension == "1d" and middle not in ((), ("level",))):
        return None
    component = ("component",) if name == "textureGather" and kind == "sampled" else ()
    names = (*component, "texture", "sampler", "coords", *layer, *middle)
    return (names if cube or clamps or dimension == "1d" else (*names, "offset")), len(names)


def named_arguments(call: Intrinsic) -> dict[str, Typed]:
    """The arguments of a checked call, by the names that `roles` gives."""
    texture = next(each.type for each in call.arguments if isinstance(each.type, TextureType))
    found = roles(call.name, texture)
    assert found is not None
    return dict(zip(found[0], call.arguments, strict=False))


def texture_call(node: tree.Call, arguments: Sequence[Typed]) -> Intrinsic:
    name, types = node.callee.name, [argument.type for argument in arguments]
    texture = next((type_ for type_ in types if isinstance(type_, TextureType)), None)
    if texture is None:
        raise Invalid(f"`{name}` needs a texture, and was called with {listed(types)}.")
    found = roles(name, texture)
    if found is None:
        raise Invalid(f"`{name}` cannot be called on {texture}.{_way_out(name, texture)}")
    names, required = found
    usage = f"{name}({', '.join(names[:required])}{''.join(f'[, {each}]' for each in names[required:])})"
    if not required <= len(arguments) <= len(names):
        raise Invalid(f"on {texture}, write {usage}. This call has {listed(types)}.")
    converted = []
    for role, argument in zip(names, arguments, strict=False):
        choices = _accepted(name, role, texture)
        wanted = next((each for each in choices if converts(argument.type, each)), None)
        if wanted is None:
            spelled = " or ".join(map(str, choices))
            raise Invalid(f"`{role}` of {usage} is {spelled}, but this is {argument.type}.")
        converted.append(folding.coerce(argument, wanted))
        if role in _CONSTANT_RANGES:
            _require_constant(name, role, converted[-1])
    return Intrinsic(_result(name, texture), name, tuple(converted), node)


def _shaped(size: int, scalar: Scalar) -> Type:
    return scalar if size == 1 else Vector(size, scalar)


def _accepted(name: str, role: str, texture: TextureType) -> tuple[Type, ...]:
    samples = name in SAMPLING
    axes = 3 if texture.dimension.startswith("cube") else texture.axes
    match role:
        case "texture":
            return (texture,)
        case "sampler":
            return (COMPARISON_SAMPLER if "Compare" in name else SAMPLER,)
        case "coords" | "ddx" | "ddy":
            return (_shaped(axes, F32),) if samples else (_shaped(axes, I32), _shaped(axes, U32))
        case "offset":
            return (_shaped(axes, I32),)
        case "value":
            return (Vector(4, texture.scalar),)
    fractional = role in ("bias", "depth_ref") or (role == "level" and samples and texture.kind != "depth")
    return (F32,) if fractional else (I32, U32)


def _result(name: str, texture: TextureType) -> Type:
    if name in QUERIES:
        return _shaped(texture.axes if name == "textureDimensions" else 1, U32)
    if name == "textureStore":
        return NOTHING
    one_depth = texture.kind.startswith("depth") and not name.startswith("textureGather")
    return F32 if one_depth else Vector(4, texture.scalar)


def _require_constant(name: str, role: str, argument: Typed) -> None:
    low, high = _CONSTANT_RANGES[role]
    value = folding.known(argument)
    if stage_of(argument) != Stage.CONST or value is None or value.min() < low or value.max() > high:
        raise Invalid(f"the {role} of `{name}` must be a constant from {low} to {high}.")


def _way_out(name: str, texture: TextureType) -> str:
    if name == "textureStore":
        return " Only a texture_storage with `write` or `read_write` access can be written."
    if name == "textureLoad" and texture.access == "write":
        return " Declare it `read_write`, or read a second texture."
    if name == "textureLoad":
        return " Sample a cube, or bind its faces as a texture_2d_array."
    if name in SAMPLING and (texture.kind == "storage" or texture.scalar != F32):
        return " Read it with textureLoad."
    return ""
