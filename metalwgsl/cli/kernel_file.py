"""From a file and its flags to a kernel. Nothing here opens a device."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from metalwgsl.cli.comments import RunDefaults, run_defaults
from metalwgsl.cli.failures import InputError, blamed_on_input
from metalwgsl.cli.numbers import parse_number
from metalwgsl.cli.options import SourceFlags
from metalwgsl.wgsl.preprocess.macros import is_define_name
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.entry_point import choose_entry
from metalwgsl.wgsl.reflect.overrides import checked_overrides
from metalwgsl.wgsl.reflect.program import Program, compute_entry_points, survey
from metalwgsl.wgsl.semantics import MissingOverride, Semantics
from metalwgsl.wgsl.source import Source, read_source, user_source
from metalwgsl.wgsl.syntax.parser import parse

if TYPE_CHECKING:
    from metalwgsl.kernel.kernel import Kernel


class KernelFile:
    """A WGSL file, with the command line's flags laid over those of its `//! run:` comments."""

    def __init__(
        self, flags: SourceFlags, text: str | None = None, passes: tuple[str, ...] | None = None
    ) -> None:
        """`passes` is as in `run_defaults`."""
        if passes and flags.entry:
            raise InputError("Give --entry or --pass, not both.")
        self.flags = flags
        self.path = Path("/dev/stdin") if str(flags.file) == "-" else flags.file
        with blamed_on_input():
            self.text = read_source(self.path) if text is None else text
        self.defaults = run_defaults(user_source(self.text, str(self.path)), flags.entry, passes)
        self.defines = dict(map(parse_define, self.defaults.defines + flags.defines))
        self.prelude = (*(self.path.parent / each for each in self.defaults.prelude), *flags.prelude)

    def defaults_for(self, entry: str) -> RunDefaults:
        """What the comments say of one entry point."""
        return run_defaults(user_source(self.text, str(self.path)), entry)

    @cached_property
    def source(self) -> Source:
        """The preprocessed text."""
        folders = self.flags.include_dirs
        return preprocess(
            self.text, path=self.path, defines=self.defines, include_dirs=folders, prelude=self.prelude
        )

    @cached_property
    def entry_points(self) -> list[str]:
        return compute_entry_points(self.source)

    @cached_property
    def entry(self) -> str:
        """The entry point that was asked for, or the only one."""
        module = parse(self.source)
        if not self.entry_points:
            return choose_entry(self.source, module, None).name  # It words the refusal.
        with blamed_on_input("Choose with --entry NAME. `metalwgsl run` also takes several, with --pass."):
            return choose_entry(self.source, module, self.defaults.entry).name

    @cached_property
    def overrides(self) -> dict[str, object]:
        semantics = Semantics(self.source, parse(self.source))
        values: dict[str, object] = {}
        for settings in (self.defaults.overrides, self.flags.overrides):
            given = dict(map(parse_override, settings))
            with blamed_on_input():
                values.update(checked_overrides(semantics, given) if given else {})
        return values

    def each_entry(self) -> list[KernelFile]:
        """The file once for each entry point, or for the one that the command line names."""
        names = [self.entry] if self.flags.entry else self.entry_points
        return [KernelFile(dataclasses.replace(self.flags, entry=name), self.text) for name in names]

    def survey(self) -> Program:
        """What is known of the entry point. Only the overrides that decide a size need values."""
        with _asking_for_overrides():
            return survey(self.source, self.entry, self.overrides)

    def kernel(self, debug: bool = False, entry: str | None = None) -> Kernel:
        """The kernel, not yet compiled."""
        from metalwgsl.kernel.definition import Definition  # `inspect` does without the launch path.
        from metalwgsl.kernel.kernel import kernel_of

        source, folders = self.source, self.flags.include_dirs
        if entry is not None:
            with blamed_on_input():
                choose_entry(source, parse(source), entry)
        settings = entry or self.entry, self.overrides, dict[str, object](self.defines), folders, debug
        with _asking_for_overrides():
            return kernel_of(Definition(self.text, self.path, *settings, source, prelude=self.prelude))


@contextmanager
def _asking_for_overrides() -> Iterator[None]:
    try:
        yield
    except MissingOverride as error:
        raise InputError(
            f"{error.file}:{error.line}: the override `{error.name}` has no default. "
            f"Add --set {error.name}=VALUE."
        ) from None


def parse_define(flag: str) -> tuple[str, str]:
    name, equals, value = flag.partition("=")
    if not is_define_name(name):
        raise InputError(f"-D {flag}: write -D NAME or -D NAME=VALUE.")
    return name, value if equals else "1"


def parse_override(flag: str) -> tuple[str, object]:
    name, _, text = flag.partition("=")
    value = parse_number(text)
    if value is None:
        raise InputError(f"--set {flag}: write --set NAME=VALUE, where VALUE is a number, true or false.")
    return name.strip(), value
