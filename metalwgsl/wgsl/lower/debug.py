"""Lowers print and assert comments to WGSL that writes records to a log, a hidden array of atomic words.

A record is the probe's number, the global invocation id, and the values. Failed assertions have a region of
their own, so that printing cannot crowd them out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import NamedTuple

from metalwgsl.errors import GpuError
from metalwgsl.wgsl import types
from metalwgsl.wgsl.lower.code import spelled_operation
from metalwgsl.wgsl.lower.module import Lowering
from metalwgsl.wgsl.lower.names import PREFIX
from metalwgsl.wgsl.lower.statements import Statements
from metalwgsl.wgsl.lower.target import Target
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.reflect.probes import Probe, read_probes
from metalwgsl.wgsl.reflect.program import Program, analyze, survey
from metalwgsl.wgsl.semantics.folding import concrete
from metalwgsl.wgsl.semantics.rules import fixed_elements, parts
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.syntax.names import reachable
from metalwgsl.wgsl.usage import accesses, builtin_called

# The log opens with these counters.
PRINTED, FAILED, FAILURES_KEPT, LOWEST_FAILURE = range(4)
COUNTER_WORDS = 4
RECORD_HEAD_WORDS = 4
PRINT_WORDS = 1 << 19
FAILURE_RECORDS = 1024
MAX_VALUE_WORDS = 256
MAX_OPERANDS = 16

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_EFFECT_PREFIXES = ("subgroup", "quad", "workgroup", "storageBarrier", "texture")
_WORDS_OF_SCALAR = {
    types.BOOL: ("u32({})",),
    types.F16: ("bitcast<u32>(f32({}))",),
    **dict.fromkeys(
        (types.I64, types.U64, types.F64), ("u32(bitcast<u64>({}))", "u32(bitcast<u64>({}) >> 32u)")
    ),
}


class Site(NamedTuple):
    """A probe and the types of what it records: its arguments, and then an assertion's operands."""

    probe: Probe
    types: tuple[types.Type, ...]
    operands: tuple[str, ...]


@dataclass(frozen=True)
class Instrumented:
    program: Program
    log: str  # the name of the hidden binding
    sites: tuple[Site, ...]
    record_words: int

    @property
    def prints_start(self) -> int:
        return COUNTER_WORDS + FAILURE_RECORDS * self.record_words

    @property
    def print_records(self) -> int:
        return PRINT_WORDS // self.record_words


def instrument(program: Program) -> Instrumented | None:
    """None if the entry point runs no print and no assertion."""
    probes = read_probes(program)
    if not probes:
        return None
    # Each comment expands to a block, as a macro would, so that its expressions get their scope and types.
    mark = next(each for number in count() if (each := f"probe{number}_") not in program.source.text)
    edits = (Edit(p.note.start, p.note.end, _expansion(p, f"{mark}{i}")) for i, p in enumerate(probes))
    expanded = survey(program.source.edited(edits), program.entry.name, program.overrides)
    found = dict(_expansions(expanded, mark))
    described = [_site(expanded, probe, *found[number]) for number, probe in enumerate(probes)]
    sites = tuple(site for site, _ in described)

    module = Lowering(expanded, Target("wgsl"))
    unit, words = module.unit, [_site_words(site) for site in sites]
    layout = Instrumented(expanded, unit.fresh("log"), sites, RECORD_HEAD_WORDS + max(map(len, words)))
    invocation = _declare_log(module, layout.log)
    calls = {}
    for number, (site, recorded) in enumerate(described):
        name = unit.fresh("probe")
        unit.declare(_recorder(unit, layout, name, invocation, site, [f"{number}u", *words[number]]))
        calls[found[number][0]] = partial(_call, name, recorded)
    return replace(layout, program=analyze(module.finish(calls), program.entry.name))


def _expansion(probe: Probe, mark: str) -> str:
    block = f"{{ const {mark} = 0; {''.join(f'_ = {argument}; ' for argument in probe.arguments)}}}"
    return block if probe.condition is None else f"if !({probe.condition}) {block}"


def _expansions(
    program: Program, mark: str
) -> Iterator[tuple[int, tuple[tree.Compound, tree.Expression | None]]]:
    """Each probe's block, with the last condition before it: an assertion's own."""
    condition = None
    for node in program.nodes:
        match node:
            case tree.Clause(condition=tree.Unary(operand=operand)):
                condition = operand
            case tree.Compound(statements=(tree.Const(name=name), *_)) if name.startswith(mark):
                yield int(name.removeprefix(mark)), (node, condition)


def _call(recorder: str, recorded: Sequence[tree.Expression], body: Statements) -> str:
    arguments = (body.value(concrete(body.semantics.value(each))) for each in recorded)
    return f"{spelled_operation(recorder, tuple(arguments))};"


def _site(
    program: Program, probe: Probe, block: tree.Compound, condition: tree.Expression | None
) -> tuple[Site, list[tree.Expression]]:
    """The site, and the expressions that it records."""
    arguments = [each.value for each in block.statements if isinstance(each, tree.Assign)]
    recorded = [program.semantics.type_of(argument) for argument in arguments]
    for text, type_ in zip(probe.arguments, recorded, strict=True):
        if not _printable(type_):
            raise program.source.error(block.start, f"`{text}` is {type_}, which cannot be printed.")
    words = (word for type_ in recorded for word in _words("", type_))
    if any(islice(words, MAX_VALUE_WORDS, None)):
        message = f"these values are over the limit of {MAX_VALUE_WORDS} words for one line. Print a part."
        raise program.source.error(block.start, message)
    if probe.condition is None or condition is None:
        return Site(probe, tuple(recorded), ()), arguments
    if (type_ := program.semantics.type_of(condition)) != types.BOOL:
        advice = " Wrap it in all(...)." if isinstance(type_, types.Vector) else ""
        raise program.source.error(block.start, f"an assertion needs a bool, but this is {type_}.{advice}")
    operands = {program.source.text[each.start : each.end]: each for each in _operands(program, condition)}
    kept = dict(islice(operands.items(), MAX_OPERANDS))
    recorded += map(program.semantics.type_of, kept.values())
    return Site(probe, tuple(recorded), tuple(kept)), [*arguments, *kept.values()]


def _operands(program: Program, condition: tree.Expression) -> Iterator[tree.Expression]:
    """What is worth showing when the condition is false: both sides of comparisons, and named values."""
    compared: set[tree.Node] = set()
    hidden: set[tree.Node] = set()
    for node in tree.walk(condition):
        if isinstance(node, tree.Binary) and node.operator in _COMPARISONS:
            compared.update((node.left, node.right))
        elif isinstance(node, (tree.Index, tree.Access)):
            hidden.add(node.base)
        elif isinstance(node, tree.Call):
            hidden.update(tree.walk(node.callee))
        elif isinstance(node, tree.Unary) and node.operator in "&*":
            hidden.add(node.operand)
        is_place = isinstance(node, (tree.Name, tree.Index, tree.Access)) and node not in hidden
        if (is_place or node in compared) and isinstance(node, tree.Expression) and _shows(program, node):
            yield node


def _shows(program: Program, node: tree.Expression) -> bool:
    inside = list(tree.walk(node))
    named = [each.declaration for each in inside if isinstance(each, tree.Name) and each.declaration]
    functions = reachable(program.module, (each for each in named if isinstance(each, tree.Function)))
    try:
        type_ = program.semantics.type_of(node)
    except GpuError:  # an abstract number beyond i32
        return False
    small = isinstance(type_, (types.Scalar, types.Vector, types.Matrix))
    return (
        bool(named) and small and not _has_effects([*inside, *(n for f in functions for n in tree.walk(f))])
    )


def _has_effects(nodes: list[tree.Node]) -> bool:
    """Whether evaluating it a second time could change anything."""
    own = set(nodes)
    stored = accesses(nodes).stored
    if any(not (isinstance(each, tree.Var) and each.space == "function" and each in own) for each in stored):
        return True
    return any((builtin_called(node) or "").startswith(_EFFECT_PREFIXES) for node in nodes)


def _printable(type_: types.Type) -> bool:
    for part in parts(type_):
        if isinstance(part, types.Struct) and part.name.startswith("__atomic"):
            return False
        if isinstance(part, (types.Pointer, types.Handle, types.Atomic)):
            return False
    return True


def _words(value: str, type_: types.Type) -> Iterator[str]:
    """An expression for each word that records `value`."""
    match type_:
        case types.Scalar():
            yield from (word.format(value) for word in _WORDS_OF_SCALAR.get(type_, ("bitcast<u32>({})",)))
        case types.Struct():
            for member in type_.members:
                yield from _words(f"{value}.{member.name}", member.type)
        case _:
            element, length = fixed_elements(type_)
            for index in range(length):
                yield from _words(f"{value}[{index}]", element)


def _site_words(site: Site) -> list[str]:
    return [word for i, type_ in enumerate(site.types) for word in _words(f"{PREFIX}v{i}", type_)]


def _recorder(
    unit: Unit, layout: Instrumented, name: str, invocation: str, site: Site, words: list[str]
) -> str:
    log, (slot, at, first) = layout.log, (PREFIX + word for word in ("slot", "at", "first"))
    parameters = (f"{PREFIX}v{i}: {unit.spell(type_)}" for i, type_ in enumerate(site.types))
    if site.probe.condition is None:
        lines, counter, start, capacity = [], PRINTED, layout.prints_start, layout.print_records
    else:
        rank = f"~{invocation}.w"
        # Only a failure in a lower invocation than any so far is kept, so the lowest one finds room.
        lines = [
            f"let {first} = atomicAdd(&{log}[{FAILED}], 1u) == 0u;",
            f"if atomicMax(&{log}[{LOWEST_FAILURE}], {rank}) >= {rank} && !{first} {{ return; }}",
        ]
        counter, start, capacity = FAILURES_KEPT, COUNTER_WORDS, FAILURE_RECORDS
    record = [words[0], *(f"{invocation}.{axis}" for axis in "xyz"), *words[1:]]
    lines += [
        f"let {slot} = atomicAdd(&{log}[{counter}], 1u);",
        f"if {slot} >= {capacity}u {{ return; }}",
        f"let {at} = {start}u + {slot} * {layout.record_words}u;",
        *(f"atomicStore(&{log}[{at} + {offset}u], {word});" for offset, word in enumerate(record)),
    ]
    return f"fn {name}({', '.join(parameters)}) {{\n" + "".join(f"    {line}\n" for line in lines) + "}"


def _declare_log(module: Lowering, log: str) -> str:
    """Gives the name of a variable with the invocation's id and its linear index."""
    unit, inputs, bindings = module.unit, module.inputs, module.unit.program.info.bindings.values()
    taken = {binding.binding for binding in bindings if binding.group == 0}
    free = next(number for number in count() if number not in taken)
    invocation = unit.fresh("invocation")
    unit.declare(f"@group(0) @binding({free}) var<storage, read_write> {log}: array<atomic<u32>>;")
    unit.declare(f"var<private> {invocation}: vec4u;")
    position, linear = inputs.value("global_invocation_id"), inputs.value("global_invocation_index")
    unit.prologue.append(f"{invocation} = vec4u({position}, {linear});")
    # A binding stays in use though all its uses, or the probes, are in code that lowering finds dead.
    used = (f"_ = {'&' * (each.space != 'handle')}{each.name};" for each in bindings if each.used)
    unit.prologue += [*used, f"_ = &{log};"]
    return invocation
