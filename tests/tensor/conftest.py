"""Backends for the tensor tests that need no driver."""

import pytest

import metalwgsl as mw
from tests.tensor.limited import without_features


@pytest.fixture
def interpreter():
    """For behaviour that lies in Python, where compiling on a driver would only cost time."""
    with mw.use("interpreter") as backend:
        yield backend


@pytest.fixture
def featureless():
    """A sanitizing interpreter with no optional feature."""
    backend = without_features(sanitize=True)
    with mw.use(backend):
        yield backend
    assert backend.take_findings() == []
