"""Finding the binding or the field that a flag or a file names."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from metalwgsl.cli.failures import InputError
from metalwgsl.host.fields import Field
from metalwgsl.wgsl.info import Binding, KernelInfo
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.types import SamplerType


def find_binding(info: KernelInfo, name: str) -> Binding:
    binding = info.bindings.get(name)
    if binding is None:
        advice = (
            f"{did_you_mean(name, info.bindings)} Its bindings are: {', '.join(info.bindings) or 'none'}."
        )
        if name in info.overrides:
            advice = f" That is an override: use --set {name}=VALUE."
        raise InputError(f"The kernel `{info.entry_point}` has no binding `{name:.60}`.{advice}")
    if isinstance(binding.type, SamplerType):
        raise InputError(f"`{name}` is a sampler. Set it with --sampler {name}=linear,repeat.")
    return binding


def find_field(info: KernelInfo, name: str) -> Field:
    """The field that a dotted name such as `params.dt` means."""
    first, *members = name.strip().split(".")
    binding = find_binding(info, first)
    return functools.reduce(
        find_member, members, Field.of_texels(binding) if binding.dimension else Field.of(binding)
    )


def find_member(outer: Field, name: str) -> Field:
    members = outer.members
    found = spelled_like(name, members)
    if found is None and outer.sole_array and outer.sole_array.members:
        return find_member(outer.sole_array, name)
    if found is None:
        known = f"Its fields are: {', '.join(members)}." if members else f"It is {outer.type}."
        raise InputError(f"`{outer.name}` has no field `{name:.60}`.{did_you_mean(name, members)} {known}")
    return members[found]


def folded(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def spelled_like(name: str, known: Iterable[str]) -> str | None:
    """The one of `known` that is `name`, or that alone differs from it only in case or punctuation."""
    alike = [each for each in known if folded(each) == folded(name)]
    if name in alike:
        return name
    return alike[0] if len(alike) == 1 else None
