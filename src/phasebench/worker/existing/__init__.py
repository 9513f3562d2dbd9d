"""Subjects that run as they are written: asv's plain benchmarks, and tests."""
