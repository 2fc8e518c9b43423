"""From `--in` and `--sampler` flags to a kernel's textures and samplers."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from metalwgsl.cli.failures import InputError, blamed_on_input
from metalwgsl.cli.formats.contents import ReadContext
from metalwgsl.cli.formats.names import FileName, looks_like_file
from metalwgsl.cli.formats.pictures.reading import with_channels
from metalwgsl.cli.formats.reading import open_contents
from metalwgsl.cli.inputs import literals
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import Shape
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.kernel.textures.texture import Texture
from metalwgsl.runtime.textures import sampler
from metalwgsl.runtime.textures.shapes import CUBE_FACES, SIZE_AXES
from metalwgsl.wgsl.info import Binding, KernelInfo
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.texels import FORMATS
from metalwgsl.wgsl.types import SamplerType

_SIZE = re.compile(r"[1-9][0-9]{0,8}([x,][1-9][0-9]{0,8})*")
_ADDRESS_WORDS = (*sampler.ADDRESS_MODES, *sampler.SHORT_NAMES)


@dataclass
class TextureInput:
    """What will fill one texture. A `--swap` may yet settle its format."""

    binding: Binding
    source: HostArray | str  # an array, or the name of a generator
    shape: Shape | None  # as an array's, with no channels
    is_picture: bool = False
    format: str | None = None
    same_as: str | None = None  # the binding whose texture it shares

    def upload(self, kernel: Kernel) -> Texture:
        name, source, format_ = self.binding.name, self.source, self.binding.format or self.format
        assert self.shape is not None
        field = Field.of_texels(self.binding, format_)
        if isinstance(source, str):
            texels = literals.generate(source, field, math.prod(self.shape))
            if format_ and texels.dtype.kind != "f" and source == "rand":
                texels >>= 32 - min(FORMATS[format_].bits)
            source = texels.reshape(*self.shape, -1)
        elif self.is_picture:
            count = math.prod(field.inner)
            # Two channels are red and green here, and not grey and alpha.
            source = with_channels(source, 4 if count > 1 else 1)[..., :count].reshape(*self.shape, count)
        with blamed_on_input():
            return kernel.texture(name, source, format=format_)


def read_texture(binding: Binding, text: str, folder: Path, context: ReadContext) -> TextureInput:
    origin, axes = f"--in {binding.name}={text:.60}", SIZE_AXES[binding.dimension or "2d"]
    kind, colon, size = text.partition(":")
    if kind in literals.GENERATORS:
        shape = tuple(map(int, re.split("[x,]", size)))[::-1] if _SIZE.fullmatch(size) else ()
        if colon and len(shape) != axes:
            example = "x".join(["640", "480", "6"][:axes])
            raise InputError(
                f"{origin}: `{binding.name}` is {binding.type}, so write its size as in {kind}:{example}."
            )
        check_texture_size(binding, shape, context)
        return TextureInput(binding, kind, shape or None)
    if not looks_like_file(text, folder):
        raise InputError(
            f"{origin}: a texture takes a picture, an array in a file, another texture's name, or one of "
            f"{', '.join(f'{each}:WIDTHxHEIGHT' for each in literals.GENERATORS)}."
        )
    name = FileName.parse(text, folder)
    array, is_picture = open_contents(name, context).read_whole(
        Field.of_texels(binding, "r32float"), name.key
    )
    if is_picture:
        return TextureInput(binding, array, _layered(binding, array.shape[:2], origin), is_picture=True)
    if array.ndim not in (axes, axes + 1):
        raise InputError(
            f"{origin}: the array's shape is {array.shape}, but `{binding.name}` is {binding.type}, "
            f"which takes {axes} axes and then any channels."
        )
    return TextureInput(binding, array, array.shape[:axes])


def check_texture_size(binding: Binding, shape: Shape, context: ReadContext) -> None:
    """Before anything is allocated for it."""
    texel_bytes = FORMATS[binding.format].nbytes if binding.format else 4
    context.check_bytes(math.prod(shape) * texel_bytes, f"`{binding.name}`")


def settle_textures(
    info: KernelInfo, given: dict[str, TextureInput], plane: Shape | None, context: ReadContext
) -> dict[str, TextureInput]:
    """Every texture that is used or given, with a size: that of an input, or else `plane`."""
    shapes = [each.shape for each in given.values() if each.shape] + [plane] * bool(plane)
    textures = {}
    for name, binding in info.bindings.items():
        if binding.dimension is None or not (binding.used or name in given):
            continue
        kind = "zeros" if binding.writable else "rand"
        texture = textures[name] = given.get(name) or TextureInput(binding, kind, None)
        if texture.shape is None and not texture.same_as:
            axes = SIZE_AXES[binding.dimension]
            like = min(filter(None, shapes), key=lambda shape: len(shape) != axes, default=None)
            if like is None:
                raise InputError(
                    f"{binding.file}:{binding.line}: the size of `{name}` is not known. Give a picture as "
                    f"input, or --in {name}={kind}:WIDTHxHEIGHT, or --threads WIDTH,HEIGHT."
                )
            layers = CUBE_FACES if binding.dimension.startswith("cube") else 1
            texture.shape = (layers, 1, *like)[-axes:] if len(like) < 2 else (layers, *like)[-axes:]
            check_texture_size(binding, texture.shape, context)
        if name not in given and texture.shape:
            size = "x".join(map(str, texture.shape[::-1]))
            context.notes.append(f"Filled `{name}` with {kind}:{size}, as no --in gives it.")
    for name, texture in textures.items():
        if texture.same_as:
            origin, owner = f"--in {name}={texture.same_as}", textures.get(texture.same_as)
            if owner is None or owner.same_as:
                raise InputError(
                    f"{origin}: name a texture that a pass uses, and that has texels of its own."
                )
            texture.shape = owner.shape
            match_textures(origin, texture, owner)
    return textures


def match_textures(origin: str, first: TextureInput, second: TextureInput) -> None:
    """A sampled texture takes the format of the storage texture that it is swapped or shared with."""
    a, b = first.binding, second.binding
    formats = a.format or b.format, b.format or a.format
    if (a.dimension, a.sample_type) != (b.dimension, b.sample_type) or formats[0] != formats[1]:
        raise InputError(f"{origin}: `{a.name}` is {a.type}, but `{b.name}` is {b.type}.")
    if first.shape != second.shape:
        raise InputError(f"{origin}: the two differ in size. Give them the same width and height.")
    first.format = second.format = formats[0] or first.format or second.format


def parse_samplers(flags: Sequence[str], info: KernelInfo) -> dict[str, sampler.Sampler]:
    """Each flag is `NAME=WORD,WORD`, or the words alone for every sampler."""
    declared = [name for name, each in info.bindings.items() if isinstance(each.type, SamplerType)]
    samplers: dict[str, sampler.Sampler] = {}
    for flag in flags:
        name, _, listed = flag.rpartition("=")
        if not declared or (name and name not in declared):
            raise InputError(
                f"--sampler {flag:.60}: the kernel's samplers are: {', '.join(declared) or 'none'}."
            )
        words = [word.strip().lower() for word in listed.split(",")]
        kinds = sampler.FILTERS, _ADDRESS_WORDS, sampler.COMPARISONS
        filters, modes, comparisons = ([word for word in words if word in kind] for kind in kinds)
        known = [word for kind in kinds for word in kind]
        unknown = next((word for word in words if word not in known), None)
        if unknown is not None or len(filters) > 1 or len(modes) > 3 or len(comparisons) > 1:
            raise InputError(
                f"--sampler {flag:.60}: give a filter, up to three address modes and a comparison, from: "
                f"{', '.join(known)}.{did_you_mean(unknown or '', known)}"
            )
        chosen = sampler.Sampler(
            next(iter(filters), "linear"), modes or "clamp", compare=next(iter(comparisons), None)
        )
        samplers |= dict.fromkeys([name] if name else declared, chosen)
    for name in declared:
        binding = info.bindings[name]
        compares = name in samplers and sampler.state_of(samplers[name]).compare is not None
        if binding.used and isinstance(binding.type, SamplerType) and binding.type.comparison != compares:
            way_out = (
                "Give it no comparison" if compares else f"Add --sampler {name}=less, or another comparison"
            )
            raise InputError(f"`{name}` is a {binding.type}. {way_out}.")
    return samplers


def _layered(binding: Binding, shape: Shape, origin: str) -> Shape:
    """A picture is one layer. For a cube it is the six faces, one below another."""
    height, width = shape
    if binding.dimension == "1d" and height == 1:
        return (width,)
    if binding.dimension in ("2d", "2d-array", "3d"):
        return shape if binding.dimension == "2d" else (1, *shape)
    if binding.dimension != "1d" and height % (CUBE_FACES * width) == 0:
        return height // width, width, width
    wanted = "one row of pixels" if binding.dimension == "1d" else "six square faces, one below another"
    raise InputError(f"{origin}: `{binding.name}` is {binding.type}, so its picture must be {wanted}.")
