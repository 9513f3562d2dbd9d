"""Cells live in contenders, which take turns. Every measuring command is a use of this."""
