"""Find the `naga` program and run it on WGSL text."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from metalwgsl.errors import CompileError, InitError

# Its flags, its MSL and its description of a module all change between major versions.
OLDEST_MAJOR_VERSION = 30
INSTALL_HINT = (
    "Install it with `cargo install naga-cli --locked --version 30.0.1`, or `brew install naga-cli`."
)
TIME_LIMIT_SECONDS = 60


class SourceRefusedError(Exception):
    """naga reported a fault in the WGSL. The message is its own text."""


@dataclass(frozen=True)
class Naga:
    path: str
    version: str

    def run(self, wgsl: str, flags: list[str]) -> tuple[str, str]:
        """The MSL for `wgsl`, and naga's description of the module that it was written from."""
        with tempfile.TemporaryDirectory(prefix="metalwgsl-") as folder:
            source, msl, description = (Path(folder, f"kernel.{kind}") for kind in ("wgsl", "metal", "txt"))
            source.write_bytes(wgsl.encode())
            try:
                done = _call([self.path, *flags, source.name, msl.name, description.name], folder)
            except subprocess.TimeoutExpired:
                raise CompileError(
                    f"naga did not finish within {TIME_LIMIT_SECONDS} seconds. Make the kernel smaller."
                ) from None
            if done.returncode == 0 and msl.exists() and description.exists():
                return msl.read_text(encoding="utf-8"), description.read_text(encoding="utf-8")
        if done.returncode == 1 and _WGSL_FAULT.search(done.stderr):
            raise SourceRefusedError(done.stderr)
        said = done.stderr.strip() or "it wrote no MSL"
        raise CompileError(
            f"naga {self.version} ({self.path}) failed with exit status {done.returncode}: {said}\n"
            f"If the kernel is valid WGSL, this copy of naga may be at fault. {INSTALL_HINT}"
        )


# How naga opens a report on the source, as against one on its flags, its files or itself.
_WGSL_FAULT = re.compile(r"^(Could not parse WGSL|error: )", re.MULTILINE)


def find_naga() -> Naga:
    """The program that METALWGSL_NAGA names, or else the one on PATH or in cargo's bin folder."""
    if chosen := os.environ.get("METALWGSL_NAGA"):
        path = shutil.which(os.path.expanduser(chosen))
        if path is None:
            raise InitError(
                f"METALWGSL_NAGA is {chosen!r}, which is not a program. Point it at naga, or unset it. "
                + INSTALL_HINT
            )
    else:
        cargo_bin = os.path.join(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "bin")
        path = shutil.which("naga") or shutil.which("naga", path=cargo_bin)
        if path is None:
            raise InitError(
                f"Translating to MSL needs the naga program, which is neither on PATH nor in {cargo_bin}. "
                f"{INSTALL_HINT} If it is elsewhere, set METALWGSL_NAGA."
            )
    return _checked(os.path.abspath(path), os.stat(path).st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _checked(path: str, modified: int) -> Naga:
    """`modified` is here for the cache's sake, so that an upgrade in place is noticed."""
    try:
        done = _call([path, "--version"], None)
    except subprocess.TimeoutExpired:
        raise InitError(f"`{path} --version` did not finish. {INSTALL_HINT}") from None
    version = re.search(r"(\d+)\.\d+\.\d+\S*", done.stdout)
    if done.returncode != 0 or version is None:
        said = (done.stdout + done.stderr).strip()
        raise InitError(
            f"{path} is not a working naga: asked for its version, it said {said!r}. {INSTALL_HINT}"
        )
    if int(version[1]) < OLDEST_MAJOR_VERSION:
        raise InitError(
            f"naga {version[0]} ({path}) is too old: version {OLDEST_MAJOR_VERSION} or later is needed. "
            + INSTALL_HINT
        )
    return Naga(path, version[0])


def _call(command: list[str], folder: str | None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
            check=False,
        )
    except OSError as error:
        raise InitError(f"naga ({command[0]}) cannot be started: {error.strerror}. {INSTALL_HINT}") from None
