"""Turning a file's bytes into text."""

from __future__ import annotations

import json


def decode(data: bytes, errors: str = "strict") -> str:
    """Text in UTF-8, UTF-16 or UTF-32. The standard library's rule for JSON suits all that opens in ASCII."""
    return plain_lines(data.decode(json.detect_encoding(data), errors))


def plain_lines(text: str) -> str:
    """The text with one kind of line end, and no byte order mark."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
