"""What every backend needs to open one of its adapters."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from metalwgsl.errors import InitError

GET_A_DRIVER = (
    "install your GPU's Vulkan driver, or a software one with "
    "`sudo apt-get install libvulkan1 mesa-vulkan-drivers`"
    if sys.platform == "linux"
    else "install or update your GPU's driver"
)


class NoAdapterError(InitError):
    """The machine has no adapter at all."""


def pick_adapter(names: Sequence[str], adapter: int | str | None) -> int:
    """The index of the adapter that was asked for, or of the first."""
    if adapter is None:
        return 0
    if isinstance(adapter, str) and not adapter.isdecimal():
        matches = [index for index, name in enumerate(names) if adapter.casefold() in name.casefold()]
    else:
        matches = [int(adapter)] if 0 <= int(adapter) < len(names) else []
    if not matches:
        listed = "".join(f"\n  {index}: {name}" for index, name in enumerate(names))
        raise InitError(f"There is no adapter {adapter!r}. Give an index or part of a name from:{listed}")
    return matches[0]
