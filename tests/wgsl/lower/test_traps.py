"""Valid WGSL that naga or a driver gets wrong unless it is lowered."""

import json
import re

import numpy as np
import pytest

import metalwgsl as mw
from tests.sources import ROOT

TRAPS = sorted((ROOT / "shaders" / "traps").glob("*.wgsl"))


@pytest.mark.parametrize("path", TRAPS, ids=lambda path: path.stem)
def test_a_trap_gives_the_result_that_it_states(gpu, path):
    info = mw.reflect(path)
    if not info.features <= gpu.capabilities.features:
        pytest.skip(f"it needs {set(info.features)}")
    out = np.zeros(4, np.int32)
    others = {
        name: gpu.create_buffer(bytes(each.size)) for name, each in info.bindings.items() if name != "out"
    }
    mw.load(path)(info.workgroup_size, out=out, **others)
    assert out.tolist() == json.loads(re.search(r"Gives: (.*)", path.read_text())[1])
