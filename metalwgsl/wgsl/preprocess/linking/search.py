"""Finding the file of a module: by its place in the folders, or by its `#define_import_path`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.limits import MAX_SEARCHED_FILES
from metalwgsl.wgsl.preprocess.imports import ItemPath, declared_path
from metalwgsl.wgsl.source import read_source

SUFFIXES = (".wesl", ".wgsl")
_MANIFEST = "wesl.toml"
# The file inside a folder that holds the items of the folder's own module.
_FOLDER_MODULES = ("package", "lib")


class Found(NamedTuple):
    file: Path
    roots: tuple[Path, ...]  # as `Namespace.roots`


class Search:
    """The modules that one root file can reach."""

    def __init__(self, root: Path | None, include_dirs: list[Path]) -> None:
        self._chosen_files = list(filter(os.path.isfile, include_dirs))
        self._include_dirs = [each for each in include_dirs if each not in self._chosen_files]
        self._beside = [] if root is None else [root.parent]

    def roots_of(self, file: Path | None) -> tuple[Path, ...]:
        """What `package::` may stand for in `file`. A manifest settles it; else the first that fits does."""
        if file is None:
            return tuple(self._include_dirs)
        above = Path(os.path.abspath(file)).parents
        manifest = _nearest_manifest(file)
        if manifest is not None and (root := _package_root(manifest.parent)) in above:
            return (root,)
        named = {Path(os.path.abspath(folder)) for folder in self._include_dirs}
        likely = [each for each in above if each in named or _is_crate_source(each)]
        return (*likely, *above)

    def module(self, path: ItemPath, importer: Path | None, roots: tuple[Path, ...]) -> Found | None:
        """The file of the module that `importer` calls `path`."""
        misnamed = None
        for start, rest, package in self._starts(path, importer, roots):
            file = start if start.suffix and not rest and start.is_file() else _module_file(start, rest)
            if file is not None:
                found = Found(file, package or self.roots_of(file))
                if not path[0].isidentifier() or declared_path(read_source(file)) in (None, path):
                    return found
                misnamed = misnamed or found
        if path[0] in ("package", "super") or path not in self._declared:
            return misnamed
        first, *others = self._declared[path]
        for other in others:
            if read_source(other) != read_source(first):
                raise CompileError(
                    f"{first} and {other} both have `#define_import_path {'::'.join(path)}`. "
                    "To choose, add the right file itself to `include_dirs`.",
                    str(other),
                )
        return Found(first, self.roots_of(first))

    def has_modules_under(self, path: ItemPath, importer: Path | None, roots: tuple[Path, ...]) -> bool:
        folders = (start.joinpath(*rest) for start, rest, _ in self._starts(path, importer, roots))
        return any(map(Path.is_dir, folders)) or any(each[: len(path)] == path for each in self._declared)

    def declared_names(self) -> list[str]:
        return ["::".join(path) for path in self._declared]

    def folders(self, importer: Path | None) -> list[Path]:
        """Where a name that is not relative is looked for."""
        near = [] if importer is None else [importer.parent]
        return list(dict.fromkeys([*near, *self._include_dirs, *self._beside]))

    def _starts(
        self, path: ItemPath, importer: Path | None, roots: tuple[Path, ...]
    ) -> Iterator[tuple[Path, ItemPath, tuple[Path, ...]]]:
        """What the start of `path` may stand for, with the rest of the path and the package that it is in."""
        first, rest = path[0], path[1:]
        if first == "package":
            yield from ((root, rest, (root,)) for root in roots)
        elif first == "super":
            if importer is not None:
                steps = next((n for n, segment in enumerate(path) if segment != "super"), len(path))
                yield Path(os.path.normpath(importer.joinpath(*[os.pardir] * steps))), path[steps:], roots
        elif not first.isidentifier():
            yield from ((folder / first.strip('"'), rest, ()) for folder in self.folders(importer))
        else:
            for folder in self._packages_named(first, importer):
                for root in dict.fromkeys([_package_root(folder), folder]):
                    yield root, rest, (root,) if rest else ()

    def _packages_named(self, name: str, importer: Path | None) -> Iterator[Path]:
        manifest = None if importer is None else _nearest_manifest(importer)
        if manifest is not None:
            listed = _setting(manifest, "dependencies", name, "path")
            if listed is not None:
                yield manifest.parent / listed
        yield from (folder / name for folder in self.folders(importer))
        # Cargo unpacks a crate into a folder such as `name-1.2.0`.
        is_crate = re.compile(rf"{name}(-\d+\.\d+\.\d+.*)?").fullmatch
        chosen = [
            each
            for each in map(Path.absolute, self._include_dirs)
            if is_crate(each.name) or (each.name == "src" and is_crate(each.parent.name))
        ]
        yield from chosen
        for folder in () if chosen else self._include_dirs:
            versions = sorted(each for each in folder.glob(f"{name}-*") if is_crate(each.name))
            if len(versions) > 1:
                raise CompileError(
                    f"{folder} holds {' and '.join(each.name for each in versions)}. "
                    "To choose, add the right one itself to `include_dirs`."
                )
            yield from versions

    @cached_property
    def _declared(self) -> dict[ItemPath, list[Path]]:
        """The files that declare each name, from the first folder in which any does."""
        declared: dict[ItemPath, list[Path]] = {}
        listings = [iter(self._chosen_files), *(_shader_files(each, deep=False) for each in self._beside)]
        for listing in listings + [_shader_files(folder, deep=True) for folder in self._include_dirs]:
            here: dict[ItemPath | None, list[Path]] = {}
            for file in listing:
                with suppress(CompileError):  # A file that is not text declares nothing.
                    here.setdefault(declared_path(read_source(file)), []).append(file)
            declared = {path: files for path, files in here.items() if path} | declared
        return declared


def _module_file(start: Path, rest: ItemPath) -> Path | None:
    stem = start.joinpath(*rest)
    stems = (stem, *(stem / name for name in _FOLDER_MODULES))
    files = (f"{each}{suffix}" for each in stems for suffix in SUFFIXES)
    return next((Path(file) for file in files if os.path.isfile(file)), None)


def _shader_files(top: Path, deep: bool) -> Iterator[Path]:
    seen = 0
    for folder, inner, files in os.walk(top):
        # Build tools mark their output, which holds copies of the shaders, with CACHEDIR.TAG.
        searched = deep and "CACHEDIR.TAG" not in files
        inner[:] = sorted(name for name in inner if searched and not name.startswith("."))
        seen += len(files) + 1
        if deep and seen > MAX_SEARCHED_FILES:
            raise CompileError(
                f"{top} holds more than the limit of {MAX_SEARCHED_FILES:,} files to search for "
                "`#define_import_path`. Put the folders of the shaders in `include_dirs`."
            )
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(SUFFIXES))


def _is_crate_source(folder: Path) -> bool:
    return folder.name == "src" and os.path.isfile(folder.parent / "Cargo.toml")


def _nearest_manifest(file: Path) -> Path | None:
    manifests = (folder / _MANIFEST for folder in Path(os.path.abspath(file)).parents)
    return next(filter(os.path.isfile, manifests), None)


def _package_root(folder: Path) -> Path:
    """The folder of a package's shaders: as its manifest says, or else a crate's `src`."""
    if os.path.isfile(folder / _MANIFEST):
        root = Path(os.path.normpath(folder / (_setting(folder / _MANIFEST, "package", "root") or "shaders")))
        return root.parent if root.suffix in SUFFIXES else root
    return folder / "src" if os.path.isdir(folder / "src") else folder


def _setting(manifest: Path, *keys: str) -> str | None:
    import tomllib  # It would slow every start.

    try:
        value: Any = tomllib.loads(read_source(manifest))
    except tomllib.TOMLDecodeError as error:
        raise CompileError(f"{manifest}: this is not valid TOML: {error}.", str(manifest)) from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None
