"""Random programs give the same bits on each driver as on the interpreter."""

import pytest

from tests.targets import DRIVER_TARGETS
from tests.wgsl.lower.differential import faults

pytestmark = pytest.mark.device

PROGRAMS_FOR_EACH_TARGET = 8


@pytest.mark.parametrize("target", DRIVER_TARGETS)
def test_random_programs_match_the_interpreter_to_the_bit(target):
    first = PROGRAMS_FOR_EACH_TARGET * DRIVER_TARGETS.index(target)
    assert faults([target], range(first, first + PROGRAMS_FOR_EACH_TARGET)) == []
