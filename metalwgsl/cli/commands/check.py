"""`metalwgsl check`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from metalwgsl.cli import options
from metalwgsl.cli.console import complain, counted, say, warn
from metalwgsl.cli.failures import INPUT_FAULT, KERNEL_FAULT, InputError, exit_status, explained
from metalwgsl.errors import GpuError, InitError, compiling


@click.command(epilog=options.examples("check examples/nbody.wgsl", "check kernels/ -D TILE=16 --strict"))
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path)
)
@options.stacked(options.set_option, options.define_option, options.include_option, options.prelude_option)
@options.device_options
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def command(
    paths: tuple[Path, ...],
    overrides: tuple[str, ...],
    defines: tuple[str, ...],
    include_dirs: tuple[Path, ...],
    prelude: tuple[Path, ...],
    device: options.DeviceFlags,
    strict: bool,
) -> None:
    """Compile every compute entry point, with no inputs, and warn about what would not port.

    The warnings cover invalid WGSL that runs here and that browsers refuse, WebGPU's default limits,
    optional features, and what Metal lacks. It says what it did not check.
    A folder stands for the .wgsl and .wesl files under it.
    """
    from metalwgsl.cli.commands.checking import check_entry, check_module, unchecked, with_own_overrides
    from metalwgsl.cli.kernel_file import KernelFile

    files = [file for path in paths for file in _files_in(path)]
    statuses: list[int] = []
    warnings = 0
    unused = set(overrides)

    @contextmanager
    def carrying_on(path: Path) -> Iterator[None]:
        try:
            with explained(), compiling(str(path)):
                yield
        except InitError:  # Every other file would meet it too.
            raise
        except GpuError as error:
            complain(str(error))
            statuses.append(exit_status(error))

    def report(found: list[str]) -> int:
        for warning in found:
            warn(warning)
        return len(found)

    for path in files:
        with carrying_on(path):
            file = KernelFile(options.SourceFlags(path, None, overrides, defines, include_dirs, prelude))
            file = with_own_overrides(file)
            unused -= set(file.flags.overrides)
            entries = file.each_entry()
            lapses = report(check_module(file))
            warnings += lapses
            if not entries:
                warnings += report([f"{path}: there is no compute entry point, so it was only type-checked."])
            for note in unchecked(file):
                say(f"not checked  {note}")
            for entry in entries:
                with carrying_on(path):
                    own = report(check_entry(entry, device))
                    warnings += own
                    count = f" ({counted(own + lapses, 'warning')})" if own + lapses else ""
                    say(f"ok  {path}: {entry.entry}{count}")
    if unused and not statuses:
        complain(f"--set {min(unused)}: no file declares this override.")
        statuses.append(INPUT_FAULT)
    say(f"{counted(len(files), 'file')}: {counted(len(statuses), 'error')}, {counted(warnings, 'warning')}.")
    raise SystemExit(max(statuses, default=KERNEL_FAULT if strict and warnings else 0))


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(each for each in path.rglob("*.w[ge]sl") if not each.is_dir())
    if not files:
        raise InputError(f"{path}: there is no .wgsl file in this folder.")
    return files
