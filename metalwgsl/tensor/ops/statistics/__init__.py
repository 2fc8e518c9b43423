"""Spread, order statistics and correlation."""
