"""The table of commands. A command's module is imported only when it is called."""

from __future__ import annotations

import importlib
from typing import Any

import click

import metalwgsl
from metalwgsl.cli.failures import reported
from metalwgsl.cli.options import examples

# Each is the `command` of the module with its name.
COMMANDS = {
    "run": "Run a kernel on files, lists or generated data.",
    "test": "Test a kernel on many inputs, and shrink one that fails.",
    "bench": "Time a kernel, or rank its variants.",
    "inspect": "Show a kernel's bindings, memory layouts and overrides.",
    "check": "Compile kernels, and warn about what would not port.",
    "msl": "Translate a kernel to the Metal Shading Language.",
    "devices": "List the adapters, with their features and limits.",
    "doctor": "Test the adapter in use, for a bug report.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            command: click.Command = importlib.import_module(f"metalwgsl.cli.commands.{cmd_name}").command
            return command
        if cmd_name.endswith(".wgsl") and not ctx.resilient_parsing:
            ctx.fail(f"Name a command first, as in `metalwgsl run {cmd_name}`.")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with reported():
            return super().invoke(ctx)


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=examples("run examples/add_one.wgsl --in input=1,2,3", "run --help"),
)
@click.version_option(metalwgsl.__version__, message="metalwgsl %(version)s")
def app() -> None:
    """Run, inspect and check WGSL compute kernels.

    The exit status is 0 for success, 1 for a fault in the kernel, and 2 for a fault in the flags or files.
    """
