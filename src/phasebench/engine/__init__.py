"""Targets run cells in workers, taking turns. Every measuring command is a use of this."""
