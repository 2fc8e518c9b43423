"""`metalwgsl msl`: print a kernel as MSL."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from metalwgsl.cli import options

if TYPE_CHECKING:
    from metalwgsl.msl.translation import Fixups


@click.command(
    epilog=options.examples("msl kernel.wgsl", "msl kernel.wgsl -o kernel.metal --fixups borsalino")
)
@options.source_options
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
    help="Write here instead of to standard output.",
)
@click.option(
    "--fixups",
    type=click.Choice(["sound", "borsalino", "none"]),
    default="sound",
    show_default=True,
    help="How naga's MSL is tidied. Borsalino's literal rules are right only for array<f32>.",
)
@click.option(
    "--bounds-checks/--no-bounds-checks",
    default=None,
    help="Clamp every index. The default is to do so, except with --fixups borsalino.",
)
@click.option("--json", "as_json", is_flag=True, help="Give JSON: the MSL, its slots and its launch sizes.")
def command(
    source: options.SourceFlags,
    output: Path | None,
    fixups: Fixups,
    bounds_checks: bool | None,
    as_json: bool,
) -> None:
    """Translate a kernel to the Metal Shading Language. This needs the naga program, and no GPU."""
    from metalwgsl.cli.failures import InputError
    from metalwgsl.cli.kernel_file import KernelFile
    from metalwgsl.disk_cache import write_atomically
    from metalwgsl.kernel.kernel import definition_of
    from metalwgsl.msl.translation import translate_for_any_host

    file = KernelFile(source)
    program = definition_of(file.kernel()).program
    if output is not None and output.exists() and any(map(output.samefile, program.source.files)):
        raise InputError(f"-o {output} would overwrite the kernel's own source. Choose another file.")
    result = translate_for_any_host(program, fixups, bounds_checks)
    text = json.dumps(dataclasses.asdict(result)) + "\n" if as_json else result.source
    if output is None or str(output) == "-":
        click.echo(text, nl=False)
    else:
        write_atomically(output, text.encode())
