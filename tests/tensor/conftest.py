"""Backends for the tensor tests that need no driver."""

import dataclasses

import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend


@pytest.fixture
def interpreter():
    """For behaviour that lies in Python, where compiling on a driver would only cost time."""
    with mw.use("interpreter") as backend:
        yield backend


@pytest.fixture
def featureless():
    """A sanitizing interpreter with no optional feature."""
    backend = InterpreterBackend(subgroup_size=None, sanitize=True)
    backend.capabilities = dataclasses.replace(backend.capabilities, features=frozenset())
    with mw.use(backend):
        yield backend
    assert backend.take_findings() == []
