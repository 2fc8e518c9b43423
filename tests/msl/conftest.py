import pytest

from tests.msl.tools import require_naga_and_clang


@pytest.fixture(autouse=True)
def _tools():
    require_naga_and_clang()
