"""Picking elements by index."""
