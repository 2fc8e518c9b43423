"""Running something at a chosen line of the package, as a signal handler could."""

import itertools
import sys
from pathlib import Path

import metalwgsl

PACKAGE = Path(metalwgsl.__file__).parent
WATCHED = tuple(
    str(PACKAGE / part)
    for part in ("runtime", "backends", "kernel/kernel.py", "kernel/graph.py", "tensor/fusion/queue.py")
)


def at_every_line(action, intrusion, visits=2):
    """Call `action` again and again, with `intrusion` before another of its lines each time.

    It yields each place, after the call. The intrusion is an exception's class, or a function. A line
    is tried at its first `visits` visits, since a wait's later polls add nothing new.
    """
    tried = set()
    for attempt in itertools.count():
        place = _intrude_once(action, intrusion, tried, visits)
        if place is None:
            assert attempt > 10, "The action hardly ran any of the package."
            return
        tried.add(place)
        yield place


def _intrude_once(action, intrusion, tried, most_visits):
    visits, chosen = {}, []

    def on_line(frame, event, argument):
        if event == "line" and not chosen:
            line = frame.f_code.co_filename, frame.f_lineno
            visits[line] = visits.get(line, 0) + 1
            if visits[line] <= most_visits and (*line, visits[line]) not in tried:
                chosen.append((*line, visits[line]))
                if isinstance(intrusion, type):
                    raise intrusion
                intrusion()
        return on_line

    earlier = sys.gettrace()
    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename.startswith(WATCHED) else None)
    try:
        action()
    except KeyboardInterrupt:
        assert chosen
    else:
        assert not (chosen and isinstance(intrusion, type)), f"The interrupt at {chosen} was swallowed."
    finally:
        sys.settrace(earlier)
    return chosen[0] if chosen else None
