"""What a parsed module means: its types, its constants, and a typed form of every expression."""

from metalwgsl.wgsl.semantics.analysis import MissingOverride, Semantics

__all__ = ["MissingOverride", "Semantics"]
