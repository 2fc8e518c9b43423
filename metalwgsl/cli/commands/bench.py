"""`metalwgsl bench`: its flags."""

from __future__ import annotations

from typing import Any

import click

from metalwgsl.cli import options
from metalwgsl.cli.commands import run


@click.command(
    epilog=options.examples(
        "bench examples/saxpy.wgsl --in x=rand:1e7 --in y=ones --in params.a=2",
        "bench examples/row_sums.wgsl --in matrix=rand:1e6 --tune LANES=32,64,256 --tune UNROLL=1,4",
    )
)
@options.source_options
@options.launch_options
@options.picture_options
@options.device_options
@click.option(
    "--tune",
    "tunings",
    metavar="NAME=V,V,...",
    multiple=True,
    help="Try these values of an override or a define, and rank the variants.",
)
def command(watch: bool, **flags: Any) -> None:
    """Time a kernel on the device, beside the adapter's measured bandwidth.

    It takes the flags of `run`, except --pass. With --out, --sanitize or --debug, it first runs the kernel
    as `run` does.
    """
    from metalwgsl.cli.commands.benching import Bench
    from metalwgsl.cli.commands.watching import watch_files

    bench = Bench(**flags)
    raise SystemExit(watch_files(bench) if watch else bench.once())


# The flags above reach the function as records. The rest of those of `run` reach it as they are.
command.params += [
    flag for flag in run.command.params if flag.name not in {"passes", *(own.name for own in command.params)}
]
