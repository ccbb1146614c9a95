"""Compilation, threads and random streams."""
