"""Measuring commits, and keeping what was measured."""
