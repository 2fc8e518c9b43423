"""Runs the checks in a child process, so that a driver which crashes or hangs fails one check and no more."""

from __future__ import annotations

import multiprocessing
import warnings
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any, Literal, NamedTuple

from metalwgsl.backends.selection import init
from metalwgsl.cli.doctor.checks import Check, Lacking, WrongResult, all_checks
from metalwgsl.errors import GpuError, InitError
from metalwgsl.runtime.backend import Backend

# A check takes well under a second once its kernels are compiled.
SECONDS_FOR_A_CHECK = 30.0
OPENING = "opening the adapter"


class Outcome(NamedTuple):
    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""
    facts: dict[str, Any] | None = None


def examine(backend: str | None, adapter: str | None) -> Iterator[Outcome]:
    """The outcome of opening the adapter, and then of each check. After a crash, a new child goes on."""
    waiting = [OPENING, *all_checks()]
    context = multiprocessing.get_context("spawn")
    while waiting:
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(sender, backend, adapter, list(waiting)), daemon=True)
        child.start()
        sender.close()
        try:
            while waiting and receiver.poll(SECONDS_FOR_A_CHECK):
                outcome = receiver.recv()
                if isinstance(outcome, InitError):
                    raise outcome
                del waiting[0]
                yield outcome
            ending = f"it did not finish in {SECONDS_FOR_A_CHECK:g} s"
        except EOFError:
            child.join()
            ending = f"the process crashed, with status {child.exitcode}"
        finally:
            child.kill()
            child.join()
        if waiting:
            yield Outcome(waiting[0], "failed", ending)
            waiting = [] if waiting[0] == OPENING else waiting[1:]


def _serve(parent: Connection, backend: str | None, adapter: str | None, names: list[str]) -> None:
    warnings.simplefilter("ignore")
    checks = all_checks()
    for name in names:
        try:
            gpu = init(backend, adapter)  # This opens a lost device again.
        except InitError as error:
            parent.send(error if name == OPENING else Outcome(name, "failed", str(error)))
            continue
        parent.send(_described(gpu) if name == OPENING else _run(name, checks[name], gpu))


def _described(gpu: Backend) -> Outcome:
    capabilities = gpu.capabilities
    facts = {key: getattr(capabilities, key) for key in ("adapter", "api", "device_type", "driver")}
    return Outcome(
        OPENING, "passed", "", {"backend": gpu.name, **facts, "features": sorted(capabilities.features)}
    )


def _run(name: str, check: Check, gpu: Backend) -> Outcome:
    try:
        return Outcome(name, "passed", "", check(gpu))
    except Lacking as lacking:
        return Outcome(name, "skipped", str(lacking))
    except (WrongResult, GpuError) as error:
        return Outcome(name, "failed", str(error))
    except Exception as error:  # Whatever it is, the report is the place for it.
        return Outcome(name, "failed", repr(error))
