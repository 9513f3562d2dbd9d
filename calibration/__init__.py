"""Benchmarks of the instrument itself. docs/figures.md gives their commands and results."""
