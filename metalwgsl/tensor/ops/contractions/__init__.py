"""Sums of products, all by `matmul`."""
