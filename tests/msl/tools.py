"""Outside programs and files that the tests need. nox installs them all."""

import shutil

import pytest

from metalwgsl.errors import InitError
from metalwgsl.msl.naga import find_naga


def require(found, what):
    if not found:
        pytest.fail(f"{what} is missing: run the tests with nox, which installs it or says how to.")


def require_naga():
    try:
        find_naga()
    except InitError:
        require(False, "naga")


def require_naga_and_clang():
    require_naga()
    require(shutil.which("clang++"), "clang++")
