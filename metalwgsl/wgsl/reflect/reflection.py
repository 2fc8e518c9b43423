"""What a kernel needs from the host, read from its text alone."""

from __future__ import annotations

import os
from collections.abc import Mapping

from metalwgsl.errors import compiling
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.preprocess.preprocessor import Paths, preprocess
from metalwgsl.wgsl.reflect.program import survey
from metalwgsl.wgsl.source import text_and_path


def reflect(
    source: str | os.PathLike[str],
    entry_point: str | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Paths = (),
    prelude: Paths = (),
) -> KernelInfo:
    """The bindings, layouts, workgroup size, overrides and features of an entry point. It needs no device.

    Args:
        source: WGSL text as a str, or a file as a Path.
        entry_point: The `@compute` function, if there are several.
        overrides: Values by name. An override with no default needs one only if a size depends on it.
        defines: Values for the preprocessor, by name.
        include_dirs: Folders to search for included files and imported modules.
        prelude: Files whose text comes before the source.

    Returns:
        The same record as `kernel.info`.
    """
    text, path = text_and_path(source, "reflect")
    expanded = preprocess(text, path=path, defines=defines, include_dirs=include_dirs, prelude=prelude)
    with compiling(expanded.name):
        return survey(expanded, entry_point, overrides).info
