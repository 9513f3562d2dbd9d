"""Benchmarks of phasebench itself. docs/figures.md gives their commands and results."""
