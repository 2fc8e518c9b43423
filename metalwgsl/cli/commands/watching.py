"""`run --watch`: running again whenever a file is saved."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import click

from metalwgsl.cli.commands.running import Run
from metalwgsl.cli.console import complain, counted
from metalwgsl.cli.failures import InputError, explained, timed_out
from metalwgsl.errors import CompileError, GpuError

POLL_SECONDS = 0.1

Stamps = dict[Path, tuple[int, int, int] | None]


def watch_files(run: Run) -> NoReturn:
    """Only Ctrl-C ends it."""
    if not run.source.file.is_file():
        raise InputError(f"--watch needs a kernel in a file, and {run.source.file} is not one.")
    while True:
        before, start = _stamps(run.context.paths), time.time_ns()
        stuck, suspects = False, set()
        try:
            with explained():
                run.once()
        except GpuError as error:
            complain(str(error))
            stuck = timed_out(error)
            if isinstance(error, CompileError):  # Which files are included may not be known yet.
                suspects = _nearby_sources(run, error)
        paths = {path for path in run.context.paths | suspects if not _is_among(path, run.written)}
        now = _stamps(paths)
        if not _saved_since(before, now, start):
            click.echo(f"Watching {counted(len(paths), 'file')}. Press Ctrl-C to stop.", err=True)
            _wait_for_change(now)
        click.echo(err=True)
        if stuck:
            # A device cannot cancel a kernel, so only a new process can run the next one.
            sys.stdout.flush()
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def _nearby_sources(run: Run, error: CompileError) -> set[Path]:
    at_fault = [Path(error.file)] if error.file else []
    folders = {run.source.file.parent, *run.source.include_dirs, *(path.parent for path in at_fault)}
    return {*at_fault, *(path for folder in folders for path in folder.glob("*.w[ge]sl"))} | folders


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return os.path.realpath(path) in map(os.path.realpath, others)


def _stamps(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = {}
    for path in paths:
        try:
            status = path.stat()
        except OSError:
            stamps[path] = None
        else:
            is_stream = not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode))
            stamps[path] = None if is_stream else (status.st_mtime_ns, status.st_size, status.st_ino)
    return stamps


def _saved_since(before: Stamps, now: Stamps, start: int) -> bool:
    """Whether a file changed during the run. One that the run came across has only its time to tell by."""
    return any(
        stamp != before[path] if path in before else stamp is not None and start < stamp[0] <= time.time_ns()
        for path, stamp in now.items()
    )


def _wait_for_change(known: Stamps) -> None:
    latest = known
    while True:
        time.sleep(POLL_SECONDS)
        previous, latest = latest, _stamps(known)
        # An editor may save in several writes, or by moving the old file away first.
        if latest != known and latest == previous:
            return
