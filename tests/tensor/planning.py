"""Looking at what tensor operations plan."""

import metalwgsl as mw
from metalwgsl.tensor.fusion import queue
from metalwgsl.tensor.scheduling import plans


def forget_plans():
    plans._plans.clear()
    plans._templates.clear()
    for each in queue._queues.values():
        each._routines.clear()
        each._sole_turns.clear()


def pending_at_most(monkeypatch, backend, count):
    for name in "_most", "limit":
        monkeypatch.setattr(queue.queue_of(backend._device), name, count)


def launches_of(call):
    """The names of the launches that a call makes, and its result."""
    with mw.profile() as profile:
        result = call()
    return [launch.name for launch in profile.launches], result
