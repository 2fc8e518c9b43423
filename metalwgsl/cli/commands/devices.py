"""`metalwgsl devices`."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from metalwgsl.cli import options
from metalwgsl.cli.console import format_bytes, print_json, print_table, say, warn
from metalwgsl.errors import GpuError

if TYPE_CHECKING:
    from metalwgsl.runtime.capabilities import Capabilities


@click.command(epilog=options.examples("devices", "devices --json"))
@options.json_option
def command(as_json: bool) -> None:
    """List the adapters of each backend, best first, with their features and limits.

    Choose one with --backend and --adapter, or with METALWGSL_BACKEND and METALWGSL_ADAPTER.
    """
    devices = [_record(*found) for found in _adapters()]
    default = _default()
    for device in devices:
        device["default"] = (device["backend"], device["adapter"], device["api"]) == default
    if as_json:
        print_json(devices)
        return
    for device in devices:
        flags = f"--backend {device['backend']} --adapter {device['index']}"
        say(f"{device['adapter']}{' (default)' * device['default']}", bold=True)
        print_table(["choose with", flags], _facts(device))


def _adapters() -> Iterator[tuple[str, int, Capabilities]]:
    from metalwgsl.backends.selection import init
    from metalwgsl.backends.wgpu.adapters import list_adapters

    for index, adapter in enumerate(list_adapters()):
        try:
            yield "wgpu", index, init("wgpu", index).capabilities  # Some facts take an open device.
        except GpuError as error:
            warn(str(error))
            yield "wgpu", index, adapter.capabilities
    if sys.platform == "darwin":
        from metalwgsl.backends.metal.device import find_devices

        try:
            for index in range(len(find_devices())):
                yield "metal", index, init("metal", index).capabilities
        except GpuError as error:
            warn(f"The metal backend is not available. {error}")
    yield "interpreter", 0, init("interpreter", 0).capabilities


def _default() -> tuple[str, str, str] | None:
    try:
        gpu = options.DeviceFlags().open()
    except GpuError as error:
        warn(str(error))
        return None
    return gpu.name, gpu.capabilities.adapter, gpu.capabilities.api


def _record(backend: str, index: int, capabilities: Capabilities) -> dict[str, Any]:
    facts = dataclasses.asdict(capabilities) | {"features": sorted(capabilities.features)}
    return {"backend": backend, "index": index, **facts}


def _facts(device: dict[str, Any]) -> list[tuple[str, str]]:
    limits = device["limits"]
    kind = (device[key] for key in ("api", "device_type", "driver", "gpu_family"))
    threads, memory = limits["max_workgroup_invocations"], format_bytes(limits["max_workgroup_memory"])
    subgroups = f", subgroups of {device['subgroup_size']}" if device["subgroup_size"] else ""
    binding = format_bytes(limits["max_storage_binding_size"])
    return [
        ("kind", ", ".join(filter(None, kind))),
        ("features", ", ".join(device["features"]) or "none"),
        ("workgroup", f"{threads} threads, {memory} of memory{subgroups}"),
        ("storage", f"{limits['max_storage_buffers']} bindings of {binding}"),
    ]
