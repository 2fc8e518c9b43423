"""`metalwgsl check`."""

from __future__ import annotations

from pathlib import Path

import click

from metalwgsl.cli import options
from metalwgsl.cli.console import complain, counted, say, warn
from metalwgsl.cli.failures import KERNEL_FAULT, InputError, exit_status
from metalwgsl.errors import GpuError, InitError


@click.command(epilog=options.examples("check examples/nbody.wgsl", "check kernels/ -D TILE=16 --strict"))
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path)
)
@options.stacked(options.set_option, options.define_option, options.include_option)
@options.device_options
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def command(
    paths: tuple[Path, ...],
    overrides: tuple[str, ...],
    defines: tuple[str, ...],
    include_dirs: tuple[Path, ...],
    device: options.DeviceFlags,
    strict: bool,
) -> None:
    """Compile every compute entry point, with no inputs, and warn about what would not port.

    The warnings cover WebGPU's default limits, optional features, and what Metal lacks.
    A folder stands for the .wgsl files under it.
    """
    from metalwgsl.cli.commands.checking import check_entry, check_library, with_own_overrides
    from metalwgsl.cli.kernel_file import KernelFile

    files = [file for path in paths for file in _files_in(path)]
    statuses: list[int] = []
    warnings = 0
    unused = set(overrides)

    def fail(error: GpuError) -> None:
        if isinstance(error, InitError):  # Every other file would meet it too.
            raise error
        complain(str(error))
        statuses.append(exit_status(error))

    for path in files:
        try:
            file = KernelFile(options.SourceFlags(path, None, overrides, defines, include_dirs))
            file = with_own_overrides(file)
            unused -= set(file.flags.overrides)
            entries = file.each_entry()
            if not entries:
                check_library(file)
                warn(f"{path}: there is no compute entry point, so only its declarations were checked.")
                warnings += 1
        except GpuError as error:
            fail(error)
            continue
        for entry in entries:
            try:
                found = check_entry(entry, device)
            except GpuError as error:
                fail(error)
                continue
            for warning in found:
                warn(warning)
            warnings += len(found)
            say(f"ok  {path}: {entry.entry}" + (f" ({counted(len(found), 'warning')})" if found else ""))
    if unused and not statuses:
        fail(InputError(f"--set {min(unused)}: no file declares this override."))
    say(f"{counted(len(files), 'file')}: {counted(len(statuses), 'error')}, {counted(warnings, 'warning')}.")
    raise SystemExit(max(statuses, default=KERNEL_FAULT if strict and warnings else 0))


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(path.rglob("*.wgsl"))
    if not files:
        raise InputError(f"{path}: there is no .wgsl file in this folder.")
    return files
