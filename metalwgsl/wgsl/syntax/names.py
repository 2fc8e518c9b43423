"""Name resolution: what each name refers to, and which declarations depend on which."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.limits import MAX_DEPENDENCY_DEPTH, MAX_TREE_DEPTH
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.attributes import STAGES, check_attributes

D = TypeVar("D", bound=tree.Declaration)

# Their arguments are fixed words, whatever the program declares.
_WORD_ATTRIBUTES = frozenset(("builtin", "interpolate", "diagnostic", "early_depth_test"))


def resolve(source: Source, module: tree.Module) -> dict[tree.Node, list[tree.Name]]:
    """Fill in `Name.declaration` and the module's tables. The parser does this once for each tree.

    It gives the names in each declaration and assertion that are not local to it.
    """
    outer_names: dict[tree.Node, list[tree.Name]] = {}
    for declaration in module.declarations:
        _declare(source, module.by_name, declaration)
    for item in (*module.declarations, *module.assertions):
        resolver = _Resolver(source, module)
        resolver.visit(item, 0)
        module.uses[item] = tuple(resolver.used)
        outer_names[item] = resolver.outer_names
    module.ordered = _dependency_order(source, module)
    return outer_names


def reachable(module: tree.Module, roots: Iterable[tree.Node]) -> list[tree.Global]:
    """The declarations among `roots`, and all that they use directly or not, in dependency order."""
    seen = set(roots)
    stack = list(seen)
    while stack:
        fresh = [used for used in module.uses[stack.pop()] if used not in seen]
        seen.update(fresh)
        stack += fresh
    return [declaration for declaration in module.ordered if declaration in seen]


def _declare(source: Source, scope: dict[str, D], declaration: D) -> None:
    first = scope.setdefault(declaration.name, declaration)
    if first is not declaration:
        file, line, _, _ = source.locate(first.name_start)
        message = f"`{declaration.name}` is already declared, at {file}:{line}. Rename one of the two."
        raise source.error(declaration.name_start, message)


class _Resolver:
    """Resolves the names inside one module-scope declaration."""

    def __init__(self, source: Source, module: tree.Module) -> None:
        self.used: dict[tree.Global, None] = {}
        self.outer_names: list[tree.Name] = []
        self._source = source
        self._module = module
        self._scopes: list[dict[str, tree.Declaration]] = []
        self._enclosing: list[str] = []  # each "loop", "switch" and "continuing" around this place

    def visit(self, node: tree.Node, depth: int) -> None:
        depth += 1
        if depth > MAX_TREE_DEPTH:
            message = f"this expression is over the nesting limit of {MAX_TREE_DEPTH}. Split it with `let`."
            raise self._source.error(node.start, message)
        match node:
            case tree.Name():
                self._name(node, depth)
            case tree.Literal():
                pass
            case tree.Binary():
                self.visit(node.left, depth)
                self.visit(node.right, depth)
            case tree.Access():
                self.visit(node.base, depth)
            case tree.Declaration():
                self._declaration(node, depth)
            case tree.Compound():
                self._scoped(node.statements, depth)
            case tree.For() | tree.While() | tree.Switch():
                self._enclosing.append("switch" if isinstance(node, tree.Switch) else "loop")
                self._scoped(tree.children(node), depth)
                self._enclosing.pop()
            case tree.Loop():
                self._loop(node, depth)
            case tree.Attribute() if node.name in _WORD_ATTRIBUTES:
                pass
            case _:
                if isinstance(node, (tree.Break, tree.Continue, tree.Return)):
                    self._check_jump(node)
                for child in tree.children(node):
                    self.visit(child, depth)

    def _scoped(self, nodes: Iterable[tree.Node], depth: int) -> None:
        self._scopes.append({})
        for node in nodes:
            self.visit(node, depth)
        self._scopes.pop()

    def _name(self, node: tree.Name, depth: int) -> None:
        for scope in reversed(self._scopes):
            if node.name in scope:
                node.declaration = scope[node.name]
                break
        else:
            self.outer_names.append(node)
            if node.name.startswith(tree.BUILT_IN_MARK):
                node.name = node.name.removeprefix(tree.BUILT_IN_MARK)
                self._module.hidden_built_ins.add(node.name)
            elif node.name in self._module.by_name:
                node.declaration = found = self._module.by_name[node.name]
                self.used[found] = None
                if isinstance(found, tree.Function) and any(each.name in STAGES for each in found.attributes):
                    message = (
                        f"`{node.name}` is an entry point, so it cannot be called. Share a plain function."
                    )
                    raise self._source.error(node.start, message)
        # A pointer's address space and access mode are fixed words, as is a storage texture's template.
        if not node.name.startswith("texture_storage_"):
            for argument in node.template[1:2] if node.name == "ptr" else node.template:
                self.visit(argument, depth)

    def _declaration(self, node: tree.Declaration, depth: int) -> None:
        check_attributes(self._source, node)
        for child in tree.children(node):
            if not isinstance(child, tree.Compound):
                self.visit(child, depth)
        if isinstance(node, tree.Function):
            self._scopes.append({})
            for parameter in node.parameters:
                _declare(self._source, self._scopes[0], parameter)
            for statement in node.body.statements:
                self.visit(statement, depth + 1)
        elif isinstance(node, tree.Struct):
            members: dict[str, tree.StructMember] = {}
            for member in node.members:
                _declare(self._source, members, member)
        elif self._scopes:
            _declare(self._source, self._scopes[-1], node)

    def _loop(self, node: tree.Loop, depth: int) -> None:
        self._scopes.append({})
        self._enclosing.append("loop")
        for statement in node.body.statements:
            self.visit(statement, depth + 1)
        if node.continuing is not None:
            self._enclosing[-1] = "continuing"
            ending = () if node.break_if is None else (node.break_if,)
            self._scoped((*node.continuing.statements, *ending), depth + 1)
        self._enclosing.pop()
        self._scopes.pop()

    def _check_jump(self, node: tree.Break | tree.Continue | tree.Return) -> None:
        word = type(node).__name__.lower()
        passed_over = {"break": (), "continue": ("switch",), "return": ("switch", "loop")}[word]
        target = next((kind for kind in reversed(self._enclosing) if kind not in passed_over), None)
        if target == "continuing":
            message = f"`{word}` may not leave a `continuing` block. End the block with `break if`."
            raise self._source.error(node.start, message)
        if target is None and word != "return":
            raise self._source.error(node.start, f"this `{word}` is not inside a loop.")


def _dependency_order(source: Source, module: tree.Module) -> tuple[tree.Global, ...]:
    heights: dict[tree.Global, int] = {}
    for root in module.declarations:
        path = {} if root in heights else {root: iter(module.uses[root])}
        while path:
            current = next(reversed(path))
            following = next((used for used in path[current] if used not in heights), None)
            if following is None:
                path.popitem()
                heights[current] = 1 + max((heights[used] for used in module.uses[current]), default=0)
                if heights[current] > MAX_DEPENDENCY_DEPTH:
                    raise source.error(
                        current.name_start,
                        f"`{current.name}` ends a chain of declarations that each use the one before, "
                        f"which is over the nesting limit of {MAX_DEPENDENCY_DEPTH}.",
                    )
            elif following in path:
                cycle = list(path)
                raise _cycle_error(source, cycle[cycle.index(following) :])
            else:
                path[following] = iter(module.uses[following])
    return tuple(heights)


def _cycle_error(source: Source, cycle: list[tree.Global]) -> CompileError:
    first = cycle[0]
    use = next(n for n in tree.walk(cycle[-1]) if isinstance(n, tree.Name) and n.declaration is first)
    chain = " -> ".join(declaration.name for declaration in (*cycle, first))
    if all(isinstance(declaration, tree.Function) for declaration in cycle):
        problem = f"`{first.name}` calls itself ({chain}), and WGSL has no recursion. Use a loop."
    else:
        problem = f"`{first.name}` is defined in terms of itself, in the cycle {chain}."
    return source.error(use.start, problem)
