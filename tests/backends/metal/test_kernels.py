"""The tests of Kernel's arguments, graphs and timers, on the Metal backend and the stand-in."""

from tests.kernel.test_arguments import *  # noqa: F403
from tests.kernel.test_cases import *  # noqa: F403
from tests.kernel.test_graph_and_timer import *  # noqa: F403
