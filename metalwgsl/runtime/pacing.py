"""When to submit the waiting launches.

The device should start on them while the host goes on, but each submission costs the host about 50 us and
the device about 20. So batches start small, and grow large only while the device has work in hand.
Work is a rough measure of a launch's time, in bytes moved.
"""

from __future__ import annotations

BATCH_LAUNCHES = 128
WORK_PER_LAUNCH = 8 << 20
WORK_PER_INVOCATION = 32
FIRST_BATCH_WORK = 512 << 20
MAX_IDLE_BATCH_WORK = 2 << 30
MAX_BUSY_BATCH_WORK = 64 << 30


def work_of(invocations: int, bound_bytes: int) -> int:
    """It is zero only for an empty grid."""
    return invocations and WORK_PER_LAUNCH + max(WORK_PER_INVOCATION * invocations, bound_bytes)


def next_batch_work(last: int, busy: bool) -> int:
    """`busy` says whether the device was still at work when the last batch was submitted."""
    return min(4 * last, MAX_BUSY_BATCH_WORK) if busy else min(2 * last, MAX_IDLE_BATCH_WORK)
