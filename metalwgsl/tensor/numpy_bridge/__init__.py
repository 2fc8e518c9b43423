"""Calls that are spelled as NumPy's: on the device where the package can, and otherwise on the host."""
