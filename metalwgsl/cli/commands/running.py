"""One run of a kernel, from its flags to its report."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from metalwgsl.cli.commands.steps import Swap, parse_swaps, run_steps
from metalwgsl.cli.console import counted, format_seconds, print_json, say
from metalwgsl.cli.display import show
from metalwgsl.cli.failures import KERNEL_FAULT, InputError
from metalwgsl.cli.formats.contents import ReadContext
from metalwgsl.cli.job import Job, prepare
from metalwgsl.cli.kernel_file import KernelFile
from metalwgsl.cli.options import DeviceFlags, LaunchFlags, PictureFlags, SourceFlags
from metalwgsl.cli.outputs import Output, plan_outputs, steps_per_frame, wants_standard_output, write_outputs
from metalwgsl.cli.passes import Counts, Pass
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.kernel.grids import workgroups_for
from metalwgsl.kernel.timing import Timer, timer
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.waiting import DispatchTimeoutError, time_limit

if TYPE_CHECKING:
    from metalwgsl.backends.interpreter import InterpreterBackend
    from metalwgsl.backends.interpreter.findings import Finding


@dataclass
class Run:
    source: SourceFlags
    launch: LaunchFlags
    device: DeviceFlags
    style: PictureFlags
    outputs: tuple[str, ...]
    as_json: bool
    steps: int | None
    swaps: tuple[str, ...]
    timeout: float | None
    sanitize: bool
    ignore: tuple[str, ...]
    debug: bool
    passes: tuple[str, ...] | None = None  # None for a command that takes one entry point
    context: ReadContext = field(default_factory=ReadContext)
    written: set[Path] = field(default_factory=set)

    def once(self) -> int:
        """Returns the exit status."""
        piped = wants_standard_output(self.outputs)
        if piped and self.as_json:
            raise InputError(
                "--json and --out NAME=- both need standard output. Drop one, or use NAME=json:-."
            )
        stdout = sys.stdout
        # Where a program reads standard output, all that is meant for people goes to standard error.
        with redirect_stdout(sys.stderr if piped or self.as_json else stdout):
            report = self._run(stdout.buffer if piped else None)
        if self.as_json:
            print_json(report)
        return KERNEL_FAULT if report.get("findings") else 0

    def _run(self, stdout: BinaryIO | None) -> dict[str, Any]:
        self.context.paths.add(self.source.file)
        file = KernelFile(self.source, passes=self.passes)
        self.context.paths.update(file.source.files)
        names = [each.partition(":")[0] for each in file.defaults.passes] or [file.entry]
        kernels = {name: file.kernel(self.debug, name) for name in names}
        job = prepare(
            file, [kernels[name] for name in names], self._open_backend(), self.launch, self.context
        )
        outputs = plan_outputs(self.outputs or file.defaults.outputs, job, self.style)
        steps = self.steps or file.defaults.steps or 1
        swaps = parse_swaps(self.swaps or file.defaults.swaps, job)
        _say_notes(job)

        clock, states = self._execute(job, steps, swaps, outputs)
        values = {name: frames[-1] for name, frames in states.items()}
        findings = cast("InterpreterBackend", job.gpu).take_findings() if self.sanitize else []
        if not findings:
            self.written.update(each.file.path for each in outputs if each.file and each.file.path)
            write_outputs(outputs, states, self.style, stdout, job.notes)
            _say_notes(job)

        report: dict[str, Any] = {"backend": job.gpu.name, "adapter": job.gpu.capabilities.adapter}
        if self.as_json:
            report["outputs"] = {each.part.name: each.as_json(values[each.part.name]) for each in outputs}
        else:
            _say_outputs(outputs, values, saved=not findings)
            say(_summary(job, steps, clock), dim=True)
        if self.sanitize:
            report["findings"] = [_finding_record(finding) for finding in findings]
            for finding in findings:
                say(str(finding))
            say(
                f"The sanitizer found {counted(len(findings), 'fault') if findings else 'no faults'}.",
                bold=True,
            )
        return report

    def _open_backend(self) -> Backend:
        if not self.sanitize:
            if self.ignore:
                raise InputError("--ignore is for the findings of --sanitize. Add that, or drop --ignore.")
            return self.device.open()
        if self.device.backend not in (None, "interpreter"):
            raise InputError(f"--sanitize runs on the interpreter. Drop --backend {self.device.backend}.")
        from metalwgsl.backends.interpreter import InterpreterBackend
        from metalwgsl.backends.interpreter.findings import parse_ignored

        size = InterpreterBackend.init(self.device.adapter).capabilities.subgroup_size
        try:
            return InterpreterBackend(subgroup_size=size, sanitize=True, ignored=parse_ignored(self.ignore))
        except ValueError as error:
            raise InputError(str(error)) from None

    def _execute(
        self, job: Job, steps: int, swaps: list[Swap], outputs: list[Output]
    ) -> tuple[Timer, dict[str, list[HostArray]]]:
        """Also the value of each output, or for an animation its value at each frame."""
        arguments, every = job.upload(), steps_per_frame(outputs, job, steps, self.style)
        animated = {each.part for each in outputs if each.is_animation}
        states: dict[str, list[HostArray]] = {each.part.name: [] for each in outputs}

        def keep(parts: set[Field]) -> None:
            results = {name: job.download(name, arguments[name]) for name in {part.path[0] for part in parts}}
            for part in parts:
                states[part.name].append(part.within(results[part.binding.name]))

        with _bounded(self.timeout):
            with timer() as clock:
                for latest in run_steps(job, dict(arguments), steps, swaps, every):
                    arguments.update(latest)
                    keep(animated)
            keep({each.part for each in outputs} - animated)
        return clock, states


@contextmanager
def _bounded(seconds: float | None) -> Iterator[None]:
    try:
        with time_limit(seconds):
            yield
    except DispatchTimeoutError:
        raise DispatchTimeoutError(
            f"The kernel timed out: it did not finish within {seconds:g} s. "
            "Raise --timeout, or look for an endless loop with --sanitize."
        ) from None


def _say_notes(job: Job) -> None:
    for note in dict.fromkeys(job.notes):
        say(note, dim=True)
    job.notes.clear()


def _say_outputs(outputs: list[Output], values: dict[str, HostArray], saved: bool) -> None:
    for output in outputs:
        if output.file is None:
            show(output.part, values[output.part.name])
        elif output.file.path is not None:
            say(f"{'Saved' if saved else 'Did not save'} `{output.part.name}` in {output.file.path}.")


def _summary(job: Job, steps: int, clock: Timer) -> str:
    time = f"{format_seconds(clock.seconds)} of {'device' if clock.is_device_time else 'host'} time"
    if steps > 1:
        time = f"{steps:,} steps in {time}, {format_seconds(clock.seconds / steps)} each"
    return f"Ran {', then '.join(map(_described, job.passes))}, on {device_of(job.gpu).label}: {time}."


def _described(each: Pass) -> str:
    info = each.kernel.info
    if isinstance(each.grid, Counts):
        return f"`{info.entry_point}`, with its grid in `{each.grid.binding}`"
    workgroups = workgroups_for(info, each.grid, {})
    plural = "s" * (math.prod(workgroups) != 1)
    return f"`{info.entry_point}`, {_sides(workgroups)} workgroup{plural} of {_sides(info.workgroup_size)}"


def _sides(counts: tuple[int, ...]) -> str:
    while len(counts) > 1 and counts[-1] == 1:
        counts = counts[:-1]
    return "x".join(map(str, counts))


def _finding_record(finding: Finding) -> dict[str, object]:
    public = {name: value for name, value in dataclasses.asdict(finding).items() if not name.startswith("_")}
    return {**public, "message": str(finding)}
