"""`metalwgsl run`: its flags."""

from __future__ import annotations

from typing import Any

import click

from metalwgsl.cli import options


@click.command(
    epilog=options.examples(
        "run examples/add_one.wgsl --in input=1,2,3",
        "run examples/saxpy.wgsl --in x=rand:1e6 --in y=ones --in params.a=2 --out y=result.npy",
        "run examples/blur.wgsl --in image=photo.jpg --out blurred=soft.png --watch",
        "run examples/nbody.wgsl --in bodies=bodies.csv --steps 100 --swap bodies,moved",
        "run examples/particles.wgsl --steps 100 --out particles=moved.csv",
        "run examples/life.wgsl --steps 100 --out next=life.gif --colormap gray",
    )
)
@options.source_options
@options.pass_option
@options.launch_options
@options.out_option
@options.json_option
@options.step_options
@options.picture_options
@options.device_options
@options.timeout_option
@click.option("--sanitize", is_flag=True, help="Look for races and bad indices, on the interpreter.")
@options.ignore_option
@options.debug_option
@click.option("--watch", is_flag=True, help="Run again whenever the kernel, an include or an input is saved.")
def command(watch: bool, **flags: Any) -> None:
    """Run a kernel, and print or save its outputs.

    A read-only array with no --in is filled with arange, and a writable one with zeros.
    A `//! run:` comment in the file holds default flags.
    """
    from metalwgsl.cli.commands.running import Run

    run = Run(**flags)
    if watch:
        from metalwgsl.cli.commands.watching import watch_files

        watch_files(run)
    else:
        raise SystemExit(run.once())
