"""One compute entry point of a source, with its overrides set and all that is known about it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from metalwgsl.errors import UnsupportedError
from metalwgsl.wgsl import usage
from metalwgsl.wgsl.info import KernelInfo, OverrideValue
from metalwgsl.wgsl.layout import round_up
from metalwgsl.wgsl.reflect import loops
from metalwgsl.wgsl.reflect.entry_point import builtin_inputs, choose_entry, compute_functions
from metalwgsl.wgsl.reflect.footprint import check_footprint
from metalwgsl.wgsl.reflect.overrides import checked_overrides, reflect_overrides
from metalwgsl.wgsl.reflect.resources import WorkgroupVariable, reflect_bindings, workgroup_variables
from metalwgsl.wgsl.semantics import MissingOverride, Semantics
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.attributes import STAGES
from metalwgsl.wgsl.syntax.names import reachable
from metalwgsl.wgsl.syntax.parser import parse
from metalwgsl.wgsl.types import Handle

# WebGPU rounds each workgroup variable up to this when it counts against the limit.
WORKGROUP_GRANULE = 16

_EXTENSIONS = (
    *("f16", "subgroups", "subgroup_size_control"),
    *("clip_distances", "dual_source_blending", "primitive_index"),
)
_VENDOR_PREFIXES = ("wgpu_", "chromium_", "subgroups_")


@dataclass(eq=False)
class Program:
    source: Source
    module: tree.Module = field(repr=False)
    entry: tree.Function = field(repr=False)
    info: KernelInfo
    semantics: Semantics = field(repr=False)
    overrides: Mapping[str, OverrideValue]  # the caller's values, checked, by name
    declarations: list[tree.Global] = field(repr=False)  # the entry point and all it uses, used ones first
    nodes: list[tree.Node] = field(repr=False)  # every node of `declarations`, as `tree.walk` gives them
    workgroup_variables: tuple[WorkgroupVariable, ...]
    builtins: frozenset[str]  # the built-in values that the entry point takes
    _checked: bool = field(default=False, init=False, repr=False)

    @property
    def functions(self) -> list[tree.Function]:
        """The entry point, after the functions that it calls."""
        return [each for each in self.declarations if isinstance(each, tree.Function)]

    @cached_property
    def loop_passes(self) -> int | None:
        """At most how many loop passes one invocation makes in all. None if the text does not say."""
        return loops.loop_passes(self.semantics, self.functions)

    def check(self) -> None:
        """Type-check the functions that run. `analyze` leaves that to whatever compiles them."""
        if not self._checked:
            for function in self.functions:
                self.semantics.check_function(function)
            check_footprint(self.semantics, self.nodes)
            self._checked = True


def compute_entry_points(source: Source) -> list[str]:
    return [function.name for function in compute_functions(parse(source))]


def analyze(
    source: Source,
    entry_point: str | None = None,
    overrides: Mapping[Any, object] | None = None,
    trusted: bool = False,
) -> Program:
    """A program that is ready to compile: every override that it uses has a value.

    In a `trusted` source, functions that nothing calls are not checked.
    """
    program = survey(source, entry_point, overrides)
    if fixed := program.entry.attribute("subgroup_size"):
        raise source.unsupported(
            fixed.start,
            "wgpu cannot choose the size of a subgroup. Remove `@subgroup_size`, and read "
            "the size from `@builtin(subgroup_size)`.",
        )
    for declaration in program.declarations:
        if isinstance(declaration, tree.Override):
            program.semantics.declared_value(declaration)
        elif isinstance(declaration, tree.Var):
            type_ = program.semantics.declared_type(declaration)
            if type(type_) is Handle:
                raise program.semantics.unsupported(declaration, f"`{declaration.name}` is {type_}, which")
    if not trusted:
        _check_uncalled_functions(program)
    return program


def survey(source: Source, entry_point: str | None, overrides: Mapping[Any, object] | None) -> Program:
    """As `analyze`, but only the overrides that decide a size need values."""
    module = parse(source)
    entry = choose_entry(source, module, entry_point)
    defaults = Semantics(source, module)
    values = checked_overrides(defaults, overrides)
    semantics = Semantics(source, module, values) if values else defaults
    semantics.check_module()
    declarations = reachable(module, [entry])
    used = set(declarations)
    nodes = [node for declaration in declarations for node in tree.walk(declaration)]
    builtins = builtin_inputs(semantics, entry)
    shared = workgroup_variables(semantics, used)
    info = KernelInfo(
        entry.name,
        semantics.workgroup_size(entry),
        sum(round_up(variable.size, WORKGROUP_GRANULE) for variable in shared),
        reflect_bindings(semantics, used, usage.accesses(nodes)),
        reflect_overrides(defaults, semantics, used),
        _features(semantics, declarations, nodes),
    )
    return Program(source, module, entry, info, semantics, values, declarations, nodes, shared, builtins)


def _features(
    semantics: Semantics, declarations: list[tree.Global], nodes: list[tree.Node]
) -> frozenset[str]:
    source, enabled = semantics.source, set()
    for directive in semantics.module.directives:
        for name in directive.names if directive.keyword == "enable" else ():
            if name not in _EXTENSIONS and not name.startswith(_VENDOR_PREFIXES):
                message = f"`{name}` is not an extension. Compute shaders can enable `f16` and `subgroups`."
                raise source.error(directive.start, message)
            enabled.add(name)
    first_uses = usage.written_features(nodes)
    if "f16" in first_uses and "f16" not in enabled:
        raise source.error(first_uses["f16"], "f16 needs `enable f16;` at the top of the file.")
    variables = (each for each in declarations if isinstance(each, tree.Var))
    return frozenset(first_uses).union(
        *(usage.atomic_features(semantics.declared_type(v)) for v in variables)
    )


def _check_uncalled_functions(program: Program) -> None:
    """A function that no entry point calls never reaches a compiler, but a fault in it is still a fault."""
    functions = [each for each in program.module.ordered if isinstance(each, tree.Function)]
    entries = [each for each in functions if any(map(each.attribute, STAGES))]
    called = set(reachable(program.module, entries))
    for function in functions:
        if function not in called:
            with suppress(UnsupportedError, MissingOverride):
                program.semantics.check_function(function)
