"""JSON. It has no NaN or infinity, so those are the strings "NaN", "Infinity" and "-Infinity"."""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np

from metalwgsl.cli.failures import InputError
from metalwgsl.host.conversion import HostArray

MAX_DEPTH = 64

_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*([-\d\[\]{"]|NaN|Infinity|true|false))')
_SPACE = re.compile(r"\s*")


def looks_like_json(text: str) -> bool:
    return _OPENING.match(text) is not None


def parse_json(text: str, origin: str, null_as_nan: bool) -> Any:
    """One value, or a list of them if there is one on each line."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique, parse_float=_finite)
    values: list[Any] = []
    position = len(text) - len(text.lstrip())
    try:
        while position < len(text) or not values:
            value, end = decoder.raw_decode(text, position)
            values.append(value)
            position = _SPACE.match(text, end).end()  # type: ignore[union-attr]
            if position < len(text) and "\n" not in text[end:position]:
                raise json.JSONDecodeError("Extra data", text, position)
        _check_depth(values)
    except json.JSONDecodeError as error:
        excerpt = text[error.pos : error.pos + 20].partition("\n")[0]
        raise InputError(
            f"{origin}, line {error.lineno}, column {error.colno}: this is not valid JSON: "
            f"{error.msg.lower()}, at {f'`{excerpt}`' if excerpt else 'the end'}."
        ) from None
    except RecursionError:
        raise InputError(f"{origin}: the JSON is nested over {MAX_DEPTH} levels deep.") from None
    except ValueError as error:
        raise InputError(f"{origin}: {error}.") from None
    values = _without_nulls(values) if null_as_nan and "null" in text else values
    return values[0] if len(values) == 1 else values


def parse_document(text: str, origin: str, null_as_nan: bool) -> Any:
    """A file's data. What `run --json` prints stands for its outputs."""
    if not text.strip():
        raise InputError(f"{origin} is empty. For an empty array, write [] in it.")
    document = parse_json(text, origin, null_as_nan)
    is_report = isinstance(document, dict) and {"backend", "adapter", "outputs"} <= document.keys()
    return document["outputs"] if is_report else document


def jsonable(value: HostArray) -> Any:
    """Nested lists, with a dict for each struct."""
    if value.dtype.names:
        return _records({name: jsonable(value[name]) for name in value.dtype.names}, value.ndim)
    if value.dtype.kind != "f":
        return value.tolist()
    # Every digit is kept, so that a reader with doubles gets the very value that the device had.
    cells = value.astype(object)
    for spelling, found in (("NaN", np.isnan), ("Infinity", np.isposinf), ("-Infinity", np.isneginf)):
        cells[found(value)] = spelling
    return cells.tolist()


def _records(columns: dict[str, Any], depth: int) -> Any:
    if depth == 0:
        return columns
    rows = zip(*columns.values(), strict=True)
    return [_records(dict(zip(columns, row, strict=True)), depth - 1) for row in rows]


def _without_nulls(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items()}
    return np.nan if value is None else value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for name, value in pairs:
        if name in result:
            raise ValueError(f"the key `{name:.40}` appears twice in one object")
        result[name] = value
    return result


def _finite(text: str) -> float:
    value = float(text)
    if value in (np.inf, -np.inf):
        raise ValueError(f"{text:.40} is out of range for every float")
    return value


def _check_depth(level: list[Any]) -> None:
    for _ in range(MAX_DEPTH):
        containers = (each for each in level if isinstance(each, list | dict))
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return
    raise RecursionError
