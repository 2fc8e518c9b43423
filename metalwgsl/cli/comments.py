"""The default flags in a kernel's `//! run:` comments."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import click

from metalwgsl.cli import options
from metalwgsl.cli.failures import InputError
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax.lexer import notes

MARKER = "run:"
ALLOWED = (
    "--entry, --pass, --in, --sampler, --set, -D, --prelude, --threads, "
    "--workgroups, --steps, --swap and --out NAME"
)


@dataclass(frozen=True)
class RunDefaults:
    entry: str | None = None
    passes: tuple[str, ...] = ()
    prelude: tuple[Path, ...] = ()
    inputs: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    threads: str | None = None
    workgroups: str | None = None
    steps: int | None = None
    swaps: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    samplers: tuple[str, ...] = ()


@click.command(add_help_option=False)
@options.stacked(options.entry_option, options.in_option, options.set_option, options.define_option)
@options.stacked(options.grid_options, options.step_options, options.out_option)
@options.stacked(options.pass_option, options.prelude_option, options.sampler_option)
def _comment(**flags: Any) -> None:
    """Only its parser is used."""


def run_defaults(file: Source, entry: str | None, passes: tuple[str, ...] | None = None) -> RunDefaults:
    """The comments' flags together. A comment with `--entry` holds for that entry point alone.

    Where `entry` is None, the first entry point that a comment names is chosen. `passes` is None for a
    command that runs one entry point. Otherwise it has those of the command line, which come first.
    """
    comments = [
        _parse(note.text.removeprefix(MARKER), f"{file.name}:{file.locate(note.start).line}")
        for note in notes(file)
        if note.text.startswith(MARKER)
    ]
    if passes == () and entry is None:
        passes = tuple(each for comment in comments for each in comment.passes)
    names = {each.partition(":")[0] for each in passes or ()}
    # The steps and the grid of a comment on one pass are not those of the whole run.
    comments = [
        RunDefaults(None, (), each.prelude, each.inputs, each.overrides, each.defines, samplers=each.samplers)
        if each.entry in names
        else each
        for each in sorted(comments, key=lambda comment: comment.entry is not None)
    ]
    if not passes:
        entry = entry or next((comment.entry for comment in comments if comment.entry), None)
    merged: dict[str, Any] = {"entry": entry}
    # What a comment says of one entry point comes later, and so outweighs what another says of all.
    for comment in comments:
        if comment.entry not in (None, entry):
            continue
        if comment.threads or comment.workgroups:
            merged.update(threads=None, workgroups=None)
        for field in fields(comment):
            value = getattr(comment, field.name)
            if isinstance(value, tuple):
                merged[field.name] = merged.get(field.name, ()) + value
            elif value is not None:
                merged[field.name] = value
    return replace(RunDefaults(**merged), passes=passes or ())


def _parse(text: str, place: str) -> RunDefaults:
    try:
        comment = RunDefaults(**_comment.make_context("run", shlex.split(text)).params)
    except click.NoSuchOption as error:
        problem = f"cannot hold {error.option_name}. It takes {ALLOWED}."
    except click.ClickException as error:
        problem = f"is malformed: {error.format_message()}"
    except ValueError as error:
        problem = f"is malformed: {error}."
    else:
        if not any("=" in output for output in comment.outputs):
            return comment
        problem = "cannot name a file to write. Give --out NAME=FILE on the command line."
    raise InputError(f"{place}: a `//! run:` comment {problem}")
