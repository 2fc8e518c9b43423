"""`metalwgsl inspect`."""

from __future__ import annotations

import click

from metalwgsl.cli import options
from metalwgsl.cli.console import print_json


@click.command(epilog=options.examples("inspect examples/nbody.wgsl", "inspect kernel.wgsl -D N=4 --json"))
@options.source_options
@options.json_option
def command(source: options.SourceFlags, as_json: bool) -> None:
    """Show each entry point's bindings, with the offset and padding of every field. It needs no device."""
    from metalwgsl.cli.commands.description import describe, print_description
    from metalwgsl.cli.kernel_file import KernelFile

    file = KernelFile(source)
    descriptions = [describe(each.survey().info) for each in file.each_entry() or [file]]
    if as_json:
        print_json({"file": str(file.path), "entry_points": descriptions})
        return
    for index, description in enumerate(descriptions):
        if index:
            click.echo()
        print_description(description)
