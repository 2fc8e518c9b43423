"""What a kernel needs from the host, read from its text alone."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from metalwgsl.errors import CompileError, compiling
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.preprocess.preprocessor import Folders, preprocess
from metalwgsl.wgsl.reflect.program import survey
from metalwgsl.wgsl.source import read_source


def reflect(
    source: str | os.PathLike[str],
    entry_point: str | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Folders = (),
) -> KernelInfo:
    """The bindings, layouts, workgroup size, overrides and features of an entry point. It needs no device.

    A str is WGSL text, and a Path is a file. `entry_point` may be left out if there is only one. An override
    with no default needs a value only if a size depends on it.
    """
    if isinstance(source, str) and source.endswith(".wgsl") and "\n" not in source:
        raise CompileError(f"reflect takes a str as WGSL text. For a file, pass Path({source!r:.200}).")
    path = Path(source) if isinstance(source, os.PathLike) else None
    text = read_source(source) if isinstance(source, os.PathLike) else source
    expanded = preprocess(text, path=path, defines=defines, include_dirs=include_dirs)
    with compiling(expanded.name):
        return survey(expanded, entry_point, overrides).info
