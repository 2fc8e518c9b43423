"""The command line: flags and files in, tables and files out."""

import contextlib
import gc
import os
import sys

from metalwgsl.cli.app import app
from metalwgsl.cli.failures import AbruptExit

# Loading wgpu makes many objects that last. Collecting at Python's usual 700 would slow the start.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app(prog_name="metalwgsl")
    except AbruptExit as request:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):
                stream.flush()
        os._exit(request.status)
