"""Textures in the interpreter: their texels, the filtering of them, and the built-in functions."""
