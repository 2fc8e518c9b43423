"""The groups of flags that commands share. Each group reaches a command as one record."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from metalwgsl.runtime.backend import Backend

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


@dataclass(frozen=True)
class SourceFlags:
    file: Path
    entry: str | None = None
    overrides: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    prelude: tuple[Path, ...] = ()


@dataclass(frozen=True)
class DeviceFlags:
    backend: str | None = None
    adapter: str | None = None

    def open(self) -> Backend:
        from metalwgsl.backends.selection import init  # `--help` does without NumPy.

        return init(self.backend, self.adapter)


@dataclass(frozen=True)
class LaunchFlags:
    inputs: tuple[str, ...] = ()
    threads: str | None = None
    workgroups: str | None = None
    decimal: str | None = None
    missing_as_nan: bool = False
    header: bool | None = None
    samplers: tuple[str, ...] = ()


@dataclass(frozen=True)
class PictureFlags:
    colormap: str | None = None
    value_range: tuple[float, float] | None = None
    every: int | None = None
    fps: int = 25

    @property
    def scales(self) -> bool:
        return self.colormap is not None or self.value_range is not None


def examples(*arguments: str) -> str:
    """The end of a command's help. Click does not rewrap a paragraph that opens with a backspace."""
    return "\b\nExamples:\n" + "\n".join(f"  metalwgsl {line}" for line in arguments)


def stacked(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, each: each(inner), reversed(decorators), function)


def _gathered(parameter: str, record: type[Any], options: Sequence[Decorator]) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def gather(**flags: Any) -> Any:
            values = {field.name: flags.pop(field.name) for field in dataclasses.fields(record)}
            return function(**flags, **{parameter: record(**values)})

        return stacked(*options)(gather)

    return decorate


def _positive_seconds(
    context: click.Context, parameter: click.Parameter, value: float | None
) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter(f"{value:g} is not a number of seconds above zero.")
    return value


def _two_ends(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> tuple[float, ...] | None:
    if text is None:
        return None
    ends = tuple(click.FLOAT(end, parameter, context) for end in text.split(","))
    if len(ends) != 2 or not -math.inf < ends[0] < ends[1] < math.inf:
        raise click.BadParameter("give two numbers, the lower first, such as -1,1.")
    return ends


entry_option = click.option("--entry", metavar="NAME", help="The entry point, if the file has several.")
set_option = click.option(
    "--set", "overrides", metavar="OVERRIDE=V", multiple=True, help="Give an `override` its value."
)
define_option = click.option(
    "-D", "defines", metavar="NAME[=V]", multiple=True, help="Define a name for the preprocessor."
)
include_option = click.option(
    "-I",
    "include_dirs",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Look here for included files and imported modules too.",
)
prelude_option = click.option(
    "--prelude",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Put this file's text before the kernel's.",
)
pass_option = click.option(
    "--pass",
    "passes",
    metavar="NAME[:THREADS]",
    multiple=True,
    help="Run these entry points in order, on shared bindings. NAME:@BINDING takes its workgroup counts from "
    "a buffer.",
)
in_option = click.option(
    "--in",
    "inputs",
    metavar="NAME=VALUE",
    multiple=True,
    help="Fill a binding, or a field such as params.dt. VALUE is a file, - for standard input, a list such "
    "as 1,2,3, or zeros:N, ones:N, arange:N, rand:N or randn:N.",
)
sampler_option = click.option(
    "--sampler",
    "samplers",
    metavar="[NAME=]WORDS",
    multiple=True,
    help="Set one sampler or all: nearest or linear; clamp, repeat or mirror; and any comparison, such as "
    "less. The default is linear,clamp.",
)
grid_options = stacked(
    click.option(
        "--threads",
        metavar="X[,Y[,Z]]",
        help="The grid in threads. The default is one for each element of the longest array.",
    ),
    click.option("--workgroups", metavar="X[,Y[,Z]]", help="The grid in workgroups."),
)
out_option = click.option(
    "--out",
    "outputs",
    metavar="NAME[=FILE]",
    multiple=True,
    help="Print this binding, or save it: .npy, .npz, .csv, .tsv, .txt, .json, .bin, .png, .jpg, an "
    "animation of the steps as .gif or .apng, or - for standard output. The default prints every "
    "writable binding.",
)
step_options = stacked(
    click.option(
        "--steps",
        metavar="N",
        type=click.IntRange(min=1),
        help="Run the kernel or the passes N times. --in NAME=step feeds a uniform the step's number.",
    ),
    click.option(
        "--swap",
        "swaps",
        metavar="A,B",
        multiple=True,
        help="Exchange two buffers or textures between steps.",
    ),
)
ignore_option = click.option(
    "--ignore",
    metavar="KIND[:LINE]",
    multiple=True,
    help="Let the sanitizer's findings of this kind pass, or only those at a line.",
)
timeout_option = click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    callback=_positive_seconds,
    help="Give up if the kernel takes longer.",
)
debug_option = click.option(
    "--debug", is_flag=True, help="Run the kernel's `//! print` and `//! assert` comments."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output."
)

source_options = _gathered(
    "source",
    SourceFlags,
    [
        click.argument("file", metavar="KERNEL.wgsl", type=click.Path(readable=False, path_type=Path)),
        entry_option,
        set_option,
        define_option,
        include_option,
        prelude_option,
    ],
)
device_options = _gathered(
    "device",
    DeviceFlags,
    [
        click.option(
            "--backend", metavar="B", help="wgpu, metal or interpreter. The default is the best here."
        ),
        click.option("--adapter", metavar="A", help="An index or part of a name from `metalwgsl devices`."),
    ],
)
launch_options = _gathered(
    "launch",
    LaunchFlags,
    [
        in_option,
        sampler_option,
        grid_options,
        click.option(
            "--decimal",
            type=click.Choice(["point", "comma"]),
            help="The decimal mark in text tables, where a file leaves it in doubt.",
        ),
        click.option("--missing-as-nan", is_flag=True, help="Read empty cells, NA and JSON's null as NaN."),
        click.option(
            "--header/--no-header",
            default=None,
            help="Whether a table's first row with numbers in it, such as years, names the columns.",
        ),
    ],
)
picture_options = _gathered(
    "style",
    PictureFlags,
    [
        click.option(
            "--colormap",
            metavar="NAME",
            help="Scale one-channel data into a picture, with a map such as gray, viridis or coolwarm.",
        ),
        click.option(
            "--range",
            "value_range",
            metavar="LOW,HIGH",
            callback=_two_ends,
            help="The values at the colour map's ends. The default is the least and the greatest.",
        ),
        click.option(
            "--every", metavar="N", type=click.IntRange(min=1), help="Steps for each frame of an animation."
        ),
        click.option(
            "--fps",
            metavar="N",
            type=click.IntRange(1, 50),
            default=PictureFlags.fps,
            show_default=True,
            help="Frames a second in an animation.",
        ),
    ],
)
