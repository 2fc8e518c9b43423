"""Running code in a process of its own, where an abort or a hang cannot take the tests with it."""

import os
import subprocess
import sys
import textwrap

from tests.sources import ROOT

PRELUDE = """
import numpy as np
import pytest
import metalwgsl as mw
from tests.sources import *
"""
# For a process that needs metalwgsl to know a software adapter for what it is.
NOT_POSING = {"METALWGSL_TEST_MAC": ""}
NO_DRIVERS = None
if sys.platform == "linux":
    NO_DRIVERS = dict.fromkeys(
        ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"], os.devnull
    )


def run_python(code, environment=None, prelude=PRELUDE, seconds=200):
    """Run `code`, which must exit by itself with status 0."""
    result = subprocess.run(
        [sys.executable, "-c", f"{prelude}\n{textwrap.dedent(code)}"],
        cwd=ROOT,
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
        timeout=seconds,
    )
    assert result.returncode == 0, f"exit status {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result
