"""Taking small results from the mailbox, and checking by its tag that all submitted work ran."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.receipts import MAILBOX_BYTES, MAX_PARCEL_BYTES, Parcel
from metalwgsl.backends.wgpu.submission import Recorder, Submission, Submitter
from metalwgsl.backends.wgpu.transfers import Transfers
from metalwgsl.errors import DispatchError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.commands import WORD_BYTES

# A result shows in the mailbox some microseconds before wgpu says that its submission is done.
WATCH_SECONDS = 0.0002

# Submits a tail and a parcel, behind any launches that must come first.
Submit = Callable[[Recorder | None, Parcel], None]


class Mailbox:
    def __init__(self, submitter: Submitter, transfers: Transfers, capabilities: Capabilities) -> None:
        self._submitter = submitter
        self._transfers = transfers
        self._adapter = capabilities.adapter
        self._alignment = capabilities.limits.storage_offset_alignment
        self._watch_seconds = 0.0 if capabilities.device_type == "software" else WATCH_SECONDS
        self._confirmed = submitter.last
        self._cells: Any = None  # if the host sees the mailbox in place
        if submitter.device.keeps_mappings:
            mapping = native.Mapping(submitter.receipts.mailbox, for_writing=False)
            self._cells = mapping.lasting_view(submitter.device, MAILBOX_BYTES).view(np.uint32)
            self._words = self._cells.data

    def can_carry(self, offset: int, nbytes: int) -> bool:
        return offset % self._alignment + nbytes <= MAX_PARCEL_BYTES

    def read(self, buffer: native.Handle, offset: int, out: HostArray, submit: Submit) -> None:
        skipped = offset % self._alignment
        end = skipped + out.size
        parcel = self._submitter.receipts.parcel(buffer, offset - skipped, -(-end // WORD_BYTES))
        out.data[:] = self._fetch(parcel, submit)[skipped:end]

    def confirm(self) -> None:
        """Wait for submitted work, and raise if some of it did not run."""
        submitter = self._submitter
        last = submitter.last
        if last is not self._confirmed:
            if self._cells is not None:
                submitter.wait()
                if self._words[0] ^ self._words[1] == last.tag:
                    self._confirmed = last
                    return
            self._fetch(submitter.receipts.nothing, submitter.submit_alone)
        submitter.wait()

    def _fetch(self, parcel: Parcel, submit: Submit) -> bytes:
        submitter = self._submitter
        while True:
            if self._cells is None:
                cells = np.empty(2 * parcel.words, np.uint32)
                mailbox = submitter.receipts.mailbox
                self._transfers.read(mailbox, 0, cells.view(np.uint8), lambda tail: submit(tail, parcel))
                last = submitter.last
            else:
                submit(None, parcel)
                last = submitter.last
                submitter.prepare()
                arrived = self._watch(last) and last.parcel is parcel
                if arrived and (words := _opened(self._cells[: 2 * parcel.words].copy(), last.tag)):
                    self._confirmed = last
                    return words
                submitter.wait()
                cells = self._cells[: 2 * parcel.words].copy()
            if last.parcel is not parcel or submitter.last is not last:
                continue  # A signal handler or a finalizer has used the mailbox.
            if words := _opened(cells, last.tag):
                self._confirmed = last
                return words
            self._report(int(cells[0] ^ cells[1]))

    def _watch(self, submission: Submission) -> bool:
        """Whether the last word of its parcel appears soon."""
        words, tag, end = self._words, submission.tag, 2 * submission.parcel.words
        deadline = time.perf_counter() + self._watch_seconds
        while words[end - 2] ^ words[end - 1] != tag:
            if time.perf_counter() > deadline:
                return False
        return True

    def _report(self, tag: int) -> None:
        self._submitter.adopt_tag(tag)
        raise DispatchError(
            f"Some work did not run on {self._adapter}, and the driver gave no reason. The buffers that it "
            "was writing hold old or partial results. macOS stops a kernel that runs for more than a "
            "fraction of a second: split the work over several launches."
        )


def _opened(cells: NDArray[np.uint32], tag: int) -> bytes | None:
    """The words, if every one came with this tag."""
    words = cells[::2]
    return (
        words.tobytes() if (words ^ cells[1::2]).tobytes() == tag.to_bytes(4, "little") * len(words) else None
    )
