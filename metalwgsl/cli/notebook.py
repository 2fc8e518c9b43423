"""The `%%wgsl` cell magic, which `%load_ext metalwgsl` adds to IPython."""

from __future__ import annotations

import keyword
import shlex
from pathlib import Path
from typing import Any

import click
from IPython.core.error import UsageError

from metalwgsl.cli import options
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.kernel_file import parse_define, parse_override
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.kernel.module import Module


@click.command()
@click.argument("name")
@options.stacked(options.entry_option, options.set_option, options.define_option, options.include_option)
@options.stacked(options.prelude_option, options.debug_option)
def _flags(**flags: Any) -> None:
    """Compile the cell, and store it in the variable NAME: a Kernel, or a Module for several entry points."""


def register(shell: Any) -> None:
    def wgsl(line: str, cell: str) -> None:
        try:
            flags = _flags.make_context("%%wgsl", shlex.split(line, comments=True)).params
            name = flags.pop("name")
            if not name.isidentifier() or keyword.iskeyword(name):
                raise InputError(f"`{name}` cannot be the name of a variable.")
            flags["overrides"] = dict(map(parse_override, flags["overrides"]))
            flags["defines"] = dict(map(parse_define, flags["defines"]))
        except click.exceptions.Exit:  # --help
            return
        except (click.ClickException, InputError, ValueError) as error:
            problem = error.format_message() if isinstance(error, click.ClickException) else error
            raise UsageError(f"{problem} Write %%wgsl NAME, or see %%wgsl? for its flags.") from None
        # The empty line stands for the magic's own, so that errors count lines as the cell does.
        shell.user_ns[name] = _compiled(f"\n{cell}", **flags)

    wgsl.__doc__ = _flags.get_help(click.Context(_flags, info_name="%%wgsl"))
    shell.register_magic_function(wgsl, "cell")


def _compiled(text: str, entry: str | None, **keywords: Any) -> Kernel | Module:
    keywords["include_dirs"] = [Path.cwd(), *keywords["include_dirs"]]
    if entry is not None:
        return Kernel(text, entry, **keywords)
    module = Module(text, **keywords)
    return module[module.entry_points[0]] if len(module.entry_points) == 1 else module
