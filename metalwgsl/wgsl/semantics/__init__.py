"""What a parsed module means: its types, its constants, and a typed form of every expression."""

from metalwgsl.wgsl.semantics.analysis import Lapse, MissingOverride, Semantics

__all__ = ["Lapse", "MissingOverride", "Semantics"]
