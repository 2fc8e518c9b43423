"""The functions of `metalwgsl.linalg`."""
