"""Launching a job several times, with buffers exchanged in between."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.inputs.textures import match_textures
from metalwgsl.cli.job import Job
from metalwgsl.cli.lookup import find_binding
from metalwgsl.kernel.graph import capture

# Waiting for the device this often keeps a progress bar true, and costs no measurable time.
PROGRESS_SECONDS = 0.1

Arguments = dict[str, object]
Swap = tuple[str, str]


def parse_swaps(flags: Sequence[str], job: Job) -> list[Swap]:
    swaps = []
    for flag in flags:
        names = [name.strip() for name in flag.split(",")]
        if len(names) != 2 or names[0] == names[1]:
            raise InputError(f"--swap {flag}: name two different bindings, as in --swap current,next.")
        first, second = (find_binding(job.info, name) for name in names)
        swaps.append((first.name, second.name))
        if first.name in job.textures and second.name in job.textures:
            match_textures(f"--swap {flag}", job.textures[first.name], job.textures[second.name])
            continue
        for binding in (first, second):
            if binding.space != "storage" or binding.name not in job.values:
                raise InputError(
                    f"--swap {flag}: `{binding.name}` is not a storage buffer that the kernel uses."
                )
        a, b = job.values[first.name], job.values[second.name]
        if first.type != second.type:
            raise InputError(
                f"--swap {flag}: `{first.name}` is {first.type}, but `{second.name}` is {second.type}."
            )
        if a.nbytes != b.nbytes:
            raise InputError(
                f"--swap {flag}: the two differ in length. Give them the same number of elements."
            )
    return swaps


def run_steps(
    job: Job, arguments: Arguments, steps: int, swaps: Sequence[Swap], every: int
) -> Iterator[Arguments]:
    """Launch `steps` times. After each `every` steps and after the last, yields that step's arguments."""
    if steps == 1:
        job.launch(arguments)
        yield arguments
        return
    cycle = _cycle(arguments, swaps, steps)
    with capture() as graph:
        for each in cycle:
            job.launch(each)
    can_replay = not job.at_step(0)  # A graph keeps its uniforms as they were.

    def launch(step: int, end: int) -> None:
        while step < end:
            if can_replay and step % len(cycle) == 0 and (cycles := (end - step) // len(cycle)):
                graph.replay(cycles)
                step += cycles * len(cycle)
            else:
                job.launch(cycle[step % len(cycle)] | job.at_step(step))
                step += 1

    with _progress(steps) as advance:
        done, stride = 0, len(cycle)
        while done < steps:
            end, start = min(done + stride, (done // every + 1) * every, steps), time.monotonic()
            launch(done, end)
            job.gpu.synchronize()
            advance(end - done)
            stride *= 2 if end - done == stride and time.monotonic() - start < PROGRESS_SECONDS else 1
            done = end
            if done % every == 0 or done == steps:
                yield cycle[(done - 1) % len(cycle)]


def _cycle(arguments: Arguments, swaps: Sequence[Swap], steps: int) -> list[Arguments]:
    """The arguments of each step, until the swaps bring every buffer back to its place."""
    cycle = [arguments]
    while len(cycle) < steps:
        following = dict(cycle[-1])
        for first, second in swaps:
            following[first], following[second] = following[second], following[first]
        if all(following[name] is argument for name, argument in arguments.items()):
            break
        cycle.append(following)
    return cycle


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        "steps",
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("steps", total=total)
        yield lambda count: bar.advance(task, count)
