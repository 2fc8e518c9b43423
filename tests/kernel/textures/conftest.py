import pytest

import metalwgsl as mw
from tests.targets import is_on_a_cpu


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """An adapter may lack a format or a dimension. It then refuses by its own name, and gives no result."""
    gpu = item.funcargs.get("gpu") or item.funcargs.get("driver")
    try:
        return (yield)
    except (mw.UnsupportedError, mw.BindingError) as error:
        # Mesa's Vulkan driver and the interpreter have everything that these tests use.
        complete = gpu is None or (is_on_a_cpu(gpu) and gpu.capabilities.api != "OpenGL")
        if complete or gpu.capabilities.adapter not in str(error):
            raise
        pytest.skip(str(error))
