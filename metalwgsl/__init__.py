"""A WGSL-first, portable GPU compute runtime."""
