"""Rearranging, joining and converting."""
