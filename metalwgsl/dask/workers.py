"""The one backend of a Dask worker. Workers on a host spread over its adapters."""

from __future__ import annotations

import functools
import itertools
import os
import socket
import threading
from collections.abc import Sequence
from typing import Any

import distributed
import locket

from metalwgsl.backends.selection import init
from metalwgsl.disk_cache import cache_folder
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.capabilities import Capabilities

_held_locks: list[Any] = []
_choosing = threading.Lock()


def backend_here(name: str | None) -> Backend:
    """`name` is the kind of backend that the kernel was made for, if it was made for one."""
    chosen = os.environ.get("METALWGSL_ADAPTER") or os.environ.get("METALWGSL_BACKEND", "wgpu") != "wgpu"
    if name not in (None, "wgpu") or (chosen and name is None) or not _on_worker():
        return init(name)
    from metalwgsl.backends.wgpu.adapters import list_adapters

    with _choosing:
        adapters = [adapter.capabilities for adapter in list_adapters()]
        if chosen or not adapters:
            return init(name)
        return init("wgpu", adapter_for(host_rank(), adapters))


def adapter_for(rank: int, adapters: Sequence[Capabilities]) -> int:
    """Take turns among the best kind. A card that is listed under two APIs is still one card."""
    best = adapters[0].api, adapters[0].device_type
    peers = [index for index, adapter in enumerate(adapters) if (adapter.api, adapter.device_type) == best]
    return peers[rank % len(peers)]


@functools.cache
def host_rank() -> int:
    """The lowest number that no living worker on this host holds. A lock dies with its process."""
    folder = cache_folder() / "workers" / socket.gethostname()
    for rank in itertools.count():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / str(rank)).touch()
        except OSError:
            break
        lock = locket.lock_file(folder / str(rank), timeout=0)
        try:
            lock.acquire()
        except locket.LockError:
            continue
        except OSError:
            break
        _held_locks.append(lock)
        return rank
    return os.getpid()  # With nowhere to keep locks, the spread is only even on average.


def _on_worker() -> bool:
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True
