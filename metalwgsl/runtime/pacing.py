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
# macOS kills a command buffer after some hundreds of milliseconds. An M1 does this much in about 30.
MAX_WATCHED_BATCH_WORK = 2 << 30
# A GPU does about this many operations in the time that it moves a byte.
OPERATIONS_PER_BYTE = 16
# For a user's kernel, whose arithmetic is a guess: the operations in a pass of a loop, and the passes
# of loops whose bounds are not constant.
OPERATIONS_PER_PASS = 128
ASSUMED_PASSES = 4096


def work_of(invocations: int, bound_bytes: int, operations: int = 0) -> int:
    """It is zero only for an empty grid."""
    busiest = max(WORK_PER_INVOCATION * invocations, bound_bytes, operations // OPERATIONS_PER_BYTE)
    return invocations and WORK_PER_LAUNCH + busiest


def guess_operations(loop_passes: int | None) -> int:
    """For one invocation."""
    return OPERATIONS_PER_PASS * (ASSUMED_PASSES if loop_passes is None else loop_passes)


def next_batch_work(last: int, busy: bool) -> int:
    """`busy` says whether the device was still at work when the last batch was submitted."""
    return min(4 * last, MAX_BUSY_BATCH_WORK) if busy else min(2 * last, MAX_IDLE_BATCH_WORK)
