"""Advice for a name that may be misspelt."""

from __future__ import annotations

from collections.abc import Iterable


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing if no name is close."""
    from difflib import get_close_matches  # Only a mistake pays for the import.

    return "".join(f" Did you mean `{match}`?" for match in get_close_matches(name, list(known), n=1))
