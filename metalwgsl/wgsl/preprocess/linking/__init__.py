"""Joins modules with namespaces, in naga_oil's form or WESL's, into one plain WGSL text."""
