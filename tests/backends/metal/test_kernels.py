"""The tests of Kernel's arguments, graphs and timers, on the Metal backend and the stand-in."""

from tests.kernel.test_arguments import *  # noqa: F403
from tests.kernel.test_cases import *  # noqa: F403
from tests.kernel.test_graph_and_timer import *  # noqa: F403
from tests.kernel.test_indirect import *  # noqa: F403

# On Metal a binding can be as large as any buffer.
del test_a_device_buffer_over_the_binding_limit_is_refused  # noqa: F821
