"""Cumulative sums."""
