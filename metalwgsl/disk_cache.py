"""A disposable cache on disk, and the atomic file write that it is built on."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

_DIGEST_LENGTH = 64  # SHA-256, in hexadecimal


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Write `path` so that it holds either its old contents or all of `data`. Raises OSError."""
    try:
        _replace(Path(path), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace(target: Path, data: bytes) -> None:
    if target.exists() and not target.is_file():
        # A pipe or a device such as /dev/stdout must be written to, not replaced.
        target.write_bytes(data)
        return
    target = Path(os.path.realpath(target))
    partial = target.with_name(f".metalwgsl-{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
        with contextlib.suppress(FileNotFoundError):
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise


def cache_folder() -> Path:
    """METALWGSL_CACHE_DIR, or else metalwgsl's folder in the platform's place for caches."""
    if chosen := os.environ.get("METALWGSL_CACHE_DIR"):
        return Path(chosen).expanduser()
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches" / "metalwgsl"
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    return Path(os.environ.get(variable) or Path.home() / ".cache") / "metalwgsl"


class DiskCache:
    """Values under keys, both anything that JSON can hold, in one subfolder of the cache folder.

    A damaged entry reads as missing, and a folder that cannot be used acts as a cache that keeps nothing.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def get(self, key: object) -> Any:
        """The value that was put under `key`, or None."""
        try:
            entry = self._path(key).read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: the user has no home folder.
            return None
        checksum, body = entry[:_DIGEST_LENGTH], entry[_DIGEST_LENGTH + 1 :]
        return json.loads(body) if checksum == _digest(body).encode() else None

    def put(self, key: object, value: object) -> None:
        body = json.dumps(value).encode()
        with contextlib.suppress(OSError, RuntimeError):
            path = self._path(key)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, _digest(body).encode() + b"\n" + body)

    def _path(self, key: object) -> Path:
        return cache_folder() / self._name / _digest(json.dumps(key, sort_keys=True).encode())


def _digest(data: bytes) -> str:
    import hashlib  # It loads OpenSSL, which a run that only writes files does without.

    return hashlib.sha256(data).hexdigest()
