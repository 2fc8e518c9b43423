"""The specification's alias analysis: no function may reach memory by two names if it writes by one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from metalwgsl.wgsl.semantics import Lapse
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import Accesses, Pointers, accesses, pointer_type

_WAY_OUT = "Copy the value into a second variable, and pass that."


def alias_lapses(functions: Sequence[tree.Function]) -> Iterator[Lapse]:
    """`functions` come after those that they call."""
    if not any(pointer_type(parameter.type) for each in functions for parameter in each.parameters):
        return
    known: dict[tree.Function, Accesses] = {}
    for function in functions:
        nodes = list(tree.walk(function.body))
        pointers = Pointers(nodes)
        own = accesses(nodes, passing_counts=False)
        for call in nodes:
            if isinstance(call, tree.Call) and isinstance(callee := call.callee.declaration, tree.Function):
                pairs = zip(callee.parameters, call.arguments, strict=True)
                roots = {p: root for p, a in pairs if pointers.is_pointer(a) and (root := pointers.root(a))}
                yield from _clashes(call, roots, known[callee])
                for mine, theirs in zip(own, known[callee], strict=True):
                    mine.update(
                        roots.get(each, each) if isinstance(each, tree.Parameter) else each for each in theirs
                    )
        # Its own variables are no concern of its callers.
        inside = {node for node in nodes if isinstance(node, tree.Declaration)}
        known[function] = Accesses(own.loaded - inside, own.stored - inside)


def _clashes(
    call: tree.Call, roots: dict[tree.Parameter, tree.Declaration], callee: Accesses
) -> Iterator[Lapse]:
    name = call.callee.name
    earlier: dict[tree.Declaration, list[tree.Parameter]] = {}
    for parameter, root in roots.items():
        writes = parameter in callee.stored
        for other in earlier.setdefault(root, []):
            if writes or other in callee.stored:
                problem = f"`{other.name}` and `{parameter.name}` of `{name}` both point into `{root.name}`"
                yield Lapse(call.start, f"{problem}, and one of them is written. {_WAY_OUT}")
        earlier[root].append(parameter)
        if (writes and root in callee.loaded) or (
            root in callee.stored and (writes or parameter in callee.loaded)
        ):
            problem = f"`{name}` reaches `{root.name}` both by its name and through `{parameter.name}`"
            yield Lapse(call.start, f"{problem}, and writes it. {_WAY_OUT}")
