"""Where a block's time goes: its launches, compiles, waits and transfers."""

from __future__ import annotations

import html
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metalwgsl.errors import DispatchError
from metalwgsl.kernel.timing import Stopwatches
from metalwgsl.runtime.driver import Timing
from metalwgsl.runtime.listening import HostEvent

HEADINGS = ("kernel", "launches", "total", "mean", "share")
MAX_NAME_COLUMNS = 60


@dataclass(frozen=True)
class ProfiledLaunch:
    """One launch in a profile."""

    name: str
    seconds: float
    start: float  # in seconds since the block began


class Profiler(Stopwatches):
    def __init__(self) -> None:
        super().__init__(Timing.LAUNCHES)
        self.events: list[HostEvent] = []
        self.start = self.end = time.perf_counter()

    def note(self, event: HostEvent) -> None:
        self.events.append(event)


class Profile:
    """What `profile` recorded. Print it for a table by kernel."""

    def __init__(self) -> None:
        self._profiler = Profiler()

    @property
    def launches(self) -> list[ProfiledLaunch]:
        """The launches in order. Each has a `name`, its `seconds`, and its `start` within the block."""
        profiler = self._finished()
        launches = [
            ProfiledLaunch(name, end - start, start - profiler.start)
            for stopwatch in profiler.by_queue.values()
            for name, start, end in stopwatch.spans
        ]
        return launches if len(profiler.by_queue) == 1 else sorted(launches, key=lambda each: each.start)

    @property
    def is_device_time(self) -> bool:
        """False if an adapter has no timestamps. Each launch was then waited for, and timed by the host."""
        return all(stopwatch.has_clock for stopwatch in self._finished().by_queue.values())

    @property
    def compiles(self) -> int:
        """How many kernels were compiled."""
        return len(self._events("compile"))

    @property
    def waits(self) -> int:
        """How often the host waited for a device, to read a result or to synchronize."""
        return len(self._events("read", "synchronize"))

    @property
    def uploaded(self) -> int:
        """Bytes copied to devices, not counting the uniforms that travel with a launch."""
        return sum(event.nbytes for event in self._events("write"))

    @property
    def downloaded(self) -> int:
        """Bytes copied to the host."""
        return sum(event.nbytes for event in self._events("read"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a trace that ui.perfetto.dev opens, with a track for the host and one for each device.

        Args:
            path: The JSON file to write.
        """
        profiler = self._finished()
        host = [
            (f"{kind} {subject}".strip(), start, end, {"bytes": nbytes} if nbytes else {})
            for kind, subject, nbytes, start, end in profiler.events
        ]
        tracks = [("host", host)] + [
            (queue.driver.capabilities.adapter, [(*span, {}) for span in stopwatch.spans])
            for queue, stopwatch in profiler.by_queue.items()
        ]
        events: list[dict[str, Any]] = []
        for number, (title, slices) in enumerate(tracks, 1):
            track = {"pid": 1, "tid": number}
            events.append({"ph": "M", "name": "thread_name", "args": {"name": title}, **track})
            for name, start, end, details in slices:
                times = {"ts": (start - profiler.start) * 1e6, "dur": (end - start) * 1e6}
                events.append({"ph": "X", "name": name, **times, "args": details, **track})
        Path(path).write_text(json.dumps({"traceEvents": events}), encoding="utf-8")

    def __repr__(self) -> str:
        if not self._profiler.stopped:
            return "<a profile whose block has not ended>"
        rows = [(_shortened(name), *figures) for name, *figures in [HEADINGS, *self._rows()]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
            for name, *figures in rows
        ]
        return "\n".join([*lines, *self._summary()])

    def _repr_html_(self) -> str | None:
        if not self._profiler.stopped:
            return None
        rows = [("th", HEADINGS)] + [("td", row) for row in self._rows()]
        table = "".join(
            "<tr>"
            + "".join(
                f'<{tag} style="text-align: {"right" if column else "left"}">{html.escape(text)}</{tag}>'
                for column, text in enumerate(row)
            )
            + "</tr>"
            for tag, row in rows
        )
        return f"<table>{table}</table><p>{'<br>'.join(map(html.escape, self._summary()))}</p>"

    def _finished(self) -> Profiler:
        if not self._profiler.stopped:
            raise DispatchError("This profile has no result yet. Read it after its `with` block.")
        return self._profiler

    def _events(self, *kinds: str) -> list[HostEvent]:
        return [event for event in self._finished().events if event.kind in kinds]

    def _rows(self) -> list[tuple[str, str, str, str, str]]:
        """The kernel that took longest comes first."""
        by_name = defaultdict(list)
        for launch in self.launches:
            by_name[launch.name].append(launch.seconds)
        totals = sorted(((sum(times), len(times), name) for name, times in by_name.items()), reverse=True)
        whole = sum(total for total, _, _ in totals) or 1.0
        return [
            (name, f"{count:,}", _duration(total), _duration(total / count), f"{total / whole:.0%}")
            for total, count, name in totals
        ]

    def _summary(self) -> list[str]:
        def spent(*kinds: str) -> str:
            return _duration(sum(event.end - event.start for event in self._events(*kinds)))

        launches, clock = self.launches, "the device's" if self.is_device_time else "the host's"
        busy, block = sum(each.seconds for each in launches), self._profiler.end - self._profiler.start
        return [
            f"Launches: {len(launches):,}, for {_duration(busy)} by {clock} clock, "
            f"in a block of {_duration(block)}.",
            f"Compiles: {self.compiles:,}, for {spent('compile')}. "
            f"Waits: {self.waits:,}, for {spent('read', 'synchronize')}.",
            f"Uploaded: {self.uploaded:,} bytes. Downloaded: {self.downloaded:,} bytes.",
        ]


@contextmanager
def profile() -> Iterator[Profile]:
    """Record each launch, compile, wait and transfer in the block, and wait for the launches at its end.

    Each launch is timed alone, which adds a few microseconds to it. To time a whole block, use `timer`.

    Returns:
        A context manager that gives the Profile.

    >>> with mw.profile() as p:
    ...     total = mw.asarray(np.ones(256, np.float32)).sum().item()
    >>> len(p.launches), p.waits, p.uploaded, p.downloaded
    (1, 1, 1024, 4)
    """
    result = Profile()
    with result._profiler.running():
        result._profiler.start = time.perf_counter()
        yield result
    result._profiler.end = time.perf_counter()


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1.0) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.1f} {unit}"


def _shortened(name: str) -> str:
    return name if len(name) <= MAX_NAME_COLUMNS else name[: MAX_NAME_COLUMNS - 3] + "..."
