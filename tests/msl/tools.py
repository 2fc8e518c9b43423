"""Outside programs and files that the tests need. nox installs them all."""

import os
import shutil

import pytest

from metalwgsl.errors import InitError
from metalwgsl.msl.naga import find_naga


def require(found, what):
    """Skip without `what`, except in CI, where that is a failure."""
    if not found:
        message = f"{what} is missing: run the tests with nox, which installs it."
        pytest.fail(message) if os.environ.get("CI") else pytest.skip(message)


def require_naga():
    try:
        find_naga()
    except InitError:
        require(False, "naga")


def require_naga_and_clang():
    require_naga()
    require(shutil.which("clang++"), "clang++")
