"""Opening the Metal backend on the stand-in."""

import contextlib
import functools
import sys

from metalwgsl.backends.metal import MetalBackend
from tests.backends.metal import stand_in
from tests.msl.tools import require_naga_and_clang


@contextlib.contextmanager
def mac_with(*devices, default=0):
    """Make `import Metal` and `import objc` give the stand-in."""
    require_naga_and_clang()
    modules = stand_in.modules(*devices, default=default)
    replaced = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]
        sys.modules.update(replaced)


def open_on(device):
    with mac_with(device):
        return MetalBackend.init()


@functools.cache
def shared_stand_in():
    return open_on(stand_in.Device())
