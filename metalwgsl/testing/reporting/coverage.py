"""What a pass means: what was checked, and what was not tried."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from metalwgsl.backends.interpreter.backend import SUBGROUP_SIZES
from metalwgsl.testing.checking.checks import Checks
from metalwgsl.testing.checking.search import Search
from metalwgsl.testing.inputs.rules import InputSpace
from metalwgsl.testing.reporting.report import Spelling


@dataclass(frozen=True)
class Coverage:
    examples: int
    checked: list[str]
    untried: list[str]
    remarks: list[str]

    def __str__(self) -> str:
        untried = "".join(f"\n  {each}" for each in self.untried)
        lines = [f"Checked: {', '.join(self.checked)}.", *([f"Not tried:{untried}"] if untried else [])]
        return "\n".join(lines + self.remarks)


def coverage_of(search: Search, space: InputSpace, checks: Checks, spelling: Spelling) -> Coverage:
    settings, tried = checks.settings, checks.interpreters.tried if checks.settings.sanitize else set()
    sizes = sorted({machine.subgroup_size for machine in tried}) if checks.subject.has_subgroups else []
    ignoring = f" (ignoring {', '.join(map(str, settings.ignored))})" if settings.ignored else ""
    has_orders = any(machine.order for machine in tried) and (settings.reference or settings.repeatable)
    checked = {
        "the reference": settings.reference is not None,
        f"the sanitizer{ignoring}": settings.sanitize,
        f"subgroups of {'/'.join(map(str, sizes))}": sizes,
        "other orders of execution": has_orders,
        "a second run": settings.repeatable,
        "agreement of the backends": len(checks.backends) > 1,
        "unwritten outputs": True,
    }
    untried = [*_untried_lengths(search), *_untried_numbers(space, spelling)]
    if checks.subject.has_subgroups and (others := [size for size in SUBGROUP_SIZES if size not in sizes]):
        untried.append(f"subgroups of {'/'.join(map(str, others))} on the interpreter")
    if checks.machines.orders and (checks.interpreters.waits or not has_orders):
        reason = ", since its invocations wait for each other" * checks.interpreters.waits
        untried.append(f"{'some ' * bool(has_orders)}other orders of execution{reason}")
    remarks = [
        f"`{name}` changes with the subgroup size." for name in sorted(f.name for f in checks.vary_by_size)
    ]
    if settings.reference is None:
        remarks.append(f"The values were not checked. For that, add {spelling.reference}.")
    return Coverage(search.passed, [name for name, done in checked.items() if done], untried, remarks)


def _untried_lengths(search: Search) -> Iterator[str]:
    for name, longest in search.longest.items():
        reason = search.long_inputs.stopped.get(name)
        yield f"{name} above {longest:,}" + (f", since {reason}" if reason else "")


def _untried_numbers(space: InputSpace, spelling: Spelling) -> Iterator[str]:
    leaves = (leaf for part in space.parts.values() for leaf in part.leaves if leaf.binding.used)
    if any(
        leaf.dtype.kind == "f" and not leaf.is_output_only and not leaf.binding.dimension for leaf in leaves
    ):
        if not space.distribution.extreme_floats:
            yield f"very large and very small floats ({spelling.extreme_floats})"
        if not space.distribution.special_floats:
            yield f"NaN, infinities and subnormals ({spelling.special_floats})"
