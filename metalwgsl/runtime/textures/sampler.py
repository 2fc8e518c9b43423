"""The public `Sampler`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from metalwgsl.errors import BindingError
from metalwgsl.pickling import pickled
from metalwgsl.runtime.textures.shapes import SamplerState
from metalwgsl.wgsl.suggestions import did_you_mean

FILTERS = ("nearest", "linear")
ADDRESS_MODES = ("clamp-to-edge", "repeat", "mirror-repeat")
COMPARISONS = ("never", "less", "equal", "less-equal", "greater", "not-equal", "greater-equal", "always")
SHORT_NAMES = {"clamp": "clamp-to-edge", "mirror": "mirror-repeat"}


@pickled
class Sampler:
    """How a kernel reads between and beyond a texture's texels. It is a plain value, and suits any backend.

    Args:
        filter: "linear" blends the nearest texels, and "nearest" takes one.
        address: What lies outside 0 to 1: "clamp-to-edge" (or "clamp"), "repeat", or "mirror-repeat" (or
            "mirror"). Give two or three for a mode on each axis, x first.
        compare: For a `sampler_comparison`, how the reference is compared with each texel: "less",
            "less-equal", "greater", "greater-equal", "equal", "not-equal", "always" or "never".
        min_filter: The filter at mip levels above 0. By default it is `filter`.
        mipmap_filter: The filter between two mip levels. By default it is `filter`.
    """

    __slots__ = ("_token",)

    def __init__(
        self,
        filter: str = "linear",
        address: str | Sequence[str] = "clamp-to-edge",
        *,
        compare: str | None = None,
        min_filter: str | None = None,
        mipmap_filter: str | None = None,
    ) -> None:
        given = list(address) if isinstance(address, tuple | list) and 1 <= len(address) <= 3 else [address]
        modes = [_chosen("address", mode, ADDRESS_MODES) for mode in given]
        x, y, z, *_ = *modes, modes[-1], modes[-1]
        self._token = SamplerState(
            _chosen("filter", filter, FILTERS),
            _chosen("min_filter", min_filter or filter, FILTERS),
            _chosen("mipmap_filter", mipmap_filter or filter, FILTERS),
            (x, y, z),
            None if compare is None else _chosen("compare", compare, COMPARISONS),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sampler) and self._token == other._token

    def __hash__(self) -> int:
        return hash(self._token)

    def __repr__(self) -> str:
        magnify, minify, mipmap, address, compare = self._token
        shown = {"filter": magnify, "address": address[0] if len(set(address)) == 1 else address}
        optional = {"compare": compare, "min_filter": minify, "mipmap_filter": mipmap}
        shown |= {name: value for name, value in optional.items() if value and value != magnify}
        return f"Sampler({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def __getstate__(self) -> dict[str, Any]:
        magnify, minify, mipmap, address, compare = self._token
        filters = {"filter": magnify, "min_filter": minify, "mipmap_filter": mipmap}
        return {**filters, "address": address, "compare": compare}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Sampler.__init__(self, **state)


def state_of(sampler: Sampler) -> SamplerState:
    return sampler._token


def _chosen(what: str, given: object, choices: tuple[str, ...]) -> str:
    name = SHORT_NAMES.get(given, given) if isinstance(given, str) else None
    if name is None or name not in choices:
        listed = ", ".join(f'"{choice}"' for choice in choices)
        hint = did_you_mean(str(given), choices)
        raise BindingError(f"A sampler's {what} is one of {listed}, but got {given!r:.80}.{hint}")
    return name
