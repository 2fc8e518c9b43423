"""WGSL to the Metal Shading Language, through the `naga` program."""

from metalwgsl.msl.translation import Translation, translate

__all__ = ["Translation", "translate"]
