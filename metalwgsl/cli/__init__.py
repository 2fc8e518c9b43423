"""The command line: flags and files in, tables and files out."""

import contextlib
import gc
import os
import sys

from metalwgsl.cli.app import app
from metalwgsl.cli.failures import AbruptExit

# Loading NumPy and wgpu makes some 150,000 objects that last, so no collection is of use before this many.
OBJECTS_BETWEEN_COLLECTIONS = 250_000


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
    finally:
        gc.freeze()  # Python would search them all for garbage as it exits.
