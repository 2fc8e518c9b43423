"""With this folder on PYTHONPATH, wgpu finds only `MacAdapter`, in every process that a test starts too.

The tests' conftest puts it there if METALWGSL_TEST_MAC is "m1", or "paravirtual" for one with no subgroups.
"""

import os
import runpy
import sys
from importlib.machinery import PathFinder
from pathlib import Path


class AfterWgpuLoads:
    """Importing wgpu here would slow every process, and hide which of them do without it."""

    def find_spec(self, name, path, target=None):
        if name != "wgpu.backends.wgpu_native":
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_pose(module):
            load(module)
            pose = runpy.run_path(str(Path(__file__).parent.parent / "adapter.py"))["pose_everywhere"]
            pose(module.GPU, subgroups=os.environ["METALWGSL_TEST_MAC"] != "paravirtual")

        spec.loader.exec_module = load_and_pose
        return spec


if os.environ.get("METALWGSL_TEST_MAC"):
    sys.meta_path.insert(0, AfterWgpuLoads())
