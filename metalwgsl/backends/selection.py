"""Choosing a backend and an adapter."""

from __future__ import annotations

import importlib
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Protocol

from metalwgsl.backends.choosing import GET_A_DRIVER, NoAdapterError
from metalwgsl.errors import GpuWarning, InitError
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.device import Device

# Backends are imported on first use, because importing wgpu takes most of a second.
BACKEND_CLASSES = {"wgpu": "WgpuBackend", "metal": "MetalBackend", "interpreter": "InterpreterBackend"}


class Opened(Protocol):
    """Enough of `GpuBackend` to tell one from a name."""

    @property
    def capabilities(self) -> Capabilities: ...


BackendChoice = Opened | str | None

_chosen: ContextVar[Backend | None] = ContextVar("backend", default=None)
_opened: dict[tuple[str | None, int | str | None], Backend] = {}
_opening = threading.RLock()


def init(backend: str | None = None, adapter: int | str | None = None, *, device: object = None) -> Backend:
    """Open a backend. Each adapter is opened once.

    Args:
        backend: "wgpu", "metal" or "interpreter". By default it is the best one here.
        adapter: An index or part of a name, as `metalwgsl devices` lists them.
        device: The application's own `wgpu.GPUDevice`, to share its buffers and textures.

    Returns:
        The `GpuBackend`.
    """
    if device is not None:
        return _on_device(backend, adapter, device)
    if backend is None and adapter is None and (chosen := _chosen.get()) is not None:
        return chosen
    if backend is not None and (not isinstance(backend, str) or backend not in BACKEND_CLASSES):
        raise InitError(f"There is no backend {backend!r}. Choose from {', '.join(BACKEND_CLASSES)}.")
    if adapter is not None and (isinstance(adapter, bool) or not isinstance(adapter, str | Integral)):
        raise InitError(f"An adapter is an index or part of a name, not {adapter!r}.")
    default = os.environ.get("METALWGSL_BACKEND") or None
    if backend is None and default is not None:
        if default not in BACKEND_CLASSES:
            raise InitError(
                f"METALWGSL_BACKEND is {default!r}. Set it to one of {', '.join(BACKEND_CLASSES)}."
            )
        backend = default
    # The variable names an adapter of the default backend, which means nothing to another.
    if adapter is None and backend in (None, default or "wgpu"):
        adapter = os.environ.get("METALWGSL_ADAPTER") or None
    key = backend, adapter
    if not _is_open(key):
        with _opening:
            if not _is_open(key):
                _opened[key] = _open(backend, adapter)
    return _opened[key]


def opened() -> list[Backend]:
    """The backends that `init` has opened, and that still work."""
    return [backend for backend in list(_opened.values()) if not device_of(backend).driver.lost]


@contextmanager
def use(backend: BackendChoice) -> Iterator[Backend]:
    """Make a backend the default in this block, for this thread.

    Args:
        backend: A result of `init`, or a backend's name.

    Returns:
        A context manager that gives the backend.
    """
    chosen = resolve(backend)
    token = _chosen.set(chosen)
    try:
        yield chosen
    finally:
        _chosen.reset(token)


def resolve(backend: BackendChoice) -> Backend:
    """The backend that a `backend=` argument means."""
    if isinstance(backend, Backend):
        return backend
    if backend is None or isinstance(backend, str):
        return init(backend)
    raise InitError(f"{backend!r} is not a backend. Pass the result of mw.init(), or a backend's name.")


def resolve_device(backend: BackendChoice) -> Device:
    return device_of(resolve(backend))


def _on_device(backend: str | None, adapter: int | str | None, device: object) -> Backend:
    if backend not in (None, "wgpu") or adapter is not None:
        raise InitError(
            '`device` is a wgpu device, with its own adapter. Call mw.init("wgpu", device=device).'
        )
    key = "device", id(device)  # The backend keeps the device alive.
    with _opening:
        if key not in _opened:
            _opened[key] = importlib.import_module("metalwgsl.backends.wgpu").WgpuBackend.on(device)
        return _opened[key]


def _is_open(key: tuple[str | None, int | str | None]) -> bool:
    return key in _opened and not device_of(_opened[key]).driver.lost


def _open(name: str | None, adapter: int | str | None) -> Backend:
    module = importlib.import_module(f"metalwgsl.backends.{name or 'wgpu'}")
    backend_class: type[Backend] = getattr(module, BACKEND_CLASSES[name or "wgpu"])
    try:
        return backend_class.init(adapter)
    except NoAdapterError:
        if name is not None or adapter is not None:
            raise
    message = f"No GPU driver was found, so kernels run on the slow interpreter. For speed, {GET_A_DRIVER}."
    warnings.warn(message, GpuWarning, stacklevel=3)
    return _open("interpreter", None)
