"""Compile MSL for the CPU with clang++, and run it in a subprocess."""
