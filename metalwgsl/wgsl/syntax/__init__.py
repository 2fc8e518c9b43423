"""Text to a syntax tree with its names resolved."""
