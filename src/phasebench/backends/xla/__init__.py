"""Reads what JAX and its compiler, XLA, can show of a program."""
