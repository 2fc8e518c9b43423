"""Writing elements by index."""
