"""The arguments of a dispatch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from metalwgsl.runtime.pipeline import Pipeline

Arguments = Sequence[object] | Mapping[str, object]
Counts = int | Sequence[int]


class DispatchSpec(NamedTuple):
    """The arguments of one `dispatch`."""

    pipeline: Pipeline
    buffers: Arguments
    workgroups: Counts
