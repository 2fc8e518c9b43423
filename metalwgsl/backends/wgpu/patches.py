"""Every change that metalwgsl makes to another library. Each has a test that fails if its reason goes."""

from __future__ import annotations

import ctypes
import logging
import re
import threading
from typing import Any, Self


def shorten_type_parsing(ffi: Any) -> None:
    """cffi parses all of wgpu's typedefs again for each new type string, which takes a second in all."""
    parser: Any = getattr(ffi, "_parser", None)
    parse = getattr(parser, "_parse", None)
    if parse is None or not isinstance(getattr(parser, "_declarations", None), dict):
        return  # Another cffi is slower, but right.

    def parse_with_named_typedefs(text: str) -> Any:
        named = {f"typedef {word}" for word in re.findall(r"\w+", text)}
        # A copy of the parser does the work, so that an interrupt cannot leave the real one stripped.
        brief = object.__new__(type(parser))
        vars(brief).update(vars(parser))
        brief._declarations = {
            name: parser._declarations[name] for name in named & parser._declarations.keys()
        }
        return type(parser)._parse(brief, text)

    parser._parse = parse_with_named_typedefs


class LossWatch(logging.Filter, threading.local):
    """Where the C library reports a loss by callback, wgpu-py only logs it, inside the call that met it."""

    seen = False  # on this thread

    @classmethod
    def installed(cls) -> Self:
        watch = cls()
        logging.getLogger("wgpu").addFilter(watch)
        return watch

    def filter(self, record: logging.LogRecord) -> bool:
        if record.msg == "DEVICE LOST!":
            self.seen = True
        return not self.seen


def hush_mapping_warning() -> None:
    """wgpu warns that mappable buffers are slow on a discrete GPU. There we map only two small ones."""
    logging.getLogger("wgpu").addFilter(
        lambda record: "MAPPABLE_PRIMARY_BUFFERS enabled" not in str(record.msg)
    )


def keep_for_ever(device: object) -> None:
    """wgpu-py frees a device in `__del__`, which at exit can come before a user's finalizer that needs it.

    Freeing a device also waits for its work, which would hang the exit after an endless kernel or a fork.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(device))
