import pytest

import metalwgsl as mw

COMPLETE = (("software", "Vulkan"), ("software", "NumPy"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """An adapter may lack a format or a dimension. It then refuses by its own name, and gives no result."""
    gpu = item.funcargs.get("gpu") or item.funcargs.get("driver")
    try:
        return (yield)
    except (mw.UnsupportedError, mw.BindingError) as error:
        # Mesa's Vulkan driver and the interpreter have everything that these tests use.
        complete = gpu is None or (gpu.capabilities.device_type, gpu.capabilities.api) in COMPLETE
        if complete or gpu.capabilities.adapter not in str(error):
            raise
        pytest.skip(str(error))
