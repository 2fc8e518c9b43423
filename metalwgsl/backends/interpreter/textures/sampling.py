"""Sampling as WebGPU defines it: address modes, filters, the choice of mip level, and the faces of a cube.

Positions are worked out in float64. Hardware rounds a weight to 8 bits or so, and differs by that much.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from metalwgsl.backends.interpreter.textures.texels import BoundTexture
from metalwgsl.runtime.textures.shapes import CUBE_FACES, SamplerState
from metalwgsl.wgsl.semantics.values import Lanes

_COMPARISONS = {
    "never": lambda reference, texel: np.zeros(texel.shape, bool),
    "less": np.less,
    "equal": np.equal,
    "less-equal": np.less_equal,
    "greater": np.greater,
    "not-equal": np.not_equal,
    "greater-equal": np.greater_equal,
    "always": lambda reference, texel: np.ones(texel.shape, bool),
}
# For +x, -x, +y, -y, +z and -z: the directions of the face's right, of its down, and of its centre.
_FACES = np.array(
    [
        [[0, 0, -1], [0, -1, 0], [1, 0, 0]],
        [[0, 0, 1], [0, -1, 0], [-1, 0, 0]],
        [[1, 0, 0], [0, 0, 1], [0, 1, 0]],
        [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
        [[1, 0, 0], [0, -1, 0], [0, 0, 1]],
        [[-1, 0, 0], [0, -1, 0], [0, 0, -1]],
    ]
)
# Further out than this, a float32 coordinate says nothing about which texel is meant.
_FARTHEST_TEXEL = 2.0**40


@dataclass
class Lookup:
    """One call of a sampling function. Every array has all the lanes."""

    texture: BoundTexture
    sampler: SamplerState
    coords: Lanes  # (axis, lane), as are `offset` and the gradients
    layer: Lanes
    offset: Lanes
    reference: Lanes | None

    def __post_init__(self) -> None:
        self._cube = self.texture.dimension.startswith("cube")
        self._direction = self.coords
        layers = self.texture.sizes[2, 0] // (CUBE_FACES if self._cube else 1)
        self.layer = self.layer.clip(0, layers - 1)
        if self._cube:
            self._face, self.coords = _on_face(self.coords)
        if self.reference is not None and self.texture.format.encoding == "unorm":
            self.reference = self.reference.clip(0, 1)

    def level_for(self, *gradients: Lanes) -> Lanes:
        if self._cube:
            at, steps = _in_frame(self._face, self._direction), (_in_frame(self._face, g) for g in gradients)
            gradients = tuple((step[:2] * at[2] - at[:2] * step[2]) / (2 * at[2] ** 2) for step in steps)
        size = self.texture.sizes[: len(self.coords), :1]
        return np.log2(np.maximum(*(np.linalg.norm(each * size, axis=0) for each in gradients)))  # type: ignore[no-any-return]

    def sample(self, level: Lanes) -> Lanes:
        sampler = self.sampler
        linear = np.where(level > 0, sampler.minify == "linear", sampler.magnify == "linear")
        level = np.nan_to_num(level).clip(0, self.texture.levels - 1)
        lower = np.ceil(level - 0.5) if sampler.mipmap == "nearest" else np.floor(level)
        result = self._filtered(lower.astype(np.intp), linear)
        if sampler.mipmap == "linear" and (share := level - lower).any():
            upper = self._filtered(np.ceil(level).astype(np.intp), linear)
            result = _weighted(result, 1 - share) + _weighted(upper, share)
        return result.astype(np.float32)

    def gather(self, component: int) -> Lanes:
        level = np.zeros(len(self.layer), np.intp)
        corner = np.floor(self._position(level) - 0.5)
        upper_left, lower_left, upper_right, lower_right = (
            t[component] for t in self._corners(level, corner)
        )
        return np.stack([lower_left, lower_right, upper_right, upper_left])

    def _position(self, level: Lanes) -> Lanes:
        scaled = self.coords * self.texture.sizes[: len(self.coords), level]
        return np.nan_to_num(scaled).clip(-_FARTHEST_TEXEL, _FARTHEST_TEXEL) + self.offset  # type: ignore[no-any-return]

    def _filtered(self, level: Lanes, linear: Lanes) -> Lanes:
        position = self._position(level) - 0.5 * linear
        corner = np.floor(position)
        if self._cube:  # The nearest texel is always on the face itself.
            corner = np.where(linear, corner, corner.clip(0, self.texture.sizes[0, level] - 1))
        if not linear.any():
            return self._tap(level, corner.astype(np.intp))
        share = (position - corner) * linear
        weights = map(np.multiply.reduce, itertools.product(*((1 - each, each) for each in share)))
        return sum(map(_weighted, self._corners(level, corner), weights))  # type: ignore[return-value]

    def _corners(self, level: Lanes, corner: Lanes) -> list[Lanes]:
        """The texels of the square or cube that starts at `corner`, with the last axis changing fastest."""
        steps = itertools.product((0, 1), repeat=len(corner))
        places = [corner.astype(np.intp) + np.array(step)[:, None] for step in steps]
        taps = [self._tap(level, place) for place in places]
        if not self._cube or taps[0].dtype.kind != "f":
            return taps
        # Three faces meet at a corner of a cube, so the fourth texel is the mean of theirs.
        missing = [((place < 0) | (place >= self.texture.sizes[0, level])).all(0) for place in places]
        mean = sum(np.where(gone, 0, tap) for gone, tap in zip(missing, taps, strict=True)) / np.float32(3)
        return [np.where(gone, mean, tap) for gone, tap in zip(missing, taps, strict=True)]

    def _tap(self, level: Lanes, place: Lanes) -> Lanes:
        sizes = self.texture.sizes[:, level]
        if self._cube:
            # A texel beyond the edge is the nearest one on the next face.
            beyond = np.vstack([(2 * place + 1) / sizes[0] - 1, np.ones(len(level))])
            face, coords = _on_face(np.einsum("lij,il->jl", _FACES[self._face], beyond))
            x, y = np.floor(coords * sizes[0]).astype(np.intp).clip(0, sizes[0] - 1)
            z = self.layer * CUBE_FACES + face
        else:
            wrapped = list(map(_wrapped, place, sizes, self.sampler.address))
            x, y, z = (*wrapped, *(np.zeros_like(level), self.layer)[len(wrapped) - 1 :])
        texels = self.texture.fetch(self.texture.rows(level, x, y, z))
        if self.reference is None or self.sampler.compare is None:
            return texels
        passed: Lanes = _COMPARISONS[self.sampler.compare](self.reference, texels)  # type: ignore[operator]
        return passed.astype(np.float32)


def _weighted(texels: Lanes, weights: Lanes) -> Lanes:
    """An infinite texel with no weight adds nothing."""
    return np.where(weights == 0, 0, texels * weights)


def _wrapped(index: Lanes, size: Lanes, mode: str) -> Lanes:
    if mode == "repeat":
        return index % size
    if mode == "mirror-repeat":
        return np.minimum(index % (2 * size), (-1 - index) % (2 * size))  # type: ignore[no-any-return]
    return index.clip(0, size - 1)


def _in_frame(face: Lanes, vector: Lanes) -> Lanes:
    return np.einsum("lij,jl->il", _FACES[face], vector)  # type: ignore[no-any-return]


def _on_face(direction: Lanes) -> tuple[Lanes, Lanes]:
    """The face that a direction points at, and the coordinates on it. A tie goes to z, and then to y."""
    axis = 2 - np.abs(direction[::-1]).argmax(0)
    face = 2 * axis + (np.take_along_axis(direction, axis[None], 0)[0] < 0)
    local = _in_frame(face, direction)
    return face, np.nan_to_num(local[:2] / local[2] + 1) / 2
