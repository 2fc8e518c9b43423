"""One timing of a kernel or of its variants, from its flags to its report."""

from __future__ import annotations

import dataclasses
import itertools
import math
import statistics
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

from metalwgsl.cli.commands.running import Run
from metalwgsl.cli.commands.steps import parse_swaps
from metalwgsl.cli.console import counted, format_bytes, format_seconds, print_table, say
from metalwgsl.cli.failures import InputError, blamed_on_input
from metalwgsl.cli.job import Job, prepare
from metalwgsl.cli.kernel_file import KernelFile
from metalwgsl.cli.numbers import parse_number
from metalwgsl.cli.passes import Pass
from metalwgsl.errors import GpuError
from metalwgsl.kernel.grids import workgroups_for
from metalwgsl.kernel.kernel import Kernel, definition_of
from metalwgsl.runtime.backend import device_of
from metalwgsl.runtime.waiting import time_limit
from metalwgsl.tensor.bandwidth import measure_bandwidth
from metalwgsl.tuning.progress import progress_line
from metalwgsl.tuning.rehearsal import Rehearsal, Workspace
from metalwgsl.tuning.search import Ranking, rank, time_in_turns
from metalwgsl.tuning.space import Space, spell

Tunings = dict[str, list[str]]


@dataclass
class Bench(Run):
    tunings: tuple[str, ...] = ()

    def _run(self, stdout: BinaryIO | None) -> dict[str, Any]:
        tunings = _parse_tunings(self.tunings)
        self.context.paths.add(self.source.file)
        file = _with_starting_values(KernelFile(self.source), tunings)
        self.context.paths.update(file.source.files)
        report = {}
        if self.outputs or self.sanitize or self.debug:
            report = Run._run(dataclasses.replace(self, source=file.flags), stdout)
        if report.get("findings"):
            return report

        kernel = file.kernel()
        space = _space(kernel, tunings) if tunings else None
        job = prepare(file, [kernel], self.device.open(), self.launch, self.context)
        swaps = parse_swaps(self.swaps or file.defaults.swaps, job)
        workspace = Workspace(job.gpu, job.values | _uniforms(job), self.steps or file.defaults.steps, swaps)
        for note in () if report else dict.fromkeys(job.notes):
            say(note, dim=True)
        with time_limit(self.timeout), progress_line(f"{kernel.info.entry_point}: ") as progress:
            if space is None:
                ranking, fastest = None, Rehearsal(kernel, job.grid, workspace)
                fastest.warm_up()
                time_in_turns([fastest], progress)
            else:
                ranking = rank(space, job.grid, workspace, progress)
                fastest = ranking.ranked[0].rehearsal
        bandwidth = measure_bandwidth(backend=job.gpu)

        report |= {"backend": job.gpu.name, "adapter": job.gpu.capabilities.adapter, **_figures(fastest)}
        report |= {"is_device_time": fastest.is_device_time, "bandwidth": bandwidth}
        if ranking is not None:
            report |= _ranking_record(ranking)
        if not self.as_json:
            _say_report(dataclasses.replace(job, passes=[Pass(fastest.kernel, job.grid)]), report, ranking)
        return report


def _parse_tunings(flags: tuple[str, ...]) -> Tunings:
    tunings: Tunings = {}
    for flag in flags:
        name, _, listed = flag.partition("=")
        values = [value.strip() for value in listed.split(",")]
        if not name.strip().isidentifier() or not all(values):
            raise InputError(f"--tune {flag}: write a name and its values, as in --tune WG=64,128,256.")
        tunings.setdefault(name.strip(), []).extend(values)
    return tunings


def _with_starting_values(file: KernelFile, tunings: Tunings) -> KernelFile:
    """A tuned name with no default gets its first value. Until the file loads, its kind is unknown."""
    firsts = [f"{name}={values[0]}" for name, values in tunings.items()]
    for kinds in itertools.product((None, "override", "define"), repeat=len(tunings)):
        overrides = [first for first, kind in zip(firsts, kinds, strict=True) if kind == "override"]
        defines = [first for first, kind in zip(firsts, kinds, strict=True) if kind == "define"]
        flags = dataclasses.replace(
            file.flags, overrides=(*overrides, *file.flags.overrides), defines=(*defines, *file.flags.defines)
        )
        with suppress(GpuError):
            started = KernelFile(flags, file.text)
            definition_of(started.kernel()).program.check()
            return started
    return file


def _space(kernel: Kernel, tunings: Tunings) -> Space:
    options: dict[str, list[object]] = {}
    for name, texts in tunings.items():
        numbers = [parse_number(text) for text in texts]
        if name in kernel.info.overrides and None in numbers:
            raise InputError(f"--tune {name}={','.join(texts)}: an override takes numbers, true or false.")
        options[name] = list(numbers if name in kernel.info.overrides else texts)
    with blamed_on_input():
        space = Space(kernel, options)
        space.check_defines()
    return space


def _uniforms(job: Job) -> dict[str, Any]:
    """Packed once, so that a timing by the host's clock leaves packing out."""
    small = {
        name: value for name, value in job.values.items() if job.kernel.info.bindings[name].space != "storage"
    }
    return dataclasses.replace(job, values=small).upload()


def _figures(rehearsal: Rehearsal) -> dict[str, Any]:
    lower, _, upper = statistics.quantiles(rehearsal.samples, method="inclusive")
    seconds = rehearsal.seconds
    return {
        "median_seconds": seconds,
        "spread_seconds": upper - lower,
        "samples": len(rehearsal.samples),
        "bound_bytes": rehearsal.bound_bytes,
        "bytes_per_second": rehearsal.bound_bytes / seconds if seconds else 0.0,
    }


def _ranking_record(ranking: Ranking) -> dict[str, Any]:
    return {
        "ranked": [{"choices": choices, **_figures(rehearsal)} for choices, rehearsal in ranking.ranked],
        "rejected": [refusal._asdict() for refusal in ranking.rejected],
        "skipped": [refusal._asdict() for refusal in ranking.skipped],
    }


def _say_report(job: Job, report: dict[str, Any], ranking: Ranking | None) -> None:
    if ranking is not None:
        _say_ranking(job, report, ranking)
    info, capabilities = job.kernel.info, job.gpu.capabilities
    workgroups = counted(math.prod(workgroups_for(info, job.grid, {})), "workgroup")
    say(f"`{info.entry_point}`, {workgroups}, on {device_of(job.gpu).label}", dim=True)
    clock = "device" if report["is_device_time"] else "host"
    say(f"Median     {format_seconds(report['median_seconds'])} of {clock} time for one launch", bold=True)
    spread = format_seconds(report["spread_seconds"])
    say(f"Spread     {spread} across the middle half of {report['samples']} samples")
    say(f"Bound      {format_bytes(report['bound_bytes'])}, at {_rate(report['bytes_per_second'])}")
    share = report["bytes_per_second"] / report["bandwidth"]
    say(f"Bandwidth  {_rate(report['bandwidth'])} measured, of which that is {share:.0%}")
    if capabilities.device_type == "software":
        say("This adapter is software, so its times say nothing about a GPU's.", dim=True)
    elif share > 1:
        say("Over 100%: the data fits in a cache, or the kernel touches only part of it.", dim=True)


def _say_ranking(job: Job, report: dict[str, Any], ranking: Ranking) -> None:
    choices, fastest = ranking.ranked[0]
    figures = ["Median", "Spread", "Bound", "Time / best"]
    rows = [
        [
            place,
            *each["choices"].values(),
            format_seconds(each["median_seconds"]),
            format_seconds(each["spread_seconds"]),
            _rate(each["bytes_per_second"]),
            f"{each['median_seconds'] / fastest.seconds if fastest.seconds else 1:.2f}",
        ]
        for place, each in enumerate(report["ranked"], 1)
    ]
    header = ["Rank", *choices, *figures]
    print_table(header, rows, right=header)
    for verdict, refusals in (("Rejected", ranking.rejected), ("Skipped", ranking.skipped)):
        for refusal in refusals:
            say(f"{verdict} {spell(refusal.choices)}: {refusal.reason}")
    overrides = job.kernel.info.overrides
    flags = (
        f"{'--set' if name in overrides else '-D'} {spell({name: value})}" for name, value in choices.items()
    )
    say(f"Fastest: {' '.join(flags)}\n", bold=True)


def _rate(bytes_per_second: float) -> str:
    if bytes_per_second >= 1e9:
        return f"{bytes_per_second / 1e9:,.1f} GB/s"
    return f"{bytes_per_second / 1e6:,.2f} MB/s"
