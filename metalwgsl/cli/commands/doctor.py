"""`metalwgsl doctor`."""

from __future__ import annotations

import importlib.metadata
import platform
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

import metalwgsl
from metalwgsl.cli import options
from metalwgsl.cli.console import format_seconds, print_json, print_table, say
from metalwgsl.cli.failures import KERNEL_FAULT

if TYPE_CHECKING:
    from metalwgsl.cli.doctor.examination import Outcome


@click.command(epilog=options.examples("doctor", "doctor --adapter 1 --json"))
@options.device_options
@options.json_option
def command(device: options.DeviceFlags, as_json: bool) -> None:
    """Test the adapter in use, and print a report to paste into a bug report.

    It runs kernels that drivers are known to get wrong, and a sample of each family of built-in operations,
    against the interpreter and NumPy. The exit status is 1 if any is wrong, crashes or hangs.
    """
    from metalwgsl.cli.doctor.examination import examine

    outcomes = list(examine(device.backend, device.adapter))
    facts = {key: value for outcome in outcomes for key, value in (outcome.facts or {}).items()}
    healthy = all(outcome.status != "failed" for outcome in outcomes)
    if as_json:
        checks = [{"name": each.name, "status": each.status, "detail": each.detail} for each in outcomes]
        print_json({"ok": healthy, "versions": _versions(), **facts, "checks": checks})
    else:
        _print_report(facts, outcomes)
    if not healthy:
        raise SystemExit(KERNEL_FAULT)


def _versions() -> dict[str, str]:
    packages = {name: importlib.metadata.version(name) for name in ("wgpu", "numpy")}
    system = {"python": platform.python_version(), "system": platform.platform()}
    return {"metalwgsl": metalwgsl.__version__, **packages, **system}


def _print_report(facts: dict[str, Any], outcomes: list[Outcome]) -> None:
    rows = [("versions", ", ".join(f"{name} {version}" for name, version in _versions().items()))]
    if "adapter" in facts:
        kind = (facts[key] for key in ("adapter", "backend", "api", "device_type", "driver"))
        rows += [
            ("adapter", ", ".join(filter(None, kind))),
            ("features", ", ".join(facts["features"]) or "none"),
        ]
    if "launch_seconds" in facts:
        rows.append(("launch time", format_seconds(facts["launch_seconds"])))
    if "bytes_per_second" in facts:
        rows.append(("bandwidth", f"{facts['bytes_per_second'] / 1e9:,.1f} GB/s"))
    for label, text in rows:
        say(f"{label + ':':13}{text}")
    say()
    statuses = {"passed": "passed", "skipped": "skipped", "failed": "FAILED"}
    print_table(
        ["result", "check", ""], [(statuses[each.status], each.name, each.detail) for each in outcomes]
    )
    counts = Counter[str](outcome.status for outcome in outcomes)
    say(f"\n{', '.join(f'{counts[status]} {status}' for status in statuses)}.", bold=True)
