"""What each name of each module refers to, followed from the root to all that it uses."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.preprocess.expansion import Expansion, expand
from metalwgsl.wgsl.preprocess.imports import Import, ItemPath
from metalwgsl.wgsl.preprocess.includes import cannot_find
from metalwgsl.wgsl.preprocess.linking.search import Search
from metalwgsl.wgsl.preprocess.linking.units import Item, Namespace
from metalwgsl.wgsl.preprocess.macros import Macros
from metalwgsl.wgsl.preprocess.own_names import line_declaring
from metalwgsl.wgsl.source import read_source, read_user_source
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree

# In WESL, `constants::NAME` is a value that the host gives.
_HOST_MODULE = ("constants",)


class Resolver:
    """A module is read only when something that is used names it."""

    def __init__(self, root: Expansion, path: Path | None, macros: Macros, include_dirs: list[Path]) -> None:
        self._macros, self._include_dirs = macros, include_dirs
        self._search = Search(path, include_dirs)
        self._by_file: dict[str, Namespace] = {}
        self._by_path: dict[tuple[Namespace, Path | None, ItemPath], Namespace | None] = {}
        self.files: list[Path] = []
        # The declarations and assertions to link, by module. The root's come first, and are all kept.
        self.used: dict[Namespace, dict[tree.Node, None]] = {}
        # What a name stands for: a declaration, or the text of a define. Others are built in or unknown.
        self.targets: dict[tree.Name, Item | str] = {}
        self.root = self._unit(root, path, self._search.roots_of(path))
        self._follow()

    def _follow(self) -> None:
        root = self.root
        for each in (each for same in root.imports.values() for each in same):
            self._check_exists(each)
        replaced = {self._virtual(name): Item(root, new) for new, name in root.replacements.items()}
        waiting: list[tuple[Namespace, tree.Node]] = [(root, node) for node in root.module.declarations]
        self.used[root] = {}
        waiting += [(root, node) for node in root.module.assertions]
        for unit, node in waiting:
            if node in self.used[unit]:
                continue
            self.used[unit][node] = None
            for name in unit.outer_names[node]:
                try:
                    target = self._target(unit, name)
                except CompileError:
                    if name not in unit.commented:  # A comment counts only with `debug`, which reports it.
                        raise
                    continue
                if isinstance(target, Item):
                    if target in replaced and replaced[target].declaration is not node:
                        target = replaced[target]
                    if target.unit not in self.used:
                        self.used[target.unit] = {}
                        waiting += [(target.unit, each) for each in target.unit.module.assertions]
                    waiting.append(target)
                if target is not None:
                    self.targets[name] = target

    def unresolved(self) -> Iterator[tree.Name]:
        """The names in linked code that are built in or unknown."""
        for unit, nodes in self.used.items():
            names = (name for node in nodes for name in unit.outer_names[node])
            yield from (name for name in names if name not in self.targets and name not in unit.commented)

    def _unit(self, expansion: Expansion, path: Path | None, roots: tuple[Path, ...]) -> Namespace:
        if expansion.unset_comparison is not None and (expansion.imports or self.used):
            raise expansion.unset_comparison
        unit = Namespace(expansion, path, roots, self._macros.is_set)
        self.files += expansion.source.files
        if path is not None:
            self._by_file[os.path.realpath(path)] = unit
        return unit

    def _module(self, unit: Namespace, file: Path | None, path: ItemPath) -> Namespace | None:
        key = unit, file, path
        if key not in self._by_path:
            found = self._search.module(path, file, unit.roots) if path else None
            module = found and self._by_file.get(os.path.realpath(found.file))
            if found is not None and module is None:
                text, macros = read_user_source(found.file), self._macros.for_module()
                expansion = expand(text, found.file, macros, self._include_dirs)
                module = self._unit(expansion, found.file, found.roots)
            self._by_path[key] = module or None
        return self._by_path[key]

    def _target(self, unit: Namespace, name: tree.Name) -> Item | str | None:
        first, *rest = name.name.split("::")
        imports = [each for each in unit.imports.get(first, ()) if rest or len(each.path) > 1]
        if name.declaration is not None:
            for each in imports:
                self._check_not_hidden(unit, each)
            return Item(unit, unit.module.by_name[first])
        if not imports and not rest:
            return None
        here = Import(first, (first,), unit.source, name.start, unit.path)
        found = {self._item(unit, each, tuple(rest), here): each for each in imports or [here]}
        if len(found) > 1:
            paths = " and as ".join(f"`{'::'.join(each.path)}`" for each in found.values())
            raise here.error(f"`{first}` is imported as {paths}. Rename one with `as`.")
        return next(iter(found))

    def _item(self, unit: Namespace, origin: Import, rest: ItemPath, use: Import) -> Item | str:
        path = origin.path + rest
        module, name = self._module(unit, origin.file, path[:-1]), path[-1]
        place = use if rest else origin
        if module is not None and name in module.module.by_name:
            return Item(module, module.module.by_name[name])
        if module is not None:
            advice = _switched_off(module, name) or did_you_mean(name, module.module.by_name)
            raise place.error(f"`{'::'.join(path[:-1])}` ({module.source.name}) has no `{name}`.{advice}")
        if path[:-1] == _HOST_MODULE:
            if name not in self._macros.table:
                raise place.error(
                    f"`constants::{name}` has no value. Pass `{name}` in `defines`, or with -D."
                )
            value = self._macros.expand(name, everywhere=True)
            return value if value.replace(".", "").isalnum() else f"({value})"
        if not rest and self._module(unit, origin.file, path) is not None:
            raise use.error(f"`{use.name}` is a module. Name an item of it, as in `{use.name}::item`.")
        raise self._not_found(origin, path[:-1])

    def _virtual(self, name: tree.Name) -> Item:
        target = self._target(self.root, name)
        if not isinstance(target, Item) or target.declaration not in target.unit.virtual:
            raise self.root.source.error(name.start, f"`{name.name}` is not a `virtual fn` of a module.")
        return target

    def _check_exists(self, each: Import) -> None:
        """An import of the root names a module, or an item of one, even if nothing uses it."""
        search, roots = self._search, self.root.roots
        if each.path[0] == _HOST_MODULE[0] or search.module(each.path[:-1] or each.path, each.file, roots):
            return
        if not search.module(each.path, each.file, roots) and not search.has_modules_under(
            each.path, each.file, roots
        ):
            raise self._not_found(each, each.path)

    def _check_not_hidden(self, unit: Namespace, each: Import) -> None:
        module = self._module(unit, each.file, each.path[:-1])
        if module and module.path not in unit.source.files and each.path[-1] in module.module.by_name:
            raise each.error(
                f"`{each.name}` is imported, and also declared here. Rename the import with `as`."
            )

    def _not_found(self, origin: Import, path: ItemPath) -> CompileError:
        name = "::".join(path).replace('"', "")
        if path[0] in ("package", "super"):
            return origin.error(
                f"cannot find `{name}`: no .wesl or .wgsl file is at that place. `super` is the folder of "
                "this file, and `package` is the `root` of wesl.toml, or else a folder above this file."
            )
        advice = did_you_mean(name, self._search.declared_names())
        return origin.error(cannot_find(name, self._search.folders(origin.file)) + advice)


def _switched_off(module: Namespace, name: str) -> str:
    """Advice for a name that the module's file declares, under a condition that does not hold."""
    line = module.path and line_declaring(read_source(module.path), name)
    return f" Its declaration on line {line} is switched off. Set its flag in `defines`." if line else ""
