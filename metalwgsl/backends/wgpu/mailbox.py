"""Taking small results from the mailbox, and checking by its tag that all submitted work ran."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from metalwgsl.backends.wgpu import native
from metalwgsl.backends.wgpu.receipts import MAILBOX_BYTES, MAX_PARCEL_BYTES, SEALS, Parcel
from metalwgsl.backends.wgpu.submission import Recorder, Submission, Submitter
from metalwgsl.backends.wgpu.transfers import Transfers
from metalwgsl.errors import DispatchError
from metalwgsl.host.conversion import HostArray
from metalwgsl.runtime.capabilities import Capabilities
from metalwgsl.runtime.commands import WORD_BYTES

# A result shows in the mailbox some microseconds before wgpu says that its submission is done.
WATCH_SECONDS = 0.0002

# Submits a tail and a parcel, behind any launches that must come first.
Submit = Callable[[Recorder | None, Parcel], Submission]


class Mailbox:
    def __init__(self, submitter: Submitter, transfers: Transfers, capabilities: Capabilities) -> None:
        self._submitter = submitter
        self._transfers = transfers
        self._adapter = capabilities.adapter
        self._alignment = capabilities.limits.storage_offset_alignment
        self._watch_seconds = 0.0 if capabilities.device_type == "software" else WATCH_SECONDS
        self._confirmed = submitter.last
        self._in_place = submitter.device.keeps_mappings
        if self._in_place:
            mapping = native.Mapping(submitter.receipts.mailbox, for_writing=False)
            self._cells = mapping.lasting_view(submitter.device, MAILBOX_BYTES).view(np.uint32)
            self._words: Any = self._cells.data  # quicker for one word

    def read(self, buffer: native.Handle, offset: int, out: HostArray, submit: Submit) -> bool:
        """False if the bytes are too many for it."""
        skipped = offset % self._alignment
        end = skipped + out.size
        if end > MAX_PARCEL_BYTES:
            return False
        parcel = self._submitter.receipts.parcel(buffer, offset - skipped, -(-end // WORD_BYTES))
        out.data[:] = self._fetch(parcel, submit).data.cast("B")[skipped:end]
        return True

    def confirm(self) -> None:
        """Wait for submitted work, and raise if some of it did not run."""
        submitter = self._submitter
        last = submitter.last
        if self._in_place:
            submitter.prepare()
            submitter.wait()
            if self._words[0] ^ self._words[SEALS] == last.tag:
                return
        if last is not self._confirmed:
            self._fetch(submitter.receipts.nothing, submitter.submit_alone)
        submitter.wait()

    def _fetch(self, parcel: Parcel, submit: Submit) -> NDArray[np.uint32]:
        submitter, count = self._submitter, parcel.words
        while True:
            if self._in_place:
                sent, cells = submit(None, parcel), self._cells
            else:
                sent, cells = self._copied(parcel, submit)
            words, seals = cells[:count], cells[SEALS : SEALS + count]
            tags = sent.tag.to_bytes(WORD_BYTES, "little") * count
            if self._in_place:
                self._watch(count - 1, sent.tag)
            for _ in range(2):
                found = words.copy()
                if (found ^ seals).tobytes() == tags:
                    self._confirmed = sent
                    return found
                submitter.wait()
            tag = int(words[0] ^ seals[0])
            if submitter.last is sent:  # Otherwise a signal handler or a finalizer has used the mailbox.
                self._report(tag)

    def _watch(self, word: int, tag: int) -> None:
        """Spin for a short while, until that word is sealed."""
        words, deadline = self._words, time.perf_counter() + self._watch_seconds
        self._submitter.prepare()
        while words[word] ^ words[SEALS + word] != tag and time.perf_counter() < deadline:
            pass

    def _copied(self, parcel: Parcel, submit: Submit) -> tuple[Submission, NDArray[np.uint32]]:
        cells, sent = np.empty(SEALS + parcel.words, np.uint32), []
        mailbox = self._submitter.receipts.mailbox
        self._transfers.read(mailbox, 0, cells.view(np.uint8), lambda tail: sent.append(submit(tail, parcel)))
        return sent[0], cells

    def _report(self, tag: int) -> NoReturn:
        self._submitter.adopt_tag(tag)
        raise DispatchError(
            f"Some work did not run on {self._adapter}, and the driver gave no reason. The buffers that it "
            "was writing hold old or partial results. macOS stops a kernel that runs for more than a "
            "fraction of a second: split the work over several launches."
        )
