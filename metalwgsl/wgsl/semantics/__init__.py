"""What a parsed module means: its types, its constants, and a typed form of every expression."""

from metalwgsl.wgsl.semantics.analysis import Semantics
from metalwgsl.wgsl.semantics.context import Lapse, MissingOverride

__all__ = ["Lapse", "MissingOverride", "Semantics"]
