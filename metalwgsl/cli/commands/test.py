"""`metalwgsl test`: its flags."""

from __future__ import annotations

from typing import Any

import click

from metalwgsl.cli import options


def _repeated(flag: str, name: str, metavar: str, help_: str) -> options.Decorator:
    return click.option(flag, name, metavar=metavar, multiple=True, help=help_)


@click.command(
    epilog=options.examples(
        "test examples/add_one.wgsl",
        "test examples/racy_scan.wgsl --reference examples/racy_scan.py:running_totals",
        "test examples/heat.wgsl --shape before=h,w --shape after=h,w --in plate=w,h,0.2 --threads w,h",
    )
)
@options.source_options
@click.option(
    "--reference",
    metavar="FILE.py:FUNCTION",
    help="A function that takes bindings by name, and returns a dict of the expected outputs.",
)
@_repeated("--shape", "shapes", "NAME=SIZES", "The shape of an array, such as m,k or 'ceil(n/64)'.")
@_repeated(
    "--in",
    "values",
    "NAME=VALUE",
    "Set a binding or a field: to numbers or sizes, as in params.n=n, or to a range, as in x=0..1.",
)
@_repeated("--size", "sizes", "NAME=VALUES", "The values of a size: 1..5000, 4..512:4 or 16,32.")
@click.option(
    "--threads",
    metavar="X[,Y[,Z]]",
    help="The grid in threads, as numbers or sizes. The default is the length of the longest array.",
)
@click.option("--workgroups", metavar="X[,Y[,Z]]", help="The grid in workgroups.")
@click.option("--exact", is_flag=True, help="Draw small whole numbers, and allow no error.")
@click.option("--special-floats", is_flag=True, help="Also draw NaN, infinities and subnormals.")
@click.option("--extreme-floats", is_flag=True, help="Draw very large and very small finite floats.")
@click.option("--rtol", type=float, metavar="R", help="The relative tolerance for floats.")
@click.option("--atol", type=float, metavar="A", help="The absolute tolerance for floats.")
@_repeated("--allow-unwritten", "allow_unwritten", "NAME", "The kernel may leave gaps in this output.")
@click.option("--no-repeat", is_flag=True, help="Let a second run differ, as float atomics do.")
@click.option(
    "--no-sanitize", is_flag=True, help="Skip the sanitizer, other subgroup sizes and other orders."
)
@options.ignore_option
@click.option(
    "--subgroup-sizes",
    metavar="N[,N...]",
    help="The sizes that it must be right for. The default is 4 to 128.",
)
@options.debug_option
@click.option(
    "--examples", type=click.IntRange(min=1), metavar="N", help="How many to try. The default is 100."
)
@click.option(
    "--seed", type=click.IntRange(min=0), metavar="N", help="Repeat the examples of an earlier run."
)
@options.device_options
@_repeated("--against", "against", "B[:A]", "Another backend, with its adapter, that must agree.")
@options.timeout_option
def command(**flags: Any) -> None:
    """Test a kernel on many inputs, and show the smallest that fails.

    Arrays share the length n, unless --shape says otherwise. With or without a reference, the sanitizer must
    be clean, a second run must give the same result, and every element of an output must be written.
    """
    from metalwgsl.cli.failures import blamed_on_input
    from metalwgsl.testing.harness import require_hypothesis

    with blamed_on_input():
        require_hypothesis("`metalwgsl test`")
    from metalwgsl.cli.commands.testing import KernelTest

    KernelTest(**flags).run()
