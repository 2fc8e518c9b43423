"""The built-in functions that take a texture. Arguments come by the type checker's names for them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.sites import Overrun, Site
from metalwgsl.backends.interpreter.taint import Tainted, marked, tainted
from metalwgsl.backends.interpreter.textures.sampling import Lookup
from metalwgsl.backends.interpreter.textures.texels import TEXEL_LOCATION_BYTES, BoundTexture
from metalwgsl.host.texels import encode
from metalwgsl.runtime.textures.shapes import CUBE_FACES
from metalwgsl.wgsl.semantics import typed
from metalwgsl.wgsl.semantics.textures import QUERIES, SAMPLING
from metalwgsl.wgsl.semantics.values import Lanes, Value
from metalwgsl.wgsl.types import Scalar, Vector

Arguments = Mapping[str, Any]

_ZERO = np.zeros(1, np.intp)


def call_texture_function(call: typed.Intrinsic, site: Site, batch: LaneBatch, arguments: Arguments) -> Value:
    if call.name in QUERIES:
        return _query(call, site, batch, arguments)
    if call.name == "textureStore":
        return _store(site, batch, arguments)
    texels, marks = (
        (_sample(call.name, arguments), None) if call.name in SAMPLING else _load(site, batch, arguments)
    )
    result = texels[0] if isinstance(call.type, Scalar) else texels
    return result if marks is None else tainted(result, marked(result, marks))


def _query(call: typed.Intrinsic, site: Site, batch: LaneBatch, arguments: Arguments) -> Value:
    texture: BoundTexture = arguments["texture"]
    if call.name == "textureNumLevels":
        return np.array([texture.levels], np.uint32)
    if call.name == "textureNumLayers":
        return (texture.sizes[2, :1] // (CUBE_FACES if texture.dimension == "cube-array" else 1)).astype(
            np.uint32
        )
    place = _Place(site, batch, {"texture": texture, "level": arguments.get("level", _ZERO)})
    sizes = texture.sizes[:, place.level].astype(np.uint32)
    result = sizes[: call.type.size] if isinstance(call.type, Vector) else sizes[0]
    return result if place.marks is None else tainted(result, marked(result, place.marks))


class _Place:
    """The texels that integer coordinates name. A lane that is out of range is moved to the first texel."""

    def __init__(self, site: Site, batch: LaneBatch, arguments: Arguments) -> None:
        self.outside: Lanes = np.zeros(1, bool)
        self.marks: Lanes | None = None  # for the sanitizer, if a lane is outside
        self._site, self._batch = site, batch
        self._texture = texture = arguments["texture"]
        given = arguments.get("level", _ZERO)
        self.level = self._bounded(given, np.array([texture.levels]), "mip level", "the number of levels")
        coords = np.atleast_2d(arguments["coords"]) if "coords" in arguments else ()
        sizes, axes = texture.sizes[:, self.level], [_ZERO] * 3
        for axis, along in enumerate(coords):
            side = ("the width", "the height", "the depth")[axis]
            axes[axis] = self._bounded(along, sizes[axis], f"{'xyz'[axis]} =", side)
        if "array_index" in arguments:
            axes[2] = self._bounded(arguments["array_index"], sizes[2], "layer", "the number of layers")
        self.rows = texture.rows(self.level, *axes)

    def note_access(self) -> None:
        batch, inside = self._batch, self._batch.mask.split(self.outside)[1]
        if batch.sanitizer is not None and self._texture.history is not None and inside is not None:
            offsets = self.rows * TEXEL_LOCATION_BYTES
            batch.sanitizer.access(batch, inside, self._site, self._texture, offsets)

    def _bounded(self, indices: Lanes, lengths: Lanes, what: str, bound: str) -> Lanes:
        outside = (indices < 0) | (indices >= lengths)
        sanitizer = self._batch.sanitizer
        if sanitizer is not None and (fresh := outside & ~self.outside & self._batch.mask.bits).any():
            for length in np.unique(np.broadcast_to(lengths, fresh.shape)[fresh]).tolist():
                overrun = Overrun(indices, f"at {what} {{}}, but {bound} is {length}", outside)
                marks = sanitizer.stray(self._batch, self._site, self._texture.name, overrun)
                self.marks = np.where(
                    fresh & (lengths == length), marks, 0 if self.marks is None else self.marks
                )
        self.outside = self.outside | outside
        return np.where(outside, 0, indices).astype(np.intp)


def _load(site: Site, batch: LaneBatch, arguments: Arguments) -> tuple[Lanes, Lanes | None]:
    place = _Place(site, batch, arguments)
    place.note_access()
    return np.where(place.outside, 0, arguments["texture"].fetch(place.rows)), place.marks


def _store(site: Site, batch: LaneBatch, arguments: Arguments) -> None:
    texture: BoundTexture = arguments["texture"]
    place = _Place(site, batch, arguments)
    place.note_access()
    if batch.sanitizer is not None:
        batch.sanitizer.use(batch, arguments["value"], batch.mask, stored=True)
        if place.marks is not None:
            batch.sanitizer.use(batch, Tainted(None, place.marks), batch.mask)
    value = arguments["value"].value if type(arguments["value"]) is Tainted else arguments["value"]
    if (inside := batch.mask.split(place.outside)[1]) is not None:
        channels = inside.compress(value[: texture.format.channels])
        texture.contents[inside.compress(place.rows)] = encode(channels.T, texture.format)


def _sample(name: str, arguments: Arguments) -> Lanes:
    texture: BoundTexture = arguments["texture"]
    numbers = {role: value for role, value in arguments.items() if isinstance(value, np.ndarray)}
    lanes = max(value.shape[-1] for value in numbers.values())
    given = {role: np.broadcast_to(value, (*value.shape[:-1], lanes)) for role, value in numbers.items()}
    coords, zeros = np.atleast_2d(given["coords"]).astype(np.float64), np.zeros(lanes, np.intp)
    if name == "textureSampleBaseClampToEdge":
        half_texel = 0.5 / texture.sizes[:2, :1]
        coords = coords.clip(half_texel, 1 - half_texel)
    layer = given.get("array_index", zeros).astype(np.intp)
    lookup = Lookup(
        texture, arguments["sampler"], coords, layer, given.get("offset", zeros), given.get("depth_ref")
    )
    if "Gather" in name:
        return lookup.gather(int(given.get("component", zeros)[0]))
    level = lookup.level_for(given["ddx"], given["ddy"]) if "ddx" in given else given.get("level", zeros)
    return lookup.sample(level.astype(np.float64))
