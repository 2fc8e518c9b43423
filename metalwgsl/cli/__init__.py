"""The command line: flags and files in, tables and files out."""

import contextlib
import os
import sys

from metalwgsl.cli.app import app
from metalwgsl.cli.failures import AbruptExit


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    try:
        app(prog_name="metalwgsl")
    except AbruptExit as request:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):
                stream.flush()
        os._exit(request.status)
