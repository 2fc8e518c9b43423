"""Two contracts for import-linter, which `pyproject.toml` applies."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import find_spec
from pathlib import Path

from importlinter import Contract, ContractCheck, fields, output

# These are public, though they have an underscore.
STANDARD = {"_asdict", "_exit", "_field_defaults", "_fields", "_getframe", "_is_owned", "_make", "_replace"}


class Listing(Contract):
    def render_broken_contract(self, check):
        for line in check.metadata["lines"]:
            output.print_error(line, bold=False)

    @staticmethod
    def verdict(lines):
        return ContractCheck(kept=not lines, metadata={"lines": lines})


class NoCycles(Listing):
    def check(self, graph, verbose):
        imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return self.verdict([" imports ".join(reversed(error.args[1]))])
        return self.verdict([])


class PrivateNames(Listing):
    """A package, meaning a layer, uses only the underscore names that it defines itself."""

    foreign_allowed = fields.SetField(fields.StringField())

    def check(self, graph, verbose):
        (root,) = self.session_options["root_packages"]
        folder = Path(find_spec(root).origin).parent
        allowed = {folder.parent / f"{module.replace('.', '/')}.py" for module in self.foreign_allowed}
        return self.verdict(private_uses(folder, allowed))


def private_uses(folder, allowed=()):
    defined, used = defaultdict(set), []
    for file in sorted(folder.rglob("*.py")):
        parts = file.relative_to(folder).parts
        package = parts[0] if len(parts) > 1 else ""
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            defined[package].update(_defined_by(node))
            if file not in allowed:
                used += [(package, file, node.lineno, name) for name in _used_by(node, folder.name, package)]
    return [
        f"{file.relative_to(folder.parent)}:{line}: `{name}` is private to another package"
        for package, file, line, name in used
        if name.startswith("_") and not name.endswith("__") and name not in defined[package] | STANDARD
    ]


def _defined_by(node):
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and _is_own(node):
        yield node.attr


def _used_by(node, root, package):
    if isinstance(node, ast.Attribute):
        yield node.attr
    elif isinstance(node, ast.ImportFrom) and not f"{node.module}.".startswith(f"{root}.{package}."):
        yield from (alias.name for alias in node.names)


def _is_own(attribute):
    return isinstance(attribute.value, ast.Name) and attribute.value.id in ("self", "cls")
