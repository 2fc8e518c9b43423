"""Whether two launches gave the same results, but for rounding."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import layout_of
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import size_of

Results = Mapping[Binding, HostArray]

# By a float's size in bytes. They allow for a long sum that is taken in another order.
TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-11}


def differences(expected: Results, actual: Results) -> dict[str, str]:
    """The first difference in each binding that has one. Both are read as the types of `expected`."""
    by_name = {binding.name: data for binding, data in actual.items()}
    found = {}
    for binding, wanted in expected.items():
        data = by_name.get(binding.name)
        if data is None or data.size != wanted.size:
            found[binding.name] = f"`{binding.name}` is not written, or has another size"
        elif not np.array_equal(data, wanted):
            stop = None if binding.runtime_sized else size_of(binding.type)
            unpack = layout_of(binding.type).unpack
            for difference in _differences(binding.name, unpack(wanted[:stop]), unpack(data[:stop])):
                found.setdefault(binding.name, difference)
    return found


def _differences(name: str, expected: HostArray, actual: HostArray) -> Iterator[str]:
    if expected.dtype.names:
        for field in expected.dtype.names:
            yield from _differences(f"{name}.{field}", expected[field], actual[field])
        return
    wrong = ~_close(expected, actual) if expected.dtype.kind == "f" else np.asarray(expected != actual)
    if wrong.any():
        index = np.unravel_index(wrong.argmax(), wrong.shape)
        place = "".join(f"[{position}]" for position in index)
        yield f"`{name}{place}` is {actual[index]!s}, not {expected[index]!s}"


def _close(expected: HostArray, actual: HostArray) -> HostArray:
    # Where terms cancel, the error follows the size of a typical result and not of that one.
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    tolerance = TOLERANCES[expected.dtype.itemsize]
    typical = float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 0.0
    with np.errstate(all="ignore"):
        return np.asarray(np.isclose(actual, expected, tolerance, tolerance * typical, equal_nan=True))
