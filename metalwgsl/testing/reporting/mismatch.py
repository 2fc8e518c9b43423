"""The exception for a kernel that fails the harness."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from metalwgsl.backends.interpreter.findings import Finding
from metalwgsl.errors import GpuError


class KernelMismatch(GpuError, AssertionError):
    """A kernel failed `check_kernel`.

    Args:
        message: The failure in words.
        inputs: The shrunk inputs, by binding name.
        findings: The sanitizer's findings.
        snippet: A script that fails in the same way.
        kind: The kind of the first finding, or "reference", "unwritten", "repeat", "backends",
            "subgroup-size", "order", "interpreter", "timeout" or "fault".
    """

    __module__ = "metalwgsl.testing"

    def __init__(
        self,
        message: str,
        inputs: Mapping[str, Any] | None = None,
        findings: Sequence[Finding] = (),
        snippet: str = "",
        kind: str = "",
    ) -> None:
        super().__init__(message)
        self.inputs = dict(inputs or {})
        self.findings = list(findings)
        self.snippet = snippet
        self.kind = kind
        self._device_is_stuck = False


def left_device_stuck(mismatch: KernelMismatch) -> bool:
    """Whether the kernel still runs, so that an ordinary exit would wait for it."""
    return mismatch._device_is_stuck
