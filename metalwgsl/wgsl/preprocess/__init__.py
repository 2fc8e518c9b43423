"""Directives, macros and includes."""
