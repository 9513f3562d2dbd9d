"""Paired measurement of two commits, its statistics, and the verdict."""
