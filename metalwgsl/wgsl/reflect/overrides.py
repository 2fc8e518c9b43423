"""Checks the caller's values for overrides, and reports each override."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from metalwgsl.errors import CompileError
from metalwgsl.wgsl import types
from metalwgsl.wgsl.info import Override, OverrideValue
from metalwgsl.wgsl.layout import dtype_of
from metalwgsl.wgsl.semantics import Semantics
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree

MAX_OVERRIDE_ID = 65535


def checked_overrides(defaults: Semantics, given: Mapping[Any, object] | None) -> dict[str, OverrideValue]:
    """The caller's values, given by name or by `@id`, as plain numbers by name."""
    source = defaults.source
    if given is not None and not isinstance(given, Mapping):
        raise CompileError(f"`overrides` must map names to values, but this is {type(given).__name__}.")
    declared = {declaration.name: declaration for declaration in _declarations(defaults)}
    by_id = {str(number): declaration for declaration, number in _ids(defaults).items()}
    values: dict[str, OverrideValue] = {}
    for key, value in (given or {}).items():
        declaration = declared.get(str(key)) or by_id.get(str(key))
        if declaration is None:
            raise _unknown(defaults, str(key), declared)
        if declaration.name in values:
            message = f"override `{declaration.name}` is given twice, by its name and by its @id."
            raise source.error(declaration.name_start, message)
        type_ = defaults.declared_type(declaration)
        try:
            values[declaration.name] = _converted(value, type_)
        except ValueError as wanted:
            shown = reprlib.repr(value)
            message = f"override `{declaration.name}` is {type_}, so it takes {wanted}, not {shown}."
            raise source.error(declaration.name_start, message) from None
    return values


def reflect_overrides(
    defaults: Semantics, semantics: Semantics, used: Collection[tree.Global]
) -> dict[str, Override]:
    ids = _ids(defaults)
    return {
        declaration.name: Override(
            declaration.name,
            ids.get(declaration),
            str(semantics.declared_type(declaration)),
            default=_value_if_any(defaults, declaration),
            value=_value_if_any(semantics, declaration),
            used=declaration in used,
        )
        for declaration in _declarations(defaults)
    }


def _declarations(semantics: Semantics) -> list[tree.Override]:
    return [each for each in semantics.module.declarations if isinstance(each, tree.Override)]


def _ids(semantics: Semantics) -> dict[tree.Override, int]:
    owners: dict[int, tree.Override] = {}
    for declaration in _declarations(semantics):
        number = attribute_number(semantics, declaration, "id")
        if number is None:
            continue
        if number > MAX_OVERRIDE_ID:
            raise semantics.source.error(declaration.start, f"@id must be at most {MAX_OVERRIDE_ID}.")
        if owners.setdefault(number, declaration) is not declaration:
            message = f"`{declaration.name}` and `{owners[number].name}` both have @id({number})."
            raise semantics.source.error(declaration.start, message)
    return {declaration: number for number, declaration in owners.items()}


def attribute_number(semantics: Semantics, declaration: tree.Declaration, name: str) -> int | None:
    attribute = declaration.attribute(name)
    if attribute is None:
        return None
    if len(attribute.arguments) != 1:
        raise semantics.source.error(attribute.start, f"@{name} takes one number.")
    return semantics.integer(attribute.arguments[0], f"@{name}")


def _value_if_any(semantics: Semantics, declaration: tree.Override) -> OverrideValue | None:
    try:
        value: OverrideValue = semantics.declared_value(declaration)
    except CompileError:
        # It needs another override's value, or the other defaults do not suit it.
        return None
    return value


def _unknown(semantics: Semantics, name: str, declared: Collection[str]) -> CompileError:
    source, other = semantics.source, semantics.module.by_name.get(name)
    if isinstance(other, tree.Const):
        return source.error(other.name_start, f"`{name}` is a const. To set it, declare it with `override`.")
    listed = ", ".join(f"`{each}`" for each in declared) or "none"
    message = f"there is no override `{name}`. The source has {listed}.{did_you_mean(name, declared)}"
    return CompileError(f"{source.name}: {message}", source.name)


def _converted(value: object, type_: types.Type) -> OverrideValue:
    """Raises a ValueError that says what the type takes."""
    if isinstance(value, (np.generic, np.ndarray)) and value.ndim == 0:
        value = value.item()
    if type_ == types.BOOL:
        if not isinstance(value, int) or value not in (0, 1):
            raise ValueError("True or False")
        return bool(value)
    dtype = dtype_of(type_)
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        if not isinstance(value, (int, float)) or not abs(value) <= largest:
            raise ValueError(f"a number from {-largest:.6g} to {largest:.6g}")
        return float(dtype.type(value))
    limits = np.iinfo(dtype)
    if not isinstance(value, (int, float)) or not limits.min <= value <= limits.max or value != int(value):
        raise ValueError(f"a whole number from {limits.min} to {limits.max}")
    return int(value)
