"""What one entry point needs from the host."""

from metalwgsl.pickling import moved_away

__getattr__ = moved_away("reflect")
