"""The asv classes: which cells exist, and which profile runs each."""
