"""What stands behind the backend that a user holds: a driver, its queue, its pool and its caches."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.command_queue import CommandQueue
from metalwgsl.runtime.driver import Driver, Resource
from metalwgsl.runtime.forking import open_queues
from metalwgsl.runtime.listening import noted
from metalwgsl.runtime.pending import flush_pending
from metalwgsl.runtime.pool import Pool
from metalwgsl.wgsl.reflect.program import Program

MAX_CACHED_PIPELINES = 512
MAX_CACHED_BINDINGS = 4096

# NumPy imports each of these methods at its first call. That would fail in a finalizer at exit, where reading
# a pending result may compile a kernel.
for _method in ("all", "any", "max", "min", "prod", "sum"):
    getattr(np.zeros(1), _method)()


class Device:
    def __init__(self, driver: Driver, backend: Any) -> None:
        self.driver = driver
        self.backend = backend  # the `Backend` in front of it
        self.capabilities = driver.capabilities
        self.queue = CommandQueue(driver)
        self.enqueue = self.queue.enqueue
        self.locked = self.queue.locked
        self.pool = Pool(self.queue)
        self.pipelines: BoundedCache[Any] = BoundedCache(MAX_CACHED_PIPELINES)
        self.bindings: BoundedCache[Any] = BoundedCache(MAX_CACHED_BINDINGS)
        # Gives a warning if the adapter is known to get a program wrong.
        self.caveat: Callable[[Program], str | None] = lambda program: None
        self.gave_caveat = False
        self.is_borrowed = False  # from the application
        open_queues.add(self.queue)

    @property
    def label(self) -> str:
        """What reports call it."""
        return f"{self.capabilities.adapter} ({self.backend.name}, {self.capabilities.api})"

    def __repr__(self) -> str:
        whose = " on the application's device" * self.is_borrowed
        return f"<{self.backend.name} backend{whose}: {self.capabilities.adapter}, {self.capabilities.api}>"

    def synchronize(self) -> None:
        flush_pending()
        noted("synchronize", "", 0, self.queue.wait)

    def bind(self, compiled: Hashable, resources: tuple[Resource, ...]) -> Any:
        key = compiled, resources
        bound = self.bindings.get(key)
        if bound is None:
            bound = self.bindings.put(key, self.locked(self.driver.bind, compiled, resources))
        return bound
