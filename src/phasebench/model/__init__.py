"""The nouns that every other package shares: cell, phase, target, settings, evidence."""
