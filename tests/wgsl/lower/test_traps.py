"""Valid WGSL that naga or a driver gets wrong unless it is lowered."""

import pytest

import metalwgsl as mw
from metalwgsl.cli.doctor.traps import run_trap, stated_result, trap_files


@pytest.mark.parametrize("trap", trap_files(), ids=lambda trap: trap.stem)
def test_a_trap_gives_the_result_that_it_states(gpu, trap):
    if missing := mw.reflect(trap).features - gpu.capabilities.features:
        pytest.skip(f"it needs {', '.join(missing)}")
    assert run_trap(trap, gpu) == stated_result(trap)
