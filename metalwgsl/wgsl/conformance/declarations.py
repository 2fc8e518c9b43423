"""Rules for directives, and for where attributes may stand and what they take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from metalwgsl.wgsl.reflect.entry_point import BUILTIN_INPUTS, builtin_of
from metalwgsl.wgsl.semantics import Lapse, Semantics
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.attributes import STAGE_DATA, STAGES
from metalwgsl.wgsl.types import BOOL, F32, U32, Type, Vector

_LANGUAGE_EXTENSIONS = """
    readonly_and_readwrite_storage_textures packed_4x8_integer_dot_product pointer_composite_access
    unrestricted_pointer_parameters uniform_buffer_standard_layout subgroup_id subgroup_uniformity
    texture_and_sampler_let texture_formats_tier1 linear_indexing immediate_address_space swizzle_assignment
    fragment_depth buffer_view
""".split()  # noqa: SIM905
# None stands for a type that is not checked.
_BUILTINS: dict[str, Type | None] = {
    **BUILTIN_INPUTS,
    **dict.fromkeys(
        ("vertex_index", "instance_index", "sample_index", "sample_mask", "primitive_index"), U32
    ),
    "position": Vector(4, F32),
    "front_facing": BOOL,
    "frag_depth": F32,
    "clip_distances": None,
}
_ARGUMENT_COUNTS = {
    **dict.fromkeys((*STAGES, "must_use", "invariant"), (0,)),
    **dict.fromkeys(("location", "blend_src"), (1,)),
    "builtin": (1, 2),
    "interpolate": (1, 2),
}
_SAMPLINGS = {
    **dict.fromkeys(("perspective", "linear"), ("center", "centroid", "sample")),
    "flat": ("first", "either"),
}
_WGPU_ONLY = ("coherent", "volatile", "early_depth_test", "payload", "per_primitive", "task", "mesh")


def directive_lapses(semantics: Semantics) -> Iterator[Lapse]:
    source, module = semantics.source, semantics.module
    first = min((each.start for each in (*module.declarations, *module.assertions)), default=len(source.text))
    for directive in module.directives:
        # An included file may open with directives of its own.
        if directive.start > first and len(source.files) < 2:
            yield Lapse(directive.start, f"`{directive.keyword}` must come before every declaration.")
        for name in directive.names if directive.keyword == "requires" else ():
            if name not in _LANGUAGE_EXTENSIONS:
                hint = did_you_mean(name, _LANGUAGE_EXTENSIONS)
                yield Lapse(directive.start, f"`{name}` is not a language extension.{hint}")


def attribute_lapses(semantics: Semantics, declarations: Iterable[tree.Global]) -> Iterator[Lapse]:
    for declaration in declarations:
        holders: tuple[tree.StructMember | tree.Parameter, ...] = ()
        if isinstance(declaration, tree.Function):
            yield from _function(declaration)
            holders = declaration.parameters
        elif isinstance(declaration, tree.Struct):
            holders = declaration.members
        elif isinstance(declaration, tree.Var) and declaration.space in ("private", "workgroup"):
            for each in declaration.attributes:
                yield Lapse(
                    each.start, f"`@{each.name}` has no meaning on a var<{declaration.space}>. Remove it."
                )
        for holder in (declaration, *holders):
            yield from _forms(semantics, holder.attributes)
        for holder in holders:
            yield from _stage_data(semantics, holder) if holder.attributes else ()


def _forms(semantics: Semantics, attributes: Iterable[tree.Attribute]) -> Iterator[Lapse]:
    for each in attributes:
        counts = _ARGUMENT_COUNTS.get(each.name)
        if each.name in _WGPU_ONLY:
            yield Lapse(each.start, f"`@{each.name}` is an extension of wgpu's.")
        elif counts == (0,) and semantics.source.text[each.end - 1] == ")":
            yield Lapse(each.start, f"write `@{each.name}` with no parentheses.")
        elif counts and len(each.arguments) not in counts:
            yield Lapse(each.start, f"`@{each.name}` takes {' or '.join(map(str, counts))} arguments.")


def _function(function: tree.Function) -> Iterator[Lapse]:
    name = function.name
    stages = [each for each in function.attributes if each.name in STAGES]
    if len(stages) > 1:
        yield Lapse(stages[1].start, f"`{name}` is marked for two stages. Keep one.")
    if (size := function.attribute("workgroup_size")) and not function.attribute("compute"):
        yield Lapse(size.start, f"`{name}` has a `@workgroup_size` but no `@compute`.")
    if (must_use := function.attribute("must_use")) and function.result is None:
        yield Lapse(must_use.start, f"`{name}` is `@must_use`, but returns nothing.")
    marks = [*(mark for each in function.parameters for mark in each.attributes), *function.result_attributes]
    for mark in marks:
        if not stages or mark.name not in STAGE_DATA:
            yield Lapse(mark.start, f"`@{mark.name}` has no meaning here. Remove it.")


def _stage_data(semantics: Semantics, holder: tree.StructMember | tree.Parameter) -> Iterator[Lapse]:
    builtin, location = holder.attribute("builtin"), holder.attribute("location")
    name = builtin_of(holder)
    if builtin and location:
        yield Lapse(location.start, f"`{holder.name}` has both `@builtin` and `@location`. Keep one.")
    if builtin and len(builtin.arguments) == 1:
        if name not in _BUILTINS:
            yield Lapse(builtin.start, f"this is not a built-in value.{did_you_mean(name or '', _BUILTINS)}")
        elif _BUILTINS[name] not in (None, semantics.written_type(holder.type)):
            yield Lapse(holder.type.start, f"`@builtin({name})` has type {_BUILTINS[name]}.")
    if (invariant := holder.attribute("invariant")) and name != "position":
        yield Lapse(invariant.start, "`@invariant` belongs on `@builtin(position)` alone.")
    if interpolate := holder.attribute("interpolate"):
        kind, *sampling = [getattr(each, "name", "") for each in interpolate.arguments] or [""]
        if location is None:
            yield Lapse(interpolate.start, "`@interpolate` needs a `@location` beside it.")
        elif kind not in _SAMPLINGS or not set(sampling) <= set(_SAMPLINGS[kind]):
            yield Lapse(interpolate.start, "these are not a type of interpolation and one of its samplings.")
