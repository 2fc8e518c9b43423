"""Whether two launches gave the same results, but for rounding."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from metalwgsl.host.comparison import TOLERANCES, compare
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import layout_of
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.texels import FORMATS

Results = Mapping[Binding, HostArray]


def differences(expected: Results, actual: Results) -> dict[str, str]:
    """The first difference in each binding that has one. Both are read as the types of `expected`."""
    by_name = {binding.name: data for binding, data in actual.items()}
    found = {}
    for binding, wanted in expected.items():
        data = by_name.get(binding.name)
        if data is None or data.size != wanted.size:
            found[binding.name] = f"`{binding.name}` is not written, or has another size"
        elif binding.format is not None:
            if difference := _difference(binding.name, wanted, data, *FORMATS[binding.format].rounding):
                found[binding.name] = difference
        elif not np.array_equal(data, wanted):
            stop = None if binding.runtime_sized else size_of(binding.type)
            whole, unpack = Field.of(binding), layout_of(binding.type).unpack
            first, second = whole.split(unpack(wanted[:stop])), whole.split(unpack(data[:stop]))
            for leaf in whole.leaves:
                if difference := _difference(leaf.name, first[leaf], second[leaf]):
                    found.setdefault(binding.name, difference)
    return found


def _difference(
    name: str, expected: HostArray, actual: HostArray, least_rtol: float = 0, least_atol: float = 0
) -> str | None:
    # Where terms cancel, the error follows the size of a typical result and not of that one.
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    typical = float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 0.0
    rtol = max(TOLERANCES[expected.itemsize], least_rtol)
    wrong, _ = compare(expected, actual, rtol, max(rtol * typical, least_atol))
    if not wrong.any():
        return None
    index = np.unravel_index(wrong.argmax(), wrong.shape)
    place = "".join(f"[{position}]" for position in index)
    return f"`{name}{place}` is {actual[index]!s}, not {expected[index]!s}"
