"""Tensors and their operations."""
