import pytest

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in


@pytest.fixture
def gpu():
    """In this folder, the Metal backend on the stand-in."""
    with mw.use(shared_stand_in()) as backend:
        yield backend


@pytest.fixture
def driver(gpu):
    return gpu


@pytest.fixture
def native(gpu):
    """Borrowed tests that ask for wgpu have already run on it in their own folder."""
    return gpu
