import pytest

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in


@pytest.fixture
def gpu():
    """In this folder, the Metal backend on the stand-in."""
    with mw.use(shared_stand_in()) as backend:
        yield backend
