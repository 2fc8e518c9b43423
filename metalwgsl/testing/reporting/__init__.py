"""Telling a person what went wrong."""
