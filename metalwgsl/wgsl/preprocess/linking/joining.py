"""Gives each linked declaration a name of its own, and writes them all out as one text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import count

from metalwgsl.wgsl.limits import MAX_SOURCE_CHARACTERS
from metalwgsl.wgsl.preprocess.linking.resolver import Resolver
from metalwgsl.wgsl.preprocess.linking.units import Item, Namespace
from metalwgsl.wgsl.source import Edit, Source, SourceBuilder
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.attributes import STAGES


def joined(resolver: Resolver) -> Source:
    """The whole root, and after it what it uses of the other modules."""
    names, builder, root = _Names(resolver), SourceBuilder(), resolver.root
    for unit, nodes in resolver.used.items():
        edits = [*unit.removals, *(edit for node in nodes for edit in names.edits(unit, node))]
        if unit is not root:
            edits += _all_but([*unit.module.directives, *nodes], unit.source)
            edits += (Edit(each.start, each.end, "") for node in nodes for each in _stage_attributes(node))
        text = unit.source.edited(edits)
        builder.copy(text, 0, len(text.text))
        builder.add("\n", text, len(text.text))
        if builder.length > MAX_SOURCE_CHARACTERS:
            message = f"the linked source is over the limit of {MAX_SOURCE_CHARACTERS:,} characters."
            raise unit.source.error(0, message)
    return builder.build(root.source, tuple(dict.fromkeys(resolver.files)))


def _all_but(kept: list[tree.Node], source: Source) -> Iterator[Edit]:
    position = 0
    for node in sorted(kept, key=lambda node: node.start):
        yield Edit(position, node.start, "\n")
        position = node.end
    yield Edit(position, len(source.text), "")


def _stage_attributes(node: tree.Node) -> Iterator[tree.Attribute]:
    """An imported entry point is called like any function."""
    if isinstance(node, tree.Function) and _is_public(node):
        yield from (*node.attributes, *node.result_attributes)
        for parameter in node.parameters:
            yield from parameter.attributes


def _is_public(declaration: tree.Global) -> bool:
    """Whether the host refers to it by name."""
    if isinstance(declaration, tree.Var):
        return declaration.space not in ("private", "workgroup")
    return isinstance(declaration, tree.Override) or any(map(declaration.attribute, STAGES))


class _Names:
    """A declaration keeps its name where it can: first the root's, then bindings and overrides."""

    def __init__(self, resolver: Resolver) -> None:
        self._targets = resolver.targets
        self._chosen: dict[tree.Declaration, str] = {}
        self._hidden: set[str] = set()  # built-ins whose names the host needs for the root's declarations
        items = [
            Item(unit, node)
            for unit, nodes in resolver.used.items()
            for node in nodes
            if isinstance(node, tree.Global)
        ]
        built_in = {name.name for name in resolver.unresolved()}
        self._taken = {*built_in, *(item.declaration.name for item in items)}
        ranks = {item: (item.unit is not resolver.root, not _is_public(item.declaration)) for item in items}
        rivals = Counter((item.declaration.name, ranks[item]) for item in items)
        claimed = set(built_in)
        for item in sorted(items, key=ranks.__getitem__):
            name = item.declaration.name
            if name in built_in and not any(ranks[item]):
                self._hidden.add(name)
                continue
            if name in claimed or rivals[name, ranks[item]] > 1 or not name.isidentifier():
                short = name.replace(" ", "::").rpartition("::")[2]
                self._chosen[item.declaration] = self._unused(f"{item.unit.label}_{short}", self._taken)
                self._taken.add(self._chosen[item.declaration])
            claimed.add(name)

    def edits(self, unit: Namespace, node: tree.Node) -> Iterator[Edit]:
        """The changes of names inside one declaration or assertion."""
        if isinstance(node, tree.Declaration) and node in self._chosen:
            yield unit.renaming(node.name_start, node.name, self._chosen[node])
        respelled = set()
        for name in unit.outer_names[node]:
            target = self._targets.get(name, name.name)
            if isinstance(target, Item):
                target = self._chosen.get(target.declaration, target.declaration.name)
            elif target in self._hidden and name not in unit.commented:
                target = f" {tree.BUILT_IN_MARK}{target}"
            if target != name.name:
                respelled.add(target)
                yield unit.renaming(name.start, name.name, target)
        if respelled and isinstance(node, tree.Function):
            yield from self._locals_out_of_the_way(unit, node, respelled)

    def _locals_out_of_the_way(
        self, unit: Namespace, function: tree.Function, hidden: set[str]
    ) -> Iterator[Edit]:
        """After `let view = bindings::view;`, the path must still reach the binding."""
        nodes = list(tree.walk(function))[1:]
        own = [each for each in nodes if isinstance(each, tree.Declaration)]
        beside = {each.name for each in own}
        new = {each: self._unused(each.name, beside) for each in own if each.name in hidden}
        yield from (unit.renaming(each.name_start, each.name, name) for each, name in new.items())
        for each in nodes:
            if isinstance(each, tree.Name) and each.declaration in new:
                yield unit.renaming(each.start, each.name, new[each.declaration])

    def _unused(self, wanted: str, beside: set[str]) -> str:
        spellings = (wanted if n == 1 else f"{wanted}_{n}" for n in count(1))
        return next(name for name in spellings if name not in self._taken and name not in beside)
