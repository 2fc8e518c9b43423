"""Timing a kernel's variants on copies of its arguments, and choosing among them."""
